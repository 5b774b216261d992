import { isUnchangedSince, lineNumbers } from './line-numbers.js';
import type { FinishedWork } from './tally.js';

export interface SlowRange {
  path: string;
  start: number;
  end: number | null;
  firstLine: number | null;
  lastLine: number | null;
  ms: number;
  attempt: number;
  slot: number;
  agent?: string;
}

/** For each work whose input is still at hand, the line that holds each of its first and last bytes. */
export type LineIndex = ReadonlyMap<FinishedWork, ReadonlyMap<number, number>>;

/** Reads each input once, however many jobs and logs name it. */
export async function indexLines(works: readonly FinishedWork[]): Promise<LineIndex> {
  const index = new Map<FinishedWork, Map<number, number>>();
  const wanted = works.filter(
    ({ job, work }) =>
      !job.isGenerated && work.line === undefined && isUnchangedSince(job.path, job.startTime),
  );
  for (const finished of wanted) {
    const { path, bytes } = finished.job;
    if (bytes === undefined || index.has(finished)) continue;
    const sharing = wanted.filter(({ job }) => job.path === path && job.bytes === bytes);
    const lines = await lineNumbers(path, bytes, sharing.flatMap(firstAndLastByte));
    for (const work of sharing) index.set(work, lines);
  }
  return index;
}

export function slowRangeOf(finished: FinishedWork, index: LineIndex): SlowRange {
  const { job, work, ms } = finished;
  const { start, end, attempt, slot, agent } = work;
  const [first, last] = firstAndLastByte(finished).map((offset) => index.get(finished)?.get(offset));
  const firstLine = work.line ?? first ?? null;
  const lastLine = work.line ?? last ?? null;
  return { path: job.path, start, end, firstLine, lastLine, ms, attempt, slot, agent };
}

function firstAndLastByte({ work: { start, end } }: FinishedWork): number[] {
  return end !== null && end > start ? [start, end - 1] : [];
}
