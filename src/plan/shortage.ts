import { STATUS } from '../model/errors.js';
import type { Failure } from '../model/failure.js';
import { failJob } from './halt.js';
import type { Attempt, Job } from './job.js';
import { retriesOf } from './repeats.js';
import type { State } from './state.js';

/** Nothing starts for this long after the machine has refused a descriptor or a process. */
const RETRY_MS = 100;
const GIVE_UP_MS = 60_000;
/** The throttle lets one more attempt run after each such period. */
const RAISE_MS = 2000;
/** An attempt that was assigned up to this long after a shortage may have failed because of it. */
const SUSPECT_MS = 1000;

/** Holds off new starts for a moment. Only a machine that lets nothing run for a long time fails the job. */
export function noteShortage(state: State, job: Job, shortage: string): void {
  const sinceMs = state.shortage?.sinceMs ?? state.nowMs;
  const running = state.running.size;
  state.shortage = { sinceMs, retryAtMs: state.nowMs + RETRY_MS };
  lowerThrottle(state, job, shortage, running - Math.floor(running / 4));
  if (running > 0 || state.nowMs - sinceMs < GIVE_UP_MS) return;
  failJob(state, job, {
    kind: 'error',
    message: `could not start anything for a minute: ${shortage}`,
    status: STATUS.gangsaw,
  });
}

/** Whether running fewer attempts at once may cure this failure, as it would a worker's own failed fork. */
export function mayBeShortage(state: State, attempt: Attempt, failure: Failure): boolean {
  if (attempt.hadOnlySlot || retriesOf(attempt.job) === 0) return false;
  if (failure.kind === 'couldNotFork') return true;
  if (failure.kind === 'error' || !state.throttle) return false;
  return attempt.assignedMs <= state.throttle.loweredMs + SUSPECT_MS;
}

/** Lets at most `limit` attempts run, but never fewer than one. */
export function lowerThrottle(state: State, job: Job, shortage: string, limit: number): void {
  if (!state.throttle) state.emit({ kind: 'throttled', job: job.key, shortage });
  state.throttle = {
    limit: Math.max(1, Math.min(state.concurrency, limit)),
    loweredMs: state.nowMs,
    raiseAtMs: state.nowMs + RAISE_MS,
  };
}

export function raiseThrottleIfDue(state: State): void {
  const { throttle, nowMs } = state;
  if (!throttle || nowMs < throttle.raiseAtMs) return;
  if (throttle.limit >= state.workers) {
    state.throttle = undefined;
    return;
  }
  throttle.limit++;
  throttle.raiseAtMs = nowMs + RAISE_MS;
}
