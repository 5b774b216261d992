import { lengthOf } from '../model/range.js';
import { stopAttempt } from './halt.js';
import { holdsSeveralRecords, type Attempt } from './job.js';
import { considerCut } from './late-cuts.js';
import { retriesOf } from './repeats.js';
import type { State } from './state.js';
import { estimateTime, requestTrim } from './trim.js';
import { mayBeCut, rangeOf } from './work.js';

/** After a change of the worker count, how long an attempt has to make room before it is stopped. */
export const RESIZE_GRACE_MS = 400;
/** A straggler with less time left than this is not worth trimming. */
const STEAL_MS_MIN = 20;
/** How long a work waits for its worker to start before another worker may have it. */
const SLOW_WORKER_MS = 1000;

export function resize(state: State, workers: number): void {
  const before = state.workers;
  if (workers === before) return;
  state.workers = workers;
  for (let slot = workers; slot < before; slot++) {
    if (!state.slots[slot]?.attempt) state.emit({ kind: 'retire', slot });
  }
  for (const job of state.active) {
    if (job.phase === 'opening') continue;
    for (const work of job.waiting) work.cut = 'pending';
    if (job.lateCut && workers > before) job.lateCut = { ...job.lateCut, isAfterResize: true };
  }
  for (const attempt of state.running.values()) {
    const mustMakeRoom = isEvicted(state, attempt) || workers > before;
    attempt.resizeDeadlineMs = mustMakeRoom ? state.nowMs + RESIZE_GRACE_MS : undefined;
    if (isEvicted(state, attempt)) requestTrim(state, attempt, 0);
  }
}

/** Finds work for slots that have none, and frees the slots that a smaller worker count has taken away. */
export function rebalance(state: State, idleSlots: number): void {
  const busySlots = state.running.size;
  const keepShare = idleSlots > 0 ? busySlots / (busySlots + idleSlots) : 1;
  for (const attempt of state.running.values()) {
    considerCut(state, attempt, idleSlots > 0);
    applyResize(state, attempt, keepShare);
    if (idleSlots > 0) withdrawFromSlowWorker(state, attempt);
  }
  if (idleSlots > 0) stealFromStraggler(state);
}

function isEvicted(state: State, attempt: Attempt): boolean {
  return attempt.slot >= state.workers;
}

/** Puts a new worker count into effect on one attempt: by a trim until its deadline, and then by a stop. */
function applyResize(state: State, attempt: Attempt, keepShare: number): void {
  const { job, work, resizeDeadlineMs } = attempt;
  if (resizeDeadlineMs === undefined) return;
  const evicted = isEvicted(state, attempt);
  const mustShare = !evicted && keepShare < 1;
  if (state.nowMs < resizeDeadlineMs) {
    if (mustShare && attempt.trim === 'possible') {
      work.bytesMax = Math.ceil((lengthOf(work) - attempt.progress.consumed) * keepShare);
      requestTrim(state, attempt, keepShare);
    }
    return;
  }
  attempt.resizeDeadlineMs = undefined;
  // A stopped work runs again, which --retries 0 and a lasting effect forbid.
  if (attempt.stopReason || retriesOf(job) === 0 || !job.shape.divisible) return;
  if (!evicted) {
    if (!mustShare || !holdsSeveralRecords(attempt) || job.rules.batchRecords !== undefined) return;
    work.bytesMax = Math.ceil(lengthOf(work) * Math.min(keepShare, 0.5));
  }
  if (mayBeCut(work)) state.emit({ kind: 'resplit', job: job.key, range: rangeOf(work) });
  stopAttempt(state, attempt, { kind: 'resplit' });
}

/** A work need not wait for a persistent worker to start while another that has started stands idle. */
function withdrawFromSlowWorker(state: State, attempt: Attempt): void {
  const slot = state.slot(attempt.slot);
  const { runner, workerKey } = attempt.job.shape;
  const isOverdue = attempt.startedMs === undefined && state.nowMs - attempt.assignedMs >= SLOW_WORKER_MS;
  if (!isOverdue || runner.choosesWorkers || slot.respawnAtMs !== undefined) return;
  const hasIdleWorker = state.slots.some(
    (other, index) => index < state.concurrency && !other.attempt && other.lastWorkerKey === workerKey,
  );
  if (!hasIdleWorker) return;
  // The slot must not be given the same work again at once.
  slot.respawnAtMs = state.nowMs + SLOW_WORKER_MS;
  state.emit({ kind: 'withdraw', job: attempt.job.key, attempt: attempt.id });
}

/** Takes half of what is left from the attempt that would end last, unless a trim is already under way. */
function stealFromStraggler(state: State): void {
  let straggler: Attempt | undefined;
  let longestMs = STEAL_MS_MIN;
  for (const attempt of state.running.values()) {
    if (attempt.trim === 'requested') return;
    const estimate = estimateTime(state, attempt);
    if (estimate && estimate.leftMs > Math.max(longestMs, 3 * estimate.overheadMs)) {
      straggler = attempt;
      longestMs = estimate.leftMs;
    }
  }
  if (straggler) requestTrim(state, straggler, 0.5);
}
