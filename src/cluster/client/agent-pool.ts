import type { Policy } from '../../model/cluster-options.js';
import type { RunnerListener } from '../../model/ports.js';
import { freeSlots, place, type Candidate } from '../../plan/placement.js';
import type { Link } from '../wire/link.js';
import type { Presence } from '../wire/wire.js';
import { WorkQueue } from '../wire/work-queue.js';
import type { NamedAgent } from './agent-faults.js';

/** An agent, as a client knows it. */
export interface RemoteAgent extends Presence {
  readonly queue: WorkQueue;
  /** How many works of other clients were on its queue at the last update. */
  readonly others: number;
}

/** The agents that a client can use, with their load. It chooses the agent for each work. */
export class AgentPool {
  readonly #link: Link;
  readonly #policy: Policy;
  readonly #listener: RunnerListener;
  /** How many works this client has on each agent, by the agent's id. */
  readonly #ownCounts = new Map<string, number>();
  readonly #queuesById = new Map<string, WorkQueue>();
  #agents: readonly RemoteAgent[] = [];
  readonly #setAsideIds = new Set<string>();
  #lastChosen: Candidate | undefined;
  #reportedSlots = 0;

  constructor(link: Link, policy: Policy, listener: RunnerListener) {
    this.#link = link;
    this.#policy = policy;
    this.#listener = listener;
  }

  get agentCount(): number {
    return this.#agents.length;
  }

  get slotCount(): number {
    return this.#usableAgents.reduce((sum, agent) => sum + agent.slots, 0);
  }

  has(agentId: string): boolean {
    return this.#agents.some(({ id }) => id === agentId);
  }

  /** Takes these agents, and reads their load. `queuedOn` has the agent's id for each queued work of ours. */
  async update(presences: readonly Presence[], queuedOn: readonly string[]): Promise<void> {
    const ownQueued = new Map<string, number>();
    for (const id of queuedOn) addTo(ownQueued, id, 1);
    this.#agents = await Promise.all(presences.map((presence) => this.#readAgent(presence, ownQueued)));
    for (const [id, queue] of this.#queuesById) {
      if (this.has(id)) continue;
      this.#queuesById.delete(id);
      void queue.close();
    }
    this.#reportCapacity();
  }

  /** Leaves the pool empty until the next update. */
  clear(): void {
    this.#agents = [];
    this.#reportCapacity();
  }

  /** The agent gets no more works while there is any other. */
  setAside({ id, name }: NamedAgent, cause: string): void {
    // An agent that has died needs no setting aside.
    if (!this.has(id) || this.#setAsideIds.has(id)) return;
    this.#setAsideIds.add(id);
    this.#listener.notice(`agent ${name} is set aside, since it fails works that others finish (${cause})`);
    this.#reportCapacity();
  }

  hasAgentBesides(agentIds: readonly string[]): boolean {
    return this.#usableAgents.some(({ id }) => !agentIds.includes(id));
  }

  /**
   * Gives the agent for the next work, unless our own works already fill every slot. `failedOn` has the ids
   * of the agents that have failed the work, the latest last.
   */
  assign(failedOn: readonly string[]): RemoteAgent | undefined {
    const candidates = this.#candidates(failedOn);
    let chosen = place(this.#policy, candidates, this.#lastChosen, Math.random());
    // The only free slot may be the one in which the work has just failed, so a retry queues on a full agent.
    if (failedOn.length > 0) chosen ??= candidates.sort((one, other) => freeSlots(other) - freeSlots(one))[0];
    if (!chosen) return undefined;
    this.#lastChosen = chosen;
    addTo(this.#ownCounts, chosen.id, 1);
    return chosen;
  }

  /** For a work that has ended. */
  unassign(agentId: string): void {
    addTo(this.#ownCounts, agentId, -1);
  }

  /** Counts the slots that no client's work holds or waits for, and that a work could be given. */
  countFreeSlots(failedOn: readonly string[]): number {
    return this.#candidates(failedOn).reduce((sum, agent) => sum + Math.max(0, freeSlots(agent)), 0);
  }

  get #usableAgents(): RemoteAgent[] {
    const staying = this.#agents.filter(({ slots }) => slots > 0);
    const trusted = staying.filter(({ id }) => !this.#setAsideIds.has(id));
    return trusted.length > 0 ? trusted : staying;
  }

  /** The agents that have not failed the work; or else all but the last that did; or else that one. */
  #candidates(failedOn: readonly string[]): (RemoteAgent & Candidate)[] {
    const avoided = [failedOn, failedOn.slice(-1)].find((ids) => this.hasAgentBesides(ids)) ?? [];
    const agents = this.#usableAgents.filter(({ id }) => !avoided.includes(id));
    return agents.map((agent) => ({ ...agent, own: this.#ownCounts.get(agent.id) ?? 0 }));
  }

  async #readAgent(presence: Presence, ownQueued: ReadonlyMap<string, number>): Promise<RemoteAgent> {
    const queue = this.#queuesById.get(presence.id) ?? new WorkQueue(this.#link, presence.id);
    this.#queuesById.set(presence.id, queue);
    const { running, waiting } = await queue.readLoad();
    const others = Math.max(0, running + waiting - (ownQueued.get(presence.id) ?? 0));
    return { ...presence, queue, others };
  }

  #reportCapacity(): void {
    if (this.slotCount === this.#reportedSlots) return;
    this.#reportedSlots = this.slotCount;
    this.#listener.capacity(this.#reportedSlots);
  }
}

function addTo(counts: Map<string, number>, agentId: string, change: 1 | -1): void {
  counts.set(agentId, (counts.get(agentId) ?? 0) + change);
}
