import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterOptions } from '../model/cluster-options.js';
import { GangsawError, reasonOf } from '../model/errors.js';
import {
  ENDED_ATTEMPT,
  type Attempt,
  type AttemptListener,
  type Order,
  type Runner,
  type RunnerListener,
} from '../model/ports.js';
import type { Worker } from '../model/worker.js';
import { freeSlots, place, type Candidate } from '../plan/placement.js';
import type { Guard } from '../posix/guard.js';
import { ClientLease, type Interruption } from './client-lease.js';
import type { Fleet } from './fleet.js';
import { Heartbeat } from './heartbeat.js';
import { Link } from './link.js';
import { isOutOfMemory, isPermissionDenied } from './redis-errors.js';
import { RemoteAttempt, type Client } from './remote-attempt.js';
import { ReplyReceiver } from './reply-receiver.js';
import { readRoster, remove, strangersText, type Roster } from './roster.js';
import { checkServer } from './server-checks.js';
import { Exporter } from './shipping.js';
import { terminate } from './terminate.js';
import { LOOK_MS, SILENCE_MS_MAX, type Presence, type AgentReply } from './wire.js';

const RENEW_EVERY_LOOKS = 4;
const FULL_MS_MAX = 2000;
const SILENCE_NOTICE_MS = 5000;
const NO_AGENT_NOTICE_LOOKS = 8;
/** Before --terminate, agents that were launched and have not come yet are waited for this long. */
const STRAGGLERS_MS = 60_000;
/** Interrupted works spend no retry, so this is what ends a run whose works never outlast its Redis. */
const INTERRUPTIONS_IN_A_ROW_MAX = 10;

/** Runs attempts on a cluster's agents. Like the local runner it retries nothing: a lost agent is an attempt that failed. */
export class RemoteRunner implements Runner {
  readonly isRemote = true;
  readonly #client: Client;
  readonly #options: ClusterOptions;
  readonly #listener: RunnerListener;
  readonly #fleet: Fleet | undefined;
  readonly #attempts = new Map<string, RemoteAttempt>();
  readonly #forced = new AbortController();
  #heartbeat: Heartbeat | undefined;
  #agents: (Presence & { others: number })[] = [];
  #last: Candidate | undefined;
  #slots = 0;
  #looks = 0;
  /** Since a work last succeeded. */
  #interruptions = 0;
  #looksWithNoAgent = 0;
  /** It has left a cluster that is terminating. */
  #left = false;
  #closed: Promise<void> | undefined;

  private constructor(
    link: Link,
    options: ClusterOptions,
    fleet: Fleet | undefined,
    listener: RunnerListener,
  ) {
    let serial = 0;
    const lease = new ClientLease(link, (interruption) => this.#interrupt(interruption));
    const replies = new ReplyReceiver(link, {
      reply: (reply, lastMissing) => this.#hear(reply, lastMissing),
      refused: () => listener.notice('refused a result that is unsigned or altered'),
      failed: (error) => isPermissionDenied(error) && listener.broke(link.explain(error)),
    });
    this.#client = { link, lease, replies, exporter: new Exporter(link), nextSerial: () => ++serial };
    this.#options = options;
    this.#listener = listener;
    this.#fleet = fleet;
  }

  static async start(options: ClusterOptions, guard: Guard, listener: RunnerListener): Promise<RemoteRunner> {
    const link = await Link.connect(options);
    let client: Client | undefined;
    try {
      await checkServer(link);
      const fleet =
        options.launch === undefined
          ? undefined
          : new (await import('./fleet.js')).Fleet(link, options, guard, listener);
      const runner = new RemoteRunner(link, options, fleet, listener);
      client = runner.#client;
      // Joining comes before looking, so that either we see a termination or it sees us.
      await client.lease.renew();
      const roster = await readRoster(link);
      if (roster.termination) throw closingError(link);
      if (roster.strangers > 0 && roster.agents.length === 0 && options.launch === undefined)
        throw new GangsawError(`no agent can be used: ${strangersText(roster.strangers)}`);
      runner.#see(roster, new Map());
      runner.#heartbeat = new Heartbeat(
        () => runner.#look(),
        (silentMs, error) => {
          if (isPermissionDenied(error) || (isOutOfMemory(error) && silentMs >= FULL_MS_MAX))
            listener.broke(link.explain(error));
          else if (silentMs >= SILENCE_MS_MAX)
            listener.broke(
              new GangsawError(
                `lost the cluster at ${link.name}: ${error ? reasonOf(error) : 'no answer for 30s'}`,
              ),
            );
          else if (silentMs >= SILENCE_NOTICE_MS)
            listener.notice(`no answer from ${link.name}; trying again`);
        },
      );
      return runner;
    } catch (error) {
      client?.lease.close();
      client?.replies.close();
      await link.close(() => remove(link, link.id));
      throw link.explain(error);
    }
  }

