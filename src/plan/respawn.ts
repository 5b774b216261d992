import { STATUS } from '../model/errors.js';
import type { Failure } from '../model/failure.js';
import { failJob } from './jobs.js';
import type { Job, Running, State } from './state.js';

const RESPAWN = { deathsMax: 4, gapMs: 50, forgivenAfterMs: 600_000 };
const SHORTAGE = { retryMs: 100, patienceMs: 60_000, easeMs: 2000, blameMs: 1000 };

/** Counts a death that no work is to blame for, and books the respawn if the slot's budget allows one. */
export function noteDeath(state: State, index: number): 'respawn' | 'giveUp' {
  const slot = state.slot(index);
  if (state.nowMs - slot.diedMs > RESPAWN.forgivenAfterMs) slot.deaths = 0;
  slot.diedMs = state.nowMs;
  if (++slot.deaths >= RESPAWN.deathsMax) return 'giveUp';
  slot.respawnMs = state.nowMs + RESPAWN.gapMs * (slot.deaths - 1) ** 2;
  return 'respawn';
}

export function respawnDue(state: State): void {
  const { squeeze, nowMs } = state;
  if (squeeze && nowMs >= squeeze.easeMs)
    state.squeeze =
      squeeze.width >= state.workers
        ? undefined
        : { ...squeeze, width: squeeze.width + 1, easeMs: nowMs + SHORTAGE.easeMs };
  state.slots.forEach((slot, index) => {
    if (state.nowMs < (slot.respawnMs ?? Infinity)) return;
    slot.respawnMs = undefined;
    if (index < state.workers && !slot.running) state.emit({ kind: 'respawn', slot: index });
  });
}

/** Holds off new starts for a moment. Only a machine that lets nothing run for a long time fails the job. */
export function noteShortage(state: State, job: Job, shortage: string | undefined): void {
  if (shortage === undefined) return;
  const sinceMs = state.shortage?.sinceMs ?? state.nowMs;
  state.shortage = { sinceMs, retryMs: state.nowMs + SHORTAGE.retryMs };
  if (!state.squeeze) state.emit({ kind: 'throttled', job: job.key, shortage });
  narrow(state, state.running.size - Math.floor(state.running.size / 4));
  if (state.running.size > 0 || state.nowMs - sinceMs < SHORTAGE.patienceMs) return;
  failJob(state, job, {
    kind: 'error',
    message: `could not start anything for a minute: ${shortage}`,
    status: STATUS.gangsaw,
  });
}

/** Whether a failure may come from the machine's shortage, as a worker's own failed fork would. If so, fewer run from now on. */
export function blameShortage(state: State, { askedMs, among, job }: Running, failure: Failure): boolean {
  const suspect =
    failure.kind === 'couldNotFork' ||
    (failure.kind !== 'error' && askedMs <= (state.squeeze?.atMs ?? -Infinity) + SHORTAGE.blameMs);
  if (!suspect || job.rules.retries === 0 || (among === 1 && state.width === 1)) return false;
  if (!state.squeeze) state.emit({ kind: 'throttled', job: job.key, shortage: 'too many processes' });
  narrow(state, Math.floor(among / 2));
  return true;
}

function narrow(state: State, width: number): void {
  state.squeeze = {
    width: Math.max(1, Math.min(state.width, width)),
    atMs: state.nowMs,
    easeMs: state.nowMs + SHORTAGE.easeMs,
  };
}
