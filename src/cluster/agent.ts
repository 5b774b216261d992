import { hostname } from 'node:os';
import type { ClusterOptions } from '../model/cluster-options.js';
import { GangsawError, reasonOf } from '../model/errors.js';
import type { Notice } from '../model/events.js';
import { inTime, steadyMs } from '../model/time.js';
import { formatDuration, plural } from '../model/units.js';
import { SpoolStore } from '../output/spool.js';
import { BlockFile } from '../posix/block-file.js';
import { Guard } from '../posix/guard.js';
import { Guest } from './guest.js';
import { Heartbeat } from './heartbeat.js';
import { Link } from './link.js';
import { announce, presenceOf, readRoster, remove, strangersText } from './roster.js';
import { isPermissionDenied } from './redis-errors.js';
import { Serials } from './serials.js';
import { checkServer } from './server-checks.js';
import { Service, UNWANTED } from './service.js';
import { KEYS, LEASE_MS, RENEW_MS, type Presence, type WorkMessage } from './wire.js';

const LAUNCHED_IDLE_MS = 300_000;
/** An agent that is told to leave gives its works this long to finish. */
const LEAVING_MS = 2000;

export interface AgentOptions extends ClusterOptions {
  readonly slots: number;
  readonly name?: string;
  /** Leave after this long with no work. Default: five minutes for a launched agent, else never. */
  readonly idleMs?: number;
  readonly notice: (notice: Notice) => void;
}

/** Takes works from its own queue, as many at a time as it has slots, and runs each as a local manager would. */
export class Agent {
  readonly #link: Link;
  readonly #options: AgentOptions;
  readonly #idleMs: number;
  readonly #guard = Guard.hold();
  readonly #store = new SpoolStore(BlockFile.temporary(this.#guard));
  readonly #guests = new Map<string, Guest>();
  readonly #serials = new Serials();
  /** By slot. */
  readonly #serving = new Map<number, Service>();
  #presence: Presence;
  #busyMs = steadyMs();
  #renewedMs = -Infinity;
  #fatalError: unknown;
  #leave!: (why: string) => void;
  readonly #leaving = new Promise<string>((resolve) => (this.#leave = resolve));

  private constructor(link: Link, options: AgentOptions, presence: Presence) {
    this.#link = link;
    const launched = presence.ticket !== undefined || process.env.GANGSAW_LAUNCH !== undefined;
    this.#options = options;
    this.#idleMs = options.idleMs ?? (launched ? LAUNCHED_IDLE_MS : Infinity);
    this.#presence = presence;
  }

  static async connect(options: AgentOptions): Promise<Agent> {
    const link = await Link.connect(options);
    try {
      await checkServer(link);
      const { termination, strangers } = await readRoster(link);
      if (termination === 'stopping') throw new GangsawError(`the cluster at ${link.name} is terminating`);
      if (strangers > 0) options.notice({ level: 'warning', text: strangersText(strangers) });
      const presence = presenceOf(link, 'agent', {
        name: options.name ?? `${hostname()}-${process.pid}`,
        slots: options.slots,
        ticket: link.signer.open<{ ticket: string }>('ticket', await link.redis.lpop(KEYS.tickets))?.ticket,
      });
      await announce(link, presence);
      return new Agent(link, options, presence);
    } catch (error) {
      await link.close();
      throw link.explain(error);
    }
  }