  /** Each agent prepares the worker itself, since the script files that it names are the agent's. */
  prepare(worker: Worker): Promise<Worker> {
    return Promise.resolve(worker);
  }

  start(order: Order, listener: AttemptListener): Attempt {
    const agent = place(
      this.#options.schedule ?? 'least-loaded',
      this.#candidates(),
      this.#last,
      Math.random(),
    );
    if (!agent) {
      listener.ended({ kind: 'deferred', shortage: 'no agent has a slot free' });
      return ENDED_ATTEMPT;
    }
    this.#last = agent;
    const attempt: RemoteAttempt = new RemoteAttempt(this.#client, agent, order, {
      ...listener,
      ended: (outcome) => {
        this.#attempts.delete(attempt.id);
        if (outcome.kind === 'done') this.#interruptions = 0;
        listener.ended(outcome);
      },
    });
    this.#attempts.set(attempt.id, attempt);
    return attempt;
  }

  expect(countRecords: (enough: number) => Promise<number>): () => void {
    return this.#fleet?.expect(countRecords) ?? ((): void => {});
  }

  // An agent starts a persistent worker when a work needs one, and lets it go when its client does.
  respawn(): void {}

  retire(): void {}

  close(how: 'finish' | 'ask' | 'force'): Promise<void> {
    if (how !== 'finish') this.#forced.abort();
    return (this.#closed ??= this.#close());
  }

  async #close(): Promise<void> {
    const { link } = this.#client;
    const { signal } = this.#forced;
    for (const attempt of this.#attempts.values()) attempt.stop();
    const terminates = (): boolean => this.#options.terminate === true && !signal.aborted;
    for (
      let waitedMs = 0;
      terminates() && this.#fleet?.isExpecting && waitedMs < STRAGGLERS_MS;
      waitedMs += LOOK_MS
    )
      await sleep(LOOK_MS);
    await this.#heartbeat?.stop();
    this.#client.lease.close();
    this.#client.replies.close();
    this.#fleet?.close();
    await link.close(async () => {
      // Behind the deletions that tell the agents to stop.
      await link.bulk.ping();
      await remove(link, link.id);
    });
    if (!terminates()) return;
    const last = await Link.connect(this.#options);
    await terminate(last, (text) => this.#listener.notice(text), signal).finally(() => last.close());
  }

  async #look(): Promise<void> {
    const { link } = this.#client;
    if (this.#left) return;
    // A renewal that fails is tried again at once, and so goes on showing as a failure.
    if (this.#looks % RENEW_EVERY_LOOKS === 0) {
      await Promise.all([
        this.#client.lease.renew(),
        ...[...this.#attempts.values()].map((attempt) => attempt.renew()),
      ]);
    }
    this.#looks++;
    const queued = this.#countByAgent((attempt) => attempt.queued);
    const [roster] = await Promise.all([
      readRoster(link),
      ...[...this.#attempts.values()].map((attempt) => attempt.look()),
    ]);
    // Agents may be missing because Redis has restarted, which only a renewal can tell.
    if (roster.agents.length < this.#agents.length) await this.#client.lease.renew();
    this.#see(roster, queued);
    await this.#unqueueStuck();
    if (!this.#client.lease.isRecovering) await this.#fleet?.tend(roster);
    if (!roster.termination || !this.#listener.closing(closingError(link)) || this.#closed) return;
    this.#left = true;
    this.#client.lease.close();
    this.#client.replies.close();
    await remove(link, link.id);
  }

  /** `queued` counts our own works on each agent's queue, as of when the roster was read. */
  #see({ agents, strangers }: Roster, queued: ReadonlyMap<string, number>): void {
    this.#agents = agents.map((agent) => ({
      ...agent,
      others: Math.max(0, agent.running + agent.waiting - (queued.get(agent.id) ?? 0)),
    }));
    const slots = agents.reduce((sum, agent) => sum + agent.slots, 0);
    if (slots !== this.#slots) this.#listener.capacity((this.#slots = slots));
    const present = new Set(agents.map(({ id }) => id));
    for (const attempt of this.#attempts.values())
      if (!present.has(attempt.agent.id)) attempt.lose('died, froze or was cut off');
    if (strangers > 0) this.#listener.notice(`${strangersText(strangers)}, and will not be used`);
    this.#looksWithNoAgent =
      slots === 0 && !this.#fleet && !this.#client.lease.isRecovering ? this.#looksWithNoAgent + 1 : 0;
    if (this.#looksWithNoAgent === NO_AGENT_NOTICE_LOOKS)
      this.#listener.notice(
        `waiting for an agent; start one with: gangsaw agent --cluster ${this.#client.link.name}`,
      );
  }

  /** A work that waits behind another client's, which may take hours, is placed again once a slot is free elsewhere. */
  async #unqueueStuck(): Promise<void> {
    const free = this.#candidates().reduce((slots, agent) => slots + Math.max(0, freeSlots(agent)), 0);
    const stuck = [...this.#attempts.values()].filter(({ isStuck }) => isStuck);
    await Promise.all(stuck.slice(0, free).map((attempt) => attempt.unqueue()));
  }

  #candidates(): (Presence & Candidate)[] {
    const own = this.#countByAgent(() => true);
    return this.#agents.map((agent) => ({ ...agent, own: own.get(agent.id) ?? 0 }));
  }

  #interrupt({ cause, lostKeys }: Interruption): void {
    if (lostKeys) {
      // No work is placed until the roster has been read again, since the agents' keys may be gone too.
      this.#agents = [];
      this.#slots = 0;
      this.#listener.capacity(0);
    }
    if (this.#attempts.size === 0) return;
    this.#interruptions++;
    if (this.#interruptions >= INTERRUPTIONS_IN_A_ROW_MAX) {
      const text = `${cause}; giving up after ${this.#interruptions} interruptions with no work done`;
      this.#listener.broke(new GangsawError(text));
    } else if (lostKeys) {
      for (const attempt of this.#attempts.values()) attempt.interrupt(cause);
    }
  }

  #hear(reply: AgentReply, lastMissingBatch: number): void {
    if (reply.kind === 'stderr') this.#listener.stderr(Buffer.from(reply.lines, 'base64'));
    else if (reply.kind === 'notice') this.#listener.notice(reply.text);
    else this.#attempts.get(reply.work)?.hear(reply, lastMissingBatch);
  }

  #countByAgent(counts: (attempt: RemoteAttempt) => boolean): Map<string, number> {
    const byAgent = new Map<string, number>();
    for (const attempt of this.#attempts.values())
      if (counts(attempt)) byAgent.set(attempt.agent.id, (byAgent.get(attempt.agent.id) ?? 0) + 1);
    return byAgent;
  }
}

function closingError({ name }: Link): GangsawError {
  return new GangsawError(`the cluster at ${name} is terminating, and takes no new jobs`);
}
