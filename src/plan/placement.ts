import type { Policy } from '../model/cluster-options.js';

export interface Candidate {
  readonly name: string;
  readonly id: string;
  readonly slots: number;
  /** This client's works on it. */
  readonly own: number;
  /** Other clients' works on it, when last seen. */
  readonly others: number;
}

/**
 * The agent for the next work. `last` had the one before, and `chance` is from 0 up to 1.
 * Where other clients fill every slot, a work waits its turn behind theirs. No client has more works on an agent
 * than that has slots, so first come, first served is fair.
 */
export function place<Agent extends Candidate>(
  policy: Policy,
  agents: readonly Agent[],
  last: Candidate | undefined,
  chance: number,
): Agent | undefined {
  const open = agents.filter((agent) => agent.own < agent.slots).sort(inTurn);
  const choices = open.some((agent) => freeSlots(agent) > 0)
    ? open.filter((agent) => freeSlots(agent) > 0)
    : open;
  if (policy === 'random') return choices[Math.floor(chance * choices.length)];
  const next = Math.max(0, last ? choices.findIndex((agent) => inTurn(agent, last) > 0) : 0);
  const turns = [...choices.slice(next), ...choices.slice(0, next)];
  return policy === 'round-robin'
    ? turns[0]
    : turns.sort((one, other) => freeSlots(other) - freeSlots(one))[0];
}

/** Below 0 where works wait their turn. */
export function freeSlots({ slots, own, others }: Candidate): number {
  return slots - own - others;
}

function inTurn(one: Candidate, other: Candidate): number {
  const [a, b] = [`${one.name}\0${one.id}`, `${other.name}\0${other.id}`];
  return a < b ? -1 : Number(a > b);
}
