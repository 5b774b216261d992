import { basename } from 'node:path';
import { printable } from '../model/text.js';
import { rounded, type Spread } from './durations.js';
import { lineNumbers } from './line-numbers.js';
import { readEvents } from './read-events.js';
import { Tally, type Finished } from './tally.js';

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

/** What --json prints for one log. */
export type Figures = Tally['counts'] & {
  log: string;
  cutOff: boolean;
  startTime: number | null;
  elapsedMs: number;
  bytesPerSecond: number | null;
  worksPerSecond: number | null;
  works: Tally['works'];
  jobs: Tally['jobs'];
  workTimes: Spread;
  jobTimes: Spread;
  slowest: SlowRange[];
};

export interface Report {
  /** Fit to show. */
  readonly name: string;
  readonly figures: Figures;
  readonly tally: Tally;
}

export async function reportsOn(logs: readonly string[]): Promise<Report[]> {
  const read = [];
  // Every log is checked before any input is read for its lines, which can take long.
  for (const log of logs) {
    const tally = new Tally();
    read.push({ log, tally, endsMidLine: await readEvents(log, (event) => tally.accept(event)) });
    tally.close();
  }
  const slowRange = await withLines(read.flatMap(({ tally }) => tally.slowest));
  return read.map(({ log, tally, endsMidLine }) => {
    const { counts, works, jobs, elapsedMs } = tally;
    const perSecond = (amount: number): number | null =>
      elapsedMs > 0 ? rounded((amount * 1000) / elapsedMs) : null;
    const figures = {
      log,
      cutOff: endsMidLine || works.unfinished + jobs.unfinished > 0,
      startTime: tally.firstTime ?? null,
      elapsedMs,
      ...counts,
      bytesPerSecond: perSecond(counts.bytes),
      worksPerSecond: perSecond(works.done),
      works,
      jobs,
      workTimes: tally.workTimes.spread(),
      jobTimes: tally.jobTimes.spread(),
      slowest: tally.slowest.map(slowRange),
    };
    return { name: shortName(log, logs), figures, tally };
  });
}

/** Reads each input once, however many jobs and logs name it. */
async function withLines(all: readonly Finished[]): Promise<(one: Finished) => SlowRange> {
  const inputOf = ({ job }: Finished): string => `${job.bytes} ${job.path}`;
  const edgesOf = ({ work: { start, end } }: Finished): number[] =>
    end !== null && end > start ? [start, end - 1] : [];
  const lines = new Map<string, Map<number, number>>();
  for (const one of all) {
    const input = inputOf(one);
    if (one.job.bytes === undefined || lines.has(input)) continue;
    lines.set(
      input,
      await lineNumbers(
        one.job.path,
        one.job.bytes,
        all.filter((other) => inputOf(other) === input).flatMap(edgesOf),
      ),
    );
  }
  return (one) => {
    const { start, end, attempt, slot, agent } = one.work;
    const [firstLine = null, lastLine = null] = edgesOf(one).map((offset) =>
      lines.get(inputOf(one))?.get(offset),
    );
    return { path: one.job.path, start, end, firstLine, lastLine, ms: one.ms, attempt, slot, agent };
  };
}

function shortName(log: string, logs: readonly string[]): string {
  if (log === '-') return 'stdin';
  return printable(
    logs.some((other) => other !== log && basename(other) === basename(log)) ? log : basename(log),
  );
}
