import type { Range } from '../model/range.js';

interface WorkBase {
  start: number;
  end: number;
  /** No piece that is cut from this work may be longer. */
  bytesMax?: number;
  /** The work's length when a failure last had it cut smaller. */
  lengthAtLastResplit?: number;
  /** Under a rate, how many records its cut found in it. */
  records?: number;
  /** It does not start before then. */
  retryAtMs?: number;
  /** How often it was killed and that was put down to a shortage of memory. */
  excusedKills?: number;
  // The pieces of a work inherit these three counts, so that cutting never renews a budget.
  attempts: number;
  failures: number;
  resplits: number;
}

/** The run on the header alone, which shows what to strip from later works' output. Its range is empty. */
export interface HeaderProbe extends WorkBase {
  readonly kind: 'headerProbe';
}

export interface RecordsWork extends WorkBase {
  /** Of a `sample`, the first record is tried alone, to see whether the command succeeds on anything. */
  kind: 'records' | 'sample';
  /** A work whose cut is `pending` must be cut to size before it starts. */
  cut: 'pending' | 'sized';
}

/** The run from a range that has failed for good to the input's end: see last-run.ts. */
export interface LastRun extends WorkBase {
  readonly kind: 'lastRun';
}

/** A range that is waiting or running. The part of a job that is not cut yet is one long waiting work. */
export type Work = HeaderProbe | RecordsWork | LastRun;

export function newWork(start: number, end: number): RecordsWork {
  return { kind: 'records', cut: 'pending', start, end, attempts: 0, failures: 0, resplits: 0 };
}

export function newHeaderProbe(): HeaderProbe {
  return { kind: 'headerProbe', start: 0, end: 0, attempts: 0, failures: 0, resplits: 0 };
}

export function newLastRun(start: number, end: number, attempts: number): LastRun {
  return { kind: 'lastRun', start, end, attempts, failures: 0, resplits: 0 };
}

/** The header probe and the last run are never cut. */
export function mayBeCut(work: Work): work is RecordsWork {
  return work.kind === 'records' || work.kind === 'sample';
}

export function needsCut(work: Work): work is RecordsWork & { cut: 'pending' } {
  return mayBeCut(work) && work.cut === 'pending';
}

export function setCut(work: Work, cut: RecordsWork['cut']): void {
  if (mayBeCut(work)) work.cut = cut;
}

/** Copies the offsets, since a work changes after an effect has named its range. */
export function rangeOf({ start, end }: Range): Range {
  return { start, end };
}
