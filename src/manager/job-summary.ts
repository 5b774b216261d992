import { STATUS } from '../model/errors.js';
import type { Summary } from '../model/events.js';
import { statusOf, type Failure } from '../model/failure.js';
import type { Tally } from '../plan/effects.js';

/** The first failure that ended a job, and the message that the user got for it. */
export interface JobFailure {
  readonly cause: Failure;
  readonly text: string;
}

/** What a summary needs beyond the plan's tally. */
export interface SummaryDetails {
  readonly path: string;
  readonly elapsedMs: number;
  /** What the job's merge has counted. */
  readonly counts: Readonly<Record<string, number>> | undefined;
  readonly failure: JobFailure | undefined;
  readonly reusedBytes: number;
}

export function summaryOf(
  tally: Tally,
  { path, elapsedMs, counts, failure, reusedBytes }: SummaryDetails,
): Summary {
  const { status, bytes, works, retries, rejected } = tally;
  const seconds = Math.round(elapsedMs) / 1000;
  const summary: Summary = { path, status, bytes, ...counts, works, retries, seconds };
  if (reusedBytes > 0) summary.reused = reusedBytes;
  if (rejected > 0) summary.rejected = rejected;
  if (status === 'failed') summary.error = failure?.text;
  return summary;
}

/**
 * What the command line would exit with for this job alone.
 * `okExit` are its worker's statuses for "no result".
 */
export function exitStatusOf(
  tally: Tally,
  failure: JobFailure | undefined,
  okExit: readonly number[],
): number {
  if (tally.status === 'failed') return failure ? statusOf(failure.cause, okExit) : STATUS.gangsaw;
  if (tally.status === 'cancelled') return 0;
  return tally.rejected > 0 ? STATUS.rejects : (tally.noResult ?? 0);
}
