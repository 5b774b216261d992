import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync } from 'node:fs';
import type { ClusterOptions } from '../model/cluster-options.js';
import { GangsawError } from '../model/errors.js';
import type { RunnerListener } from '../model/ports.js';
import { withoutPasswords } from '../model/text.js';
import { steadyMs } from '../model/time.js';
import { readAt } from '../posix/descriptor.js';
import type { Guard } from '../posix/guard.js';
import type { Link } from './link.js';
import { strangersText, type Roster } from './roster.js';
import { KEYS } from './wire.js';

const AGENTS_MAX_DEFAULT = 16;
/** A cloud may take minutes to boot a host. */
const ARRIVAL_MS = 600_000;
const FAILURES_MAX = 3;
const RELAUNCH_MS = 1000;
const WAIT_NOTICE_MS = 5000;
const STRANGE_LOOKS_MAX = 8;

/** Launches as many agents as the records call for, and launches again for those that die. */
export class Fleet {
  readonly #link: Link;
  readonly #options: ClusterOptions;
  readonly #guard: Guard;
  readonly #listener: RunnerListener;
  /** By their ticket: launched, and not yet seen. An agent that starts takes a ticket, and so learns that it was launched. */
  readonly #expected = new Map<string, { sealed: string; sinceMs: number; lastWords: () => string }>();
  readonly #stderrs: number[] = [];
  #strangeLooks = 0;
  #records = 0;
  #openJobs = 0;
  #launches = 0;
  /** In a row. */
  #failures = 0;
  #lastFailure = { atMs: -Infinity, why: '' };

  constructor(link: Link, options: ClusterOptions, guard: Guard, listener: RunnerListener) {
    this.#link = link;
    this.#options = options;
    this.#guard = guard;
    this.#listener = listener;
  }

  get isExpecting(): boolean {
    return this.#expected.size > 0;
  }

  expect(countRecords: (enough: number) => Promise<number>): () => void {
    const { recordsPerAgent = 1, maxAgents = AGENTS_MAX_DEFAULT } = this.#options;
    this.#openJobs++;
    // An input that cannot be read fails its own job.
    countRecords(recordsPerAgent * maxAgents).then(
      (records) => (this.#records += Math.max(1, records)),
      () => (this.#records += 1),
    );
    return () => this.#openJobs--;
  }

  async tend({ agents, strangers }: Roster): Promise<void> {
    const { recordsPerAgent = 1, maxAgents = AGENTS_MAX_DEFAULT } = this.#options;
    for (const { ticket } of agents)
      if (ticket !== undefined && this.#expected.delete(ticket)) this.#failures = 0;
    for (const [ticket, { sinceMs }] of this.#expected)
      if (steadyMs() - sinceMs > ARRIVAL_MS) await this.#failed('no agent came within ten minutes', ticket);
    if (this.#openJobs === 0) this.#records = 0;
    if (agents.length === 0) await this.#explainWait(strangers);
    if (this.#openJobs === 0 || steadyMs() - this.#lastFailure.atMs < RELAUNCH_MS) return;
    const up = agents.filter(({ slots }) => slots > 0).length + this.#expected.size;
    if (this.#failures >= FAILURES_MAX) {
      if (up === 0)
        this.#listener.broke(new GangsawError(`cannot launch an agent: ${this.#lastFailure.why}`));
      return;
    }
    for (
      let missing = Math.min(maxAgents, Math.ceil(this.#records / recordsPerAgent)) - up;
      missing > 0;
      missing--
    )
      await this.#launch();
  }

  close(): void {
    for (const fd of this.#stderrs.splice(0)) closeSync(fd);
  }

  async #launch(): Promise<void> {
    const { launch, cluster, secret = process.env.GANGSAW_SECRET } = this.#options;
    const ticket = randomUUID();
    const sealed = this.#link.signer.seal('ticket', { ticket });
    await this.#link.redis.multi().rpush(KEYS.tickets, sealed).pexpire(KEYS.tickets, ARRIVAL_MS).exec();
    // The command may be the agent itself, which outlives us. So it is no worker, and holds none of our pipes.
    const stderr = this.#guard.tempFile();
    const env = {
      ...process.env,
      GANGSAW_SECRET: secret,
      GANGSAW_CLUSTER: cluster,
      GANGSAW_LAUNCH: String(++this.#launches),
    };
    // Read as long as the launch is open: what it left in the background may still have something to say.
    const lastWords = (): string => {
      const tail = Buffer.alloc(300);
      const line = tail
        .toString('utf8', 0, readAt(stderr, tail, Math.max(0, fstatSync(stderr).size - tail.length)))
        .trim()
        .split('\n')
        .at(-1)!;
      return line && `: ${withoutPasswords(line).replaceAll(secret!, '***')}`;
    };
    this.#stderrs.push(stderr);
    this.#expected.set(ticket, { sealed, sinceMs: steadyMs(), lastWords });
    const child = spawn('bash', ['-c', launch!], {
      detached: true,
      stdio: ['ignore', 'ignore', stderr],
      env,
    });
    child
      .on('error', () => {})
      .on('close', (status, signal) => {
        if (status === 0 || !this.#stderrs.includes(stderr)) return;
        // Tickets are not always taken in the order of the launches, so one that never brought an agent withdraws any.
        const broughtOne =
          lastWords().includes(' is ready, ') || (signal !== null && !this.#expected.has(ticket));
        const unmet = this.#expected.has(ticket) ? ticket : [...this.#expected.keys()].at(-1);
        if (!broughtOne && unmet !== undefined)
          this.#failed(
            `--launch ${signal ? `was killed by ${signal}` : `exited with status ${status}`}${lastWords()}`,
            unmet,
          ).catch(() => {});
      })
      .unref();
  }

  async #explainWait(strangers: number): Promise<void> {
    const [oldest] = this.#expected.values();
    if (!oldest) return;
    if (steadyMs() - oldest.sinceMs > WAIT_NOTICE_MS)
      this.#listener.notice(`waiting for a launched agent${oldest.lastWords()}`);
    // Every ticket has been taken, and by nobody that we can use.
    if (
      strangers >= this.#expected.size &&
      (await this.#link.redis.llen(KEYS.tickets)) === 0 &&
      ++this.#strangeLooks > STRANGE_LOOKS_MAX
    ) {
      this.#listener.broke(
        new GangsawError(`the launched agents cannot be used: ${strangersText(strangers)}`),
      );
    }
  }

  async #failed(why: string, ticket: string): Promise<void> {
    const { sealed } = this.#expected.get(ticket)!;
    this.#expected.delete(ticket);
    this.#failures++;
    this.#lastFailure = { atMs: steadyMs(), why };
    this.#listener.notice(why);
    await this.#link.redis.lrem(KEYS.tickets, 1, sealed);
  }
}
