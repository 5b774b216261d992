import type { Attempt, OpenJob } from './job.js';
import { RateLimiter } from './rate-limiter.js';
import type { State } from './state.js';
import type { Work } from './work.js';

/** A work holds the records of this much time, so that they reach a service evenly. */
const WORK_MS = 50;

/** The most records that one of the job's works may have. Unset where the job has no rate. */
export function recordsMax(state: State, job: OpenJob): number | undefined {
  const { rate } = job.rules;
  if (!rate) return undefined;
  // The slots could not reach the rate if they spent most of their time on starts.
  const overheadMs = state.costModels.get(job.shape.workerKey)?.overheadMs ?? 0;
  const workMs = Math.min(Math.max(WORK_MS, (2 * overheadMs) / state.concurrency), rate.perMs / 4);
  return Math.max(1, Math.floor((rate.records * workMs) / rate.perMs));
}

/** When the job's rate may let the work start. */
export function rateDueMs(state: State, job: OpenJob, work: Work): number {
  return limiterOf(state, job)?.dueMs(recordsOf(job, work), state.nowMs) ?? -Infinity;
}

export function countAssigned(state: State, attempt: Attempt): void {
  const limiter = limiterOf(state, attempt.job);
  if (!limiter) return;
  attempt.untakenRecords = recordsOf(attempt.job, attempt.work);
  limiter.noteAssigned(attempt.untakenRecords, state.nowMs);
}

/** Call it once the worker has begun to read, and when the attempt ends. Only the first call counts. */
export function countTaken(state: State, attempt: Attempt): void {
  if (attempt.untakenRecords === undefined) return;
  limiterOf(state, attempt.job)?.noteTaken(attempt.untakenRecords, state.nowMs);
  attempt.untakenRecords = undefined;
}

/** A work that no cut has counted is the header, one record, or the whole of a job that cannot be cut. */
function recordsOf(job: OpenJob, work: Work): number {
  return work.records ?? job.shape.uncutRecords ?? 1;
}

function limiterOf(state: State, { rules: { rate } }: OpenJob): RateLimiter | undefined {
  if (!rate) return undefined;
  const key = `${rate.records}/${rate.perMs}`;
  const limiter = state.rateLimiters.get(key) ?? new RateLimiter(rate);
  state.rateLimiters.set(key, limiter);
  return limiter;
}
