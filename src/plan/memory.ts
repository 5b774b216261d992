import { constants } from 'node:os';
import type { Failure } from '../model/failure.js';
import type { Attempt } from './job.js';
import { signalOf } from './kills.js';
import { retriesOf } from './repeats.js';
import type { State } from './state.js';

/** The wait before more workers are tried. It doubles each time that they are killed again. */
const HOLD_MS = { first: 5000, max: 600_000 };
const RAISE_SHARE = 0.25;
/** One kill may be anybody's doing. Another within this time of it is taken for the kernel's. */
const SECOND_KILL_MS = HOLD_MS.max;
/** So many halvings bring the largest worker count down to one. */
const EXCUSED_KILLS_MAX = 10;

/**
 * Has fewer attempts run, if the failure of this one, which has just ended, looks like a shortage of memory.
 * Returns whether it does. The work is then to run again without spending a retry.
 */
export function excuseKill(state: State, attempt: Attempt, failure: Failure): boolean {
  const { memory, nowMs } = state;
  const { job, work } = attempt;
  if (signalOf(failure) !== constants.signals.SIGKILL) return false;
  // Workers that take long to fill the memory are killed far apart.
  const isRepeated = attempt.assignedMs - memory.lastKillMs <= SECOND_KILL_MS;
  memory.lastKillMs = nowMs;
  const others = state.running.size;
  // Those beside it may have been killed a moment before.
  const hadCompany = others > 0 || attempt.concurrencyAtStart > memory.limit;
  const excusedKills = work.excusedKills ?? 0;
  if (!isRepeated || !hadCompany || retriesOf(job) === 0 || excusedKills >= EXCUSED_KILLS_MAX) return false;

  work.excusedKills = excusedKills + 1;
  if (memory.wasRaised) memory.holdMs *= 2;
  // A higher count is not proven until attempts have outlived this one.
  const lifeMs = nowMs - attempt.assignedMs;
  memory.holdMs = Math.min(HOLD_MS.max, Math.max(HOLD_MS.first, memory.holdMs, 2 * lifeMs));
  // A count that was only just raised is taken back. Any other is halved.
  const share = memory.wasRaised ? 1 / (1 + RAISE_SHARE) : 0.5;
  memory.wasRaised = false;
  memory.changedMs = nowMs;
  lowerLimit(state, attempt, Math.max(1, Math.floor((others + 1) * share)));
  return true;
}

export function raiseMemoryLimitIfDue(state: State): void {
  const { memory, nowMs } = state;
  if (memory.limit === Infinity || nowMs < memory.changedMs + memory.holdMs) return;
  const limit = Math.ceil(memory.limit * (1 + RAISE_SHARE));
  memory.limit = limit >= Math.min(state.workers, state.capacity) ? Infinity : limit;
  memory.changedMs = nowMs;
  memory.wasRaised = true;
}

function lowerLimit(state: State, { job }: Attempt, limit: number): void {
  if (limit >= state.memory.limit) return;
  state.memory.limit = limit;
  state.emit({ kind: 'shortOfMemory', job: job.key, workers: limit });
  // An idle persistent worker holds its memory too.
  state.slots.forEach(({ attempt }, slot) => {
    if (slot >= limit && !attempt) state.emit({ kind: 'retire', slot });
  });
}
