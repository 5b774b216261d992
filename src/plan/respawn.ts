import type { State } from './state.js';

const DEATHS_MAX = 4;
const BACK_OFF_MS = 50;
/** A slot's deaths are forgotten after this long without one. */
const DEATHS_EXPIRE_MS = 600_000;

/** Counts a worker's death that no work is to blame for, and books a respawn if the slot's budget allows. */
export function noteDeath(state: State, index: number): 'respawn' | 'giveUp' {
  const slot = state.slot(index);
  if (state.nowMs - slot.lastDeathMs > DEATHS_EXPIRE_MS) slot.deaths = 0;
  slot.lastDeathMs = state.nowMs;
  slot.deaths++;
  if (slot.deaths >= DEATHS_MAX) return 'giveUp';
  slot.respawnAtMs = state.nowMs + BACK_OFF_MS * (slot.deaths - 1) ** 2;
  return 'respawn';
}

export function respawnDue(state: State): void {
  state.slots.forEach((slot, index) => {
    if (slot.respawnAtMs === undefined || state.nowMs < slot.respawnAtMs) return;
    slot.respawnAtMs = undefined;
    if (state.keepsWorkerIn(index) && !slot.attempt) state.emit({ kind: 'respawn', slot: index });
  });
}
