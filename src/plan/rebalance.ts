import { lengthOf } from '../model/range.js';
import { WORTHWHILE_OVERHEADS, outputBytesMax, targetMs } from './sizing.js';
import type { Running, State } from './state.js';
import { holdsSeveralRecords, rangeOf, split, stop } from './works.js';

/** After a change of the worker count, how long a work may take to end by itself before it is invalidated. */
const YIELD_MS = 400;
/** Less than this is not worth taking from a straggler. */
const STEAL_MS_MIN = 20;
const UNREADY_MS = 1000;

export function resize(state: State, workers: number): void {
  const before = state.workers;
  if (workers === before) return;
  state.workers = workers;
  for (let slot = workers; slot < before; slot++)
    if (!state.slots[slot]?.running) state.emit({ kind: 'retire', slot });
  for (const job of state.working) for (const work of job.waiting) work.ready &&= work.probe;
  for (const running of state.running.values()) {
    const evicted = running.slot >= workers;
    running.yieldMs = evicted || workers > before ? state.nowMs + YIELD_MS : undefined;
    if (evicted) trim(state, running, 0);
  }
}

export function acceptTrimmed(state: State, running: Running, end: number): void {
  const { job, work } = running;
  const gained = end < work.end;
  running.trim = gained ? 'possible' : 'spent';
  if (gained) {
    state.emit({ kind: 'resplit', job: job.key, range: rangeOf(work) });
    split(job, work, end);
    if (job.status !== 'done') job.waiting = [];
    // It has shared its work with the new slots, and need not be invalidated for them.
    if (running.slot < state.workers) running.yieldMs = undefined;
  }
}

/** Ends a work that is taking too long, or making too much output, to be held back or lost as a whole. */
export function trimIfLarge(state: State, running: Running): void {
  const estimate = estimateOf(state, running);
  if (!estimate) return;
  const { elapsedMs, leftMs, overheadMs } = estimate;
  const wantedMs = targetMs(running.job, overheadMs);
  const tooLong = elapsedMs > wantedMs && leftMs > wantedMs / 2;
  const tooMuch =
    running.progress.produced > 1.5 * outputBytesMax(state, running.job) &&
    Math.min(elapsedMs, leftMs) > WORTHWHILE_OVERHEADS * overheadMs;
  if (tooLong || tooMuch) trim(state, running, 0);
}

/** Finds work for slots that have none, and frees the slots that a smaller count has taken away. */
export function rebalance(state: State, idleSlots: number): void {
  const busy = state.running.size;
  let straggler: { running: Running; leftMs: number } | undefined;
  let promised = false;
  for (const running of state.running.values()) {
    if (running.yieldMs !== undefined)
      yieldSlot(state, running, idleSlots > 0 ? busy / (busy + idleSlots) : 1);
    if (idleSlots === 0) continue;
    withdrawIfUnready(state, running);
    promised ||= running.trim === 'asked';
    const estimate = estimateOf(state, running);
    if (
      estimate &&
      estimate.leftMs > Math.max(STEAL_MS_MIN, 3 * estimate.overheadMs, straggler?.leftMs ?? 0)
    ) {
      straggler = { running, leftMs: estimate.leftMs };
    }
  }
  if (straggler && !promised) trim(state, straggler.running, 0.5);
}

/** Puts a new worker count into effect on one attempt: by trimming where that will do, else by starting over. */
function yieldSlot(state: State, running: Running, keepShare: number): void {
  const { job, work } = running;
  const evicted = running.slot >= state.workers;
  const parts = evicted || keepShare < 1;
  if (state.nowMs < running.yieldMs!) {
    if (!evicted && parts && running.trim === 'possible') {
      work.bytesMax = Math.ceil((lengthOf(work) - running.progress.consumed) * keepShare);
      trim(state, running, keepShare);
    }
    return;
  }
  running.yieldMs = undefined;
  if (!parts || running.verdict || job.rules.retries === 0 || !job.shape!.divisible) return;
  if (!evicted && !holdsSeveralRecords(running)) return;
  if (!evicted) work.bytesMax = Math.ceil(lengthOf(work) * Math.min(keepShare, 0.5));
  if (!work.probe) state.emit({ kind: 'resplit', job: job.key, range: rangeOf(work) });
  stop(state, running, 'resplit');
}

/** A work need not wait for a persistent worker to start while another that has started stands idle. */
function withdrawIfUnready(state: State, running: Running): void {
  const slot = state.slot(running.slot);
  const { isRemote, workerKey } = running.job.shape!;
  if (
    running.startedMs !== undefined ||
    isRemote ||
    slot.respawnMs !== undefined ||
    state.nowMs - running.askedMs < UNREADY_MS
  )
    return;
  if (
    !state.slots.some((other, index) => index < state.width && !other.running && other.served === workerKey)
  )
    return;
  slot.respawnMs = state.nowMs + UNREADY_MS;
  state.emit({ kind: 'withdraw', attempt: running.id });
}

function trim(state: State, running: Running, keepShare: number): void {
  if (
    running.trim !== 'possible' ||
    running.verdict ||
    running.startedMs === undefined ||
    running.job.status !== 'done'
  )
    return;
  running.trim = 'asked';
  state.emit({ kind: 'trim', attempt: running.id, keepShare });
}

/** Nothing can be said of a worker that has not begun to read, and nothing is to be done about a fixed work. */
function estimateOf(
  state: State,
  running: Running,
): { elapsedMs: number; leftMs: number; overheadMs: number } | undefined {
  const {
    job,
    work,
    startedMs,
    progress: { consumed, startupMs = 0 },
  } = running;
  if (
    running.trim !== 'possible' ||
    startedMs === undefined ||
    consumed === 0 ||
    job.rules.rangeBytes !== undefined
  )
    return undefined;
  const overheadMs = state.paces.get(job.shape!.workerKey)?.overheadMs ?? startupMs;
  const elapsedMs = state.nowMs - startedMs;
  return {
    elapsedMs,
    overheadMs,
    leftMs: (Math.max(0, elapsedMs - startupMs) * (lengthOf(work) - consumed)) / consumed,
  };
}
