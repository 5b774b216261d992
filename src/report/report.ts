import { basename } from 'node:path';
import { printable } from '../model/text.js';
import { toThousandths, type Spread } from './durations.js';
import { readEvents } from './read-events.js';
import { indexLines, slowRangeOf, type LineIndex, type SlowRange } from './slow-ranges.js';
import { LogTally } from './tally.js';

/** What --json prints for one log. */
export type Figures = LogTally['counts'] & {
  log: string;
  cutOff: boolean;
  startTime: number | null;
  elapsedMs: number;
  bytesPerSecond: number | null;
  worksPerSecond: number | null;
  works: LogTally['works'];
  jobs: LogTally['jobs'];
  workTimes: Spread;
  jobTimes: Spread;
  mapReduceTimes: Spread;
  slowest: SlowRange[];
};

export interface Report {
  /** The log's name, short and safe to print. */
  readonly name: string;
  readonly figures: Figures;
  readonly tally: LogTally;
}

interface ReadLog {
  readonly path: string;
  readonly tally: LogTally;
  readonly endsMidLine: boolean;
}

export async function reportsOn(paths: readonly string[]): Promise<Report[]> {
  const logs: ReadLog[] = [];
  // Every log is checked before any input is read for its lines, which can take long.
  for (const path of paths) logs.push(await readLog(path));
  const lineIndex = await indexLines(logs.flatMap(({ tally }) => tally.slowest));
  return logs.map((log) => ({
    name: shortName(log.path, paths),
    figures: figuresOf(log, lineIndex),
    tally: log.tally,
  }));
}

async function readLog(path: string): Promise<ReadLog> {
  const tally = new LogTally();
  const { endsMidLine } = await readEvents(path, (event) => tally.accept(event));
  tally.close();
  return { path, tally, endsMidLine };
}

function figuresOf({ path, tally, endsMidLine }: ReadLog, lineIndex: LineIndex): Figures {
  const { counts, works, jobs, elapsedMs } = tally;
  const perSecond = (amount: number): number | null =>
    elapsedMs > 0 ? toThousandths((amount * 1000) / elapsedMs) : null;
  return {
    log: path,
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
    mapReduceTimes: tally.mapReduces.times.spread(),
    slowest: tally.slowest.map((work) => slowRangeOf(work, lineIndex)),
  };
}

/** The file's name alone, unless another of the logs has the same. */
function shortName(path: string, paths: readonly string[]): string {
  if (path === '-') return 'stdin';
  const isAmbiguous = paths.some((other) => other !== path && basename(other) === basename(path));
  return printable(isAmbiguous ? path : basename(path));
}
