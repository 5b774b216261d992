import { STALL_NOTICE_MS } from '../model/limits.js';
import type { Progress } from '../model/ports.js';
import { stopAttempt } from './halt.js';
import type { Attempt } from './job.js';
import { countTaken } from './rate.js';
import type { State } from './state.js';
import { rangeOf } from './work.js';

/** On each tick: records an attempt's progress, and stops or reports an attempt that has run out of time. */
export function supervise(state: State, attempt: Attempt, progress: Progress | undefined): void {
  const { job } = attempt;
  if (progress) recordProgress(attempt, progress, state.nowMs);
  if (attempt.progress.consumed > 0) countTaken(state, attempt);
  if (attempt.startedMs === undefined) return;
  attempt.lastTickMs = state.nowMs;
  if (attempt.stopReason) return;

  const { timeoutMs } = job.rules;
  if (timeoutMs === undefined) reportIfStalled(state, attempt);
  else if (state.nowMs - attempt.startedMs >= timeoutMs)
    stopAttempt(state, attempt, { kind: 'timedOut', afterMs: timeoutMs });
}

function recordProgress(attempt: Attempt, progress: Progress, nowMs: number): void {
  // A worker that is blocked on gangsaw (no input yet, or stderr not drained) must not use up its --timeout.
  if (progress.waiting && attempt.startedMs !== undefined) {
    const blockedMs = nowMs - (attempt.lastTickMs ?? attempt.startedMs);
    attempt.startedMs += blockedMs;
    attempt.lastProgressMs = nowMs;
  }
  const before = attempt.progress;
  const hasRead = progress.consumed !== before.consumed || progress.readShare !== before.readShare;
  if (hasRead || progress.produced !== before.produced) attempt.lastProgressMs = nowMs;
  attempt.progress = progress;
}

function reportIfStalled(state: State, attempt: Attempt): void {
  const { id, job, work } = attempt;
  const forMs = state.nowMs - attempt.lastProgressMs;
  // Under --each a command has nothing to read, and may well print nothing.
  if (forMs < STALL_NOTICE_MS || job.size === 0 || job.rules.isEach) return;
  state.emit({ kind: 'stalled', job: job.key, attempt: id, range: rangeOf(work), forMs });
  attempt.lastProgressMs = Infinity;
}
