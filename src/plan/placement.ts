import type { Policy } from '../model/cluster-options.js';

export interface Candidate {
  readonly name: string;
  readonly id: string;
  readonly slots: number;
  /** This client's works on the agent. */
  readonly own: number;
  /** Other clients' works on the agent, when last seen. */
  readonly others: number;
}

/**
 * Chooses the agent for the next work. `last` had the work before, and `chance` is from 0 up to 1.
 * Where other clients fill every slot, the work queues behind theirs. A client queues at most one work per
 * agent slot, so it cannot crowd out other clients.
 */
export function place<Agent extends Candidate>(
  policy: Policy,
  agents: readonly Agent[],
  last: Candidate | undefined,
  chance: number,
): Agent | undefined {
  const eligible = agents.filter((agent) => agent.own < agent.slots).sort(byName);
  const free = eligible.filter((agent) => freeSlots(agent) > 0);
  const choices = free.length > 0 ? free : eligible;
  if (policy === 'random') return choices[Math.floor(chance * choices.length)];
  const rotation = startingAfter(last, choices);
  if (policy === 'round-robin') return rotation[0];
  // The sort is stable, so agents with equal loads take turns.
  rotation.sort((one, other) => freeSlots(other) - freeSlots(one));
  return rotation[0];
}

/** The count is below 0 where works are queued on the agent. */
export function freeSlots({ slots, own, others }: Candidate): number {
  return slots - own - others;
}

/** Rotates agents that are sorted by name, so that the first after `last` comes first. */
function startingAfter<Agent extends Candidate>(last: Candidate | undefined, agents: Agent[]): Agent[] {
  const next = last ? agents.findIndex((agent) => byName(agent, last) > 0) : -1;
  return next < 0 ? agents : [...agents.slice(next), ...agents.slice(0, next)];
}

function byName(one: Candidate, other: Candidate): number {
  if (one.name !== other.name) return one.name < other.name ? -1 : 1;
  if (one.id !== other.id) return one.id < other.id ? -1 : 1;
  return 0;
}
