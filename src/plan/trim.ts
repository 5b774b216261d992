import { lengthOf } from '../model/range.js';
import type { Attempt } from './job.js';
import { WORTHWHILE_OVERHEADS, outputBytesMax, targetMs } from './sizing.js';
import type { State } from './state.js';
import { split } from './waiting.js';
import { rangeOf } from './work.js';

interface TimeEstimate {
  readonly elapsedMs: number;
  readonly leftMs: number;
  /** What starting another work would cost. */
  readonly overheadMs: number;
}

/** Asks that an attempt keep only `keepShare` of what its worker has not read, if it can be trimmed. */
export function requestTrim(state: State, attempt: Attempt, keepShare: number): void {
  const isAtWork = attempt.startedMs !== undefined && !attempt.stopReason && !attempt.job.halted;
  if (attempt.trim !== 'possible' || !isAtWork) return;
  attempt.trim = 'requested';
  state.emit({ kind: 'trim', job: attempt.job.key, attempt: attempt.id, keepShare });
}

export function acceptTrimmed(state: State, attempt: Attempt, end: number): void {
  const { job, work } = attempt;
  if (end >= work.end) {
    attempt.trim = 'impossible';
    return;
  }
  attempt.trim = 'possible';
  state.emit({ kind: 'resplit', job: job.key, range: rangeOf(work) });
  split(job, work, end);
  // The attempt has shared its work with any new slots, and need not be stopped for them.
  if (attempt.slot < state.workers) attempt.resizeDeadlineMs = undefined;
}

/** Ends a work that is taking too long, or making too much output, to be held back or lost as a whole. */
export function trimIfLarge(state: State, attempt: Attempt): void {
  const estimate = estimateTime(state, attempt);
  if (!estimate) return;
  const { elapsedMs, leftMs, overheadMs } = estimate;
  const wantedMs = targetMs(state, attempt.job, overheadMs);
  const takesTooLong = elapsedMs > wantedMs && leftMs > wantedMs / 2;
  const printsTooMuch = attempt.progress.produced > 1.5 * outputBytesMax(state, attempt.job);
  const isWorthAStart = Math.min(elapsedMs, leftMs) > WORTHWHILE_OVERHEADS * overheadMs;
  if (takesTooLong || (printsTooMuch && isWorthAStart)) requestTrim(state, attempt, 0);
}

/** There is no estimate until the worker has read something, nor for a work that cannot be trimmed. */
export function estimateTime(state: State, attempt: Attempt): TimeEstimate | undefined {
  const { job, work, startedMs } = attempt;
  const { consumed, startupMs = 0 } = attempt.progress;
  if (startedMs === undefined || consumed === 0) return undefined;
  if (attempt.trim !== 'possible' || job.rules.rangeBytes !== undefined) return undefined;
  const overheadMs = state.costModels.get(job.shape.workerKey)?.overheadMs ?? startupMs;
  const elapsedMs = state.nowMs - startedMs;
  const readingMs = Math.max(0, elapsedMs - startupMs);
  const leftMs = (readingMs * (lengthOf(work) - consumed)) / consumed;
  return { elapsedMs, leftMs, overheadMs };
}
