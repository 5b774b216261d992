import { hostname } from 'node:os';
import type { ClusterOptions } from '../../model/cluster-options.js';
import { GangsawError, reasonOf } from '../../model/errors.js';
import type { Notice } from '../../model/events.js';
import { inTime, steadyMs } from '../../model/time.js';
import { formatDuration, plural } from '../../model/units.js';
import { SpoolStore } from '../../output/spool.js';
import { BlockFile } from '../../posix/files/block-file.js';
import { Guard } from '../../posix/processes/guard.js';
import { Link } from '../wire/link.js';
import { Poller } from '../wire/poller.js';
import { isPermissionDenied } from '../wire/redis-errors.js';
import { announce, describeUnverified, presenceOf, readRoster, removeMember } from '../wire/roster.js';
import { checkServer } from '../wire/server-checks.js';
import { takeTicket } from '../wire/tickets.js';
import { KEYS, LEASE_MS, RENEW_MS, type Presence, type WorkMessage } from '../wire/wire.js';
import { WorkQueue } from '../wire/work-queue.js';
import { AgentWork, type DropReason } from './agent-work.js';
import { ClientSession } from './client-session.js';
import { ReplayFilter } from './replay-filter.js';

const LAUNCHED_IDLE_MS = 300_000;
/**
 * A leaving agent gives its works this long to finish, and those that it then stops as long again to exit.
 */
const GRACE_MS = 2000;

export interface AgentOptions extends ClusterOptions {
  readonly slots: number;
  readonly name?: string;
  /** The agent leaves after this long with no work. Default: five minutes if it was launched, else never. */
  readonly idleMs?: number;
  /** Whether the agent reads inputs itself where it can. */
  readonly readsDirectly: boolean;
  readonly notice: (notice: Notice) => void;
}

/** Takes works from its own queue, one for each of its slots, and runs each as a local manager would. */
export class Agent {
  readonly #link: Link;
  readonly #options: AgentOptions;
  readonly #idleMs: number;
  readonly #queue: WorkQueue;
  readonly #guard = Guard.hold();
  readonly #store = new SpoolStore(BlockFile.temporary(this.#guard));
  readonly #sessionsByClient = new Map<string, ClientSession>();
  readonly #worksBySlot = new Map<number, AgentWork>();
  readonly #replayFilter = new ReplayFilter();
  #presence: Presence;
  #lastBusyMs = steadyMs();
  #lastRenewedMs = -Infinity;
  /** The error that `run` throws once the agent has left. */
  #fatalError: unknown;
  #resolveLeaveReason: ((reason: string) => void) | undefined;
  readonly #leaveReason = new Promise<string>((resolve) => (this.#resolveLeaveReason = resolve));

  private constructor(link: Link, options: AgentOptions, presence: Presence) {
    const wasLaunched = presence.ticket !== undefined || process.env.GANGSAW_LAUNCH !== undefined;
    this.#link = link;
    this.#options = options;
    this.#idleMs = options.idleMs ?? (wasLaunched ? LAUNCHED_IDLE_MS : Infinity);
    this.#queue = new WorkQueue(link, link.id);
    this.#presence = presence;
  }

  /** Joins the cluster. The agent takes no work until `run` is called. */
  static async connect(options: AgentOptions): Promise<Agent> {
    const link = await Link.connect(options);
    try {
      await checkServer(link);
      const { termination, unverifiedCount } = await readRoster(link);
      if (termination === 'stopping')
        throw new GangsawError(`the cluster at ${link.serverName} is terminating`);
      if (unverifiedCount > 0)
        options.notice({ level: 'warning', text: describeUnverified(unverifiedCount) });
      const name = options.name ?? `${hostname()}-${process.pid}`;
      const ticket = await takeTicket(link);
      const { slots, readsDirectly } = options;
      const presence = presenceOf(link, 'agent', { name, slots, ticket, readsDirectly });
      await announce(link, presence);
      return new Agent(link, options, presence);
    } catch (error) {
      await link.close();
      throw link.explain(error);
    }
  }