  /** Resolves once it has left the cluster. */
  async run(): Promise<void> {
    const link = this.#link;
    const { notice, slots } = this.#options;
    const idleMs = this.#idleMs;
    this.#guard.start();
    link
      .receive<WorkMessage>(slots, (work) => this.#take(work))
      .on('error', (error) => this.#leaveIfDenied(error))
      .on('lockRenewalFailed', (ids) =>
        this.#drop('lost its hold on the work', ({ id }) => ids.includes(id)),
      );
    const heartbeat = new Heartbeat(
      () => this.#look(),
      (silentMs, error) => {
        this.#leaveIfDenied(error);
        // By now the works are running somewhere else.
        if (silentMs >= LEASE_MS) this.#drop('was cut off', () => true);
        if (silentMs === LEASE_MS)
          notice({
            level: 'warning',
            text: `${error ? reasonOf(link.explain(error)) : `no answer from ${link.name}`}; trying again`,
          });
        if (silentMs >= idleMs) this.leave(`no answer from ${link.name} for ${formatDuration(idleMs)}`);
      },
    );
    notice({
      level: 'info',
      text: `agent ${this.#presence.name} is ready, with ${plural(slots, 'slot')} on ${link.name}`,
    });

    notice({ level: 'info', text: `leaving: ${await this.#leaving}` });
    await heartbeat.stop();
    this.#presence = { ...this.#presence, slots: 0 };
    await inTime(
      LEAVING_MS,
      announce(link, this.#presence).then(
        () => this.#allServed(),
        () => {},
      ),
    );
    this.#drop('left the cluster', () => true);
    await inTime(LEAVING_MS, this.#allServed());
    await Promise.all([...this.#guests.values()].map((guest) => guest.close('ask')));
    await link.close(() => remove(link, link.id));
    this.#store.spill.close();
    await this.#guard.release(true);
    if (this.#fatalError) throw this.#fatalError;
  }

  leave(why: string): void {
    this.#leave(why);
  }

  /** For a second signal. */
  force(): void {
    this.#drop('left the cluster', () => true);
    for (const guest of this.#guests.values()) void guest.runner.close('force');
  }

  /** An agent that lost a permission would stay on the roster and take no work. */
  #leaveIfDenied(error: unknown): void {
    if (!isPermissionDenied(error)) return;
    this.#fatalError ??= this.#link.explain(error);
    this.leave('Redis denied a command');
  }

  async #take(work: WorkMessage | undefined): Promise<void> {
    if (!work || !this.#serials.isNew(work.client, work.serial)) {
      this.#options.notice({
        level: 'warning',
        text: `refused a work that ${work ? 'was sent before' : 'is unsigned or altered'}`,
      });
      return;
    }
    if ((await this.#link.redis.exists(KEYS.wanted(work.id))) === 0) return;
    const guest =
      this.#guests.get(work.client) ?? new Guest(this.#link, work.client, this.#guard, this.#presence);
    this.#guests.set(work.client, guest);
    const free = Array.from({ length: this.#presence.slots }, (_, slot) => slot).filter(
      (slot) => !this.#serving.has(slot),
    );
    const slot = free.find((index) => guest.runner.hosts(index)) ?? free[0];
    if (slot === undefined) {
      const outcome = { kind: 'deferred', shortage: 'an agent is leaving' } as const;
      return guest.reply({
        kind: 'ended',
        work: work.id,
        outcome,
        readTo: work.range.start,
        outputBytes: 0,
        firstBatch: guest.nextBatchNumber,
      });
    }
    const service = new Service(work, {
      link: this.#link,
      store: this.#store,
      guest,
      slot,
      agentName: this.#presence.name,
    });
    this.#serving.set(slot, service);
    return service.done.finally(() => {
      this.#serving.delete(slot);
      this.#busyMs = steadyMs();
    });
  }

  async #look(): Promise<void> {
    const { redis } = this.#link;
    const idleMs = this.#idleMs;
    const guests = [...this.#guests];
    const [present, terminating] = await Promise.all([
      Promise.all(guests.map(([client]) => redis.exists(KEYS.presence(client)))),
      redis.exists(KEYS.terminating),
      ...[...this.#serving.values()].map((service) => service.look()),
    ]);
    guests.forEach(([client, guest], index) => present[index] || this.#seeOff(client, guest));
    const renews = steadyMs() - this.#renewedMs >= RENEW_MS;
    if (renews) {
      await announce(this.#link, this.#presence);
      this.#renewedMs = steadyMs();
    }
    // Reading the roster also clears away what dead clients left.
    if ((renews || terminating) && (await readRoster(this.#link)).termination === 'stopping')
      this.leave('the cluster is terminating');
    if (this.#serving.size === 0 && steadyMs() - this.#busyMs > idleMs)
      this.leave(`no work for ${formatDuration(idleMs)}`);
  }

  #seeOff(client: string, guest: Guest): void {
    this.#drop(UNWANTED, (work) => work.client === client);
    this.#guests.delete(client);
    this.#serials.seal(client);
    // A reply that was on its way may have made its queue again.
    guest
      .close('finish')
      .then(async () => (await this.#link.redis.exists(KEYS.presence(client))) || remove(this.#link, client))
      .catch(() => {});
  }

  #drop(how: string, which: (work: WorkMessage) => boolean): void {
    for (const service of this.#serving.values()) if (which(service.work)) service.drop(how);
  }

  #allServed(): Promise<unknown> {
    return Promise.allSettled([...this.#serving.values()].map(({ done }) => done));
  }
}
