import type { Range } from '../model/range.js';

/** A range that is waiting or running. The part of a job that is not cut yet is one long waiting work. */
export interface Work {
  /**
   * Of a `sample`, the first record is tried alone, to see whether the command succeeds on anything.
   * A `headerProbe` runs on the header alone, and shows what to strip from later works. Its range is empty.
   * A `lastRun` goes from a range that has failed for good to the input's end: see last-run.ts.
   */
  kind: 'records' | 'sample' | 'headerProbe' | 'lastRun';
  /** A work that may be cut, and whose cut is `pending`, must be cut to size before it starts. */
  cut: 'pending' | 'sized';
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
  /** Set for a suspect: see suspects.ts. Attempts with a higher id began after its first failure. */
  suspectedAt?: number;
  /** How often it was killed and that was put down to a shortage of memory. */
  excusedKills?: number;
  // The pieces of a work inherit these three counts, so that cutting never renews a budget.
  attempts: number;
  failures: number;
  resplits: number;
}

export function newWork(start: number, end: number, kind: Work['kind'] = 'records'): Work {
  return { kind, cut: 'pending', start, end, attempts: 0, failures: 0, resplits: 0 };
}

/** The header probe and the last run are never cut. */
export function mayBeCut(work: Work): boolean {
  return work.kind === 'records' || work.kind === 'sample';
}

export function needsCut(work: Work): boolean {
  return mayBeCut(work) && work.cut === 'pending';
}

/** Copies the offsets, since a work changes after an effect has named its range. */
export function rangeOf({ start, end }: Range): Range {
  return { start, end };
}
