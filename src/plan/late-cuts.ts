import type { JobShape } from './facts.js';
import type { Attempt, OpenJob } from './job.js';
import type { State } from './state.js';

/** A work that ends sooner than this is not worth a trial. */
const WORTH_A_TRIAL_MS = 100;

/**
 * Asks whether a job that began as one work may be cut after all, once an idle slot could take part of it.
 */
export function askToCut(state: State, attempt: Attempt): void {
  const { job, startedMs, resizeDeadlineMs } = attempt;
  const { mayBeCutLater } = job.shape;
  if (!mayBeCutLater || job.lateCut || job.halted || startedMs === undefined) return;
  const isResized = resizeDeadlineMs !== undefined;
  const isWorthIt = mayBeCutLater === 'whenSlotsAreIdle' && state.nowMs - startedMs >= WORTH_A_TRIAL_MS;
  if (!isResized && !isWorthIt) return;
  job.lateCut = { isAfterResize: isResized };
  state.emit({ kind: 'reshape', job: job.key });
}

/** `graceMs` is how long a running work has to make room for a resize that is what led here. */
export function acceptReshaped(state: State, job: OpenJob, shape: JobShape, graceMs: number): void {
  const isAfterResize = job.lateCut?.isAfterResize === true;
  job.lateCut = undefined;
  job.shape = shape;
  job.hasLastingEffect ||= shape.hasLastingEffect === true;
  if (!shape.divisible) return;
  for (const attempt of job.running) {
    attempt.trim = 'possible';
    // The end of its first record was never looked for, and a job of one record would not have been tried.
    attempt.firstRecordEnd = Math.min(attempt.firstRecordEnd, shape.headerEnd + 1);
    if (isAfterResize) attempt.resizeDeadlineMs = state.nowMs + graceMs;
  }
}
