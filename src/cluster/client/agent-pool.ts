import type { Policy } from '../../model/cluster-options.js';
import { freeSlots, place, type Candidate } from '../../plan/placement.js';
import type { Link } from '../wire/link.js';
import type { Presence } from '../wire/wire.js';
import { WorkQueue } from '../wire/work-queue.js';

/** An agent, as a client knows it. */
export interface RemoteAgent extends Presence {
  readonly queue: WorkQueue;
  /** How many works of other clients were on its queue at the last update. */
  readonly others: number;
}

/** A number of this client's works for each agent's id. */
export type WorkCounts = ReadonlyMap<string, number>;

/** The agents that a client can use, with their load. It chooses the agent for each work. */
export class AgentPool {
  readonly #link: Link;
  readonly #policy: Policy;
  readonly #queuesById = new Map<string, WorkQueue>();
  #agents: readonly RemoteAgent[] = [];
  readonly #setAsideIds = new Set<string>();
  #lastChosen: Candidate | undefined;

  constructor(link: Link, policy: Policy) {
    this.#link = link;
    this.#policy = policy;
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

  /**
   * Makes these the pool's agents, and reads their load. `ownQueued` counts our own works on their queues.
   */
  async update(presences: readonly Presence[], ownQueued: WorkCounts): Promise<void> {
    this.#agents = await Promise.all(presences.map((presence) => this.#readAgent(presence, ownQueued)));
    for (const [id, queue] of this.#queuesById) {
      if (this.has(id)) continue;
      this.#queuesById.delete(id);
      void queue.close();
    }
  }

  /** Leaves the pool empty until the next update. */
  clear(): void {
    this.#agents = [];
  }

  /** The agent gets no more works while there is any other. Returns false if it was set aside already. */
  setAside(agentId: string): boolean {
    if (this.#setAsideIds.has(agentId)) return false;
    this.#setAsideIds.add(agentId);
    return true;
  }

  hasAgentBesides(agentIds: readonly string[]): boolean {
    return this.#usableAgents.some(({ id }) => !agentIds.includes(id));
  }

  /**
   * Gives the agent for the next work, unless our own works already fill every slot. `failedOn` has the ids
   * of the agents that have failed the work, the latest last.
   */
  choose(own: WorkCounts, failedOn: readonly string[]): RemoteAgent | undefined {
    const candidates = this.#candidates(own, failedOn);
    let chosen = place(this.#policy, candidates, this.#lastChosen, Math.random());
    // The only free slot may be the one in which the work has just failed, so a retry queues on a full agent.
    if (failedOn.length > 0) chosen ??= candidates.sort((one, other) => freeSlots(other) - freeSlots(one))[0];
    if (chosen) this.#lastChosen = chosen;
    return chosen;
  }

  /** Counts the slots that no client's work holds or waits for, and that a work could be given. */
  countFreeSlots(own: WorkCounts, failedOn: readonly string[]): number {
    return this.#candidates(own, failedOn).reduce((sum, agent) => sum + Math.max(0, freeSlots(agent)), 0);
  }

  get #usableAgents(): RemoteAgent[] {
    const staying = this.#agents.filter(({ slots }) => slots > 0);
    const trusted = staying.filter(({ id }) => !this.#setAsideIds.has(id));
    return trusted.length > 0 ? trusted : staying;
  }

  /** The agents that have not failed the work; or else all but the last that did; or else that one. */
  #candidates(own: WorkCounts, failedOn: readonly string[]): (RemoteAgent & Candidate)[] {
    const avoided = [failedOn, failedOn.slice(-1)].find((ids) => this.hasAgentBesides(ids)) ?? [];
    const agents = this.#usableAgents.filter(({ id }) => !avoided.includes(id));
    return agents.map((agent) => ({ ...agent, own: own.get(agent.id) ?? 0 }));
  }

  async #readAgent(presence: Presence, ownQueued: WorkCounts): Promise<RemoteAgent> {
    const queue = this.#queuesById.get(presence.id) ?? new WorkQueue(this.#link, presence.id);
    this.#queuesById.set(presence.id, queue);
    const { running, waiting } = await queue.readLoad();
    const others = Math.max(0, running + waiting - (ownQueued.get(presence.id) ?? 0));
    return { ...presence, queue, others };
  }
}