  /** Runs works, and resolves once the agent has left the cluster. */
  async run(): Promise<void> {
    const { notice, slots } = this.#options;
    this.#guard.start();
    this.#queue.consume(slots, {
      work: (message) => this.#runWork(message),
      refused: () => this.#warn('refused a work that is forged or altered'),
      locksLost: (workIds) => this.#dropWorks('lockLost', ({ id }) => workIds.includes(id)),
      // A broken connection also shows in the polls, which is where it is dealt with.
      failed: (error) => this.#leaveIfDenied(error),
    });
    const poller = new Poller(
      () => this.#poll(),
      (failingMs, error) => this.#onPollsFailing(failingMs, error),
    );
    const offer = `${plural(slots, 'slot')} on ${this.#link.serverName}`;
    notice({ level: 'info', text: `agent ${this.#presence.name} is ready, with ${offer}` });

    const reason = await this.#leaveReason;
    notice({ level: 'info', text: `leaving: ${reason}` });
    await poller.stop();
    await this.#shutDown();
    if (this.#fatalError) throw this.#fatalError;
  }

  /** Makes the agent leave the cluster. `reason` is shown to its user. */
  leave(reason: string): void {
    this.#resolveLeaveReason?.(reason);
  }

  /** Kills every worker at once, for a user who will not wait for the agent to leave. */
  killWorkers(): void {
    this.#dropWorks('leaving');
    for (const session of this.#sessionsByClient.values()) void session.runner.close('force');
  }

  async #shutDown(): Promise<void> {
    const link = this.#link;
    // Clients place no new work on an agent without slots.
    this.#presence = { ...this.#presence, slots: 0 };
    const finishing = announce(link, this.#presence).then(() => this.#allWorksDone());
    await inTime(GRACE_MS, finishing).catch(() => {});
    this.#dropWorks('leaving');
    await inTime(GRACE_MS, this.#allWorksDone());
    const sessions = [...this.#sessionsByClient.values()];
    await Promise.all(sessions.map((session) => session.close('ask')));
    await link.close(async () => {
      await this.#queue.close();
      await removeMember(link, link.id);
    });
    this.#store.spill.close();
    await this.#guard.release(true);
  }

  async #runWork(message: WorkMessage): Promise<void> {
    if (!this.#replayFilter.admit(message.client, message.serial))
      return this.#warn('refused a work that was sent before');
    if (!(await this.#queue.claim(message.id))) return;
    const session = this.#sessionFor(message.client);
    const slot = this.#freeSlotFor(session);
    if (slot === undefined) return declineWork(message, session);
    const agentName = this.#presence.name;
    const work = new AgentWork(message, { link: this.#link, store: this.#store, session, slot, agentName });
    this.#worksBySlot.set(slot, work);
    try {
      await work.done;
    } finally {
      this.#worksBySlot.delete(slot);
      this.#lastBusyMs = steadyMs();
    }
  }

  #sessionFor(client: string): ClientSession {
    const existing = this.#sessionsByClient.get(client);
    const resources = { guard: this.#guard, spill: this.#store.spill };
    const session = existing ?? new ClientSession(this.#link, client, resources, this.#presence);
    this.#sessionsByClient.set(client, session);
    return session;
  }

  /** Prefers a slot in which the session has a persistent worker. Only a leaving agent has no free slot. */
  #freeSlotFor(session: ClientSession): number | undefined {
    const slots = Array.from({ length: this.#presence.slots }, (_, slot) => slot);
    const free = slots.filter((slot) => !this.#worksBySlot.has(slot));
    return free.find((slot) => session.runner.hosts(slot)) ?? free[0];
  }

  async #poll(): Promise<void> {
    const link = this.#link;
    link.gatherCommands();
    const [terminatingCount] = await Promise.all([
      link.redis.exists(KEYS.terminating),
      ...[...this.#sessionsByClient.keys()].map((client) => this.#closeSessionIfClientIsGone(client)),
      ...[...this.#worksBySlot.values()].map((work) => work.poll()),
    ]);
    const isRenewalDue = steadyMs() - this.#lastRenewedMs >= RENEW_MS;
    if (isRenewalDue) {
      await Promise.all([announce(link, this.#presence), this.#queue.renew()]);
      this.#lastRenewedMs = steadyMs();
    }
    // Reading the roster also sweeps away the keys of dead members.
    if (isRenewalDue || terminatingCount > 0) {
      const { termination } = await readRoster(link);
      if (termination === 'stopping') this.leave('the cluster is terminating');
    }
    if (this.#worksBySlot.size === 0 && steadyMs() - this.#lastBusyMs > this.#idleMs)
      this.leave(`no work for ${formatDuration(this.#idleMs)}`);
  }

  #onPollsFailing(failingMs: number, error: unknown): void {
    const noAnswer = `no answer from ${this.#link.serverName}`;
    this.#leaveIfDenied(error);
    // The agent's lease has lapsed, so its works are running somewhere else by now.
    if (failingMs >= LEASE_MS) this.#dropWorks('cutOff');
    if (failingMs === LEASE_MS) {
      const cause = error ? reasonOf(this.#link.explain(error)) : noAnswer;
      this.#warn(`${cause}; trying again`);
    }
    if (failingMs >= this.#idleMs) this.leave(`${noAnswer} for ${formatDuration(this.#idleMs)}`);
  }

  /** An agent that has lost a permission would otherwise stay on the roster and take no work. */
  #leaveIfDenied(error: unknown): void {
    if (!isPermissionDenied(error)) return;
    this.#fatalError ??= this.#link.explain(error);
    this.leave('Redis denied a command');
  }

  async #closeSessionIfClientIsGone(client: string): Promise<void> {
    if (await this.#isPresent(client)) return;
    const session = this.#sessionsByClient.get(client);
    if (!session) return;
    this.#dropWorks('notWanted', (message) => message.client === client);
    this.#sessionsByClient.delete(client);
    this.#replayFilter.compact(client);
    // The poll does not wait for the session's workers to exit. Keys that this misses lapse by themselves.
    this.#closeAndSweep(client, session).catch(() => {});
  }

  async #closeAndSweep(client: string, session: ClientSession): Promise<void> {
    await session.close('finish');
    // A reply or a chunk that was on its way may have made one of the client's keys again.
    if (!(await this.#isPresent(client))) await removeMember(this.#link, client);
  }

  async #isPresent(member: string): Promise<boolean> {
    return (await this.#link.redis.exists(KEYS.presence(member))) === 1;
  }

  #dropWorks(reason: DropReason, matches: (message: WorkMessage) => boolean = () => true): void {
    for (const work of this.#worksBySlot.values()) if (matches(work.message)) work.drop(reason);
  }

  #allWorksDone(): Promise<unknown> {
    return Promise.allSettled([...this.#worksBySlot.values()].map(({ done }) => done));
  }

  #warn(text: string): void {
    this.#options.notice({ level: 'warning', text });
  }
}

/** Gives a work back to its client unstarted, which costs it no attempt. */
function declineWork({ id, range }: WorkMessage, session: ClientSession): Promise<void> {
  return session.reply({
    kind: 'ended',
    workId: id,
    outcome: { kind: 'deferred', shortage: 'an agent is leaving' },
    readTo: range.start,
    outputBytes: 0,
    firstBatch: session.nextBatchNumber,
  });
}
