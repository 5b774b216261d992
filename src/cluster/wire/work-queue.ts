// Each agent has a BullMQ queue, named by its id, on which a work is one BullMQ job.
// Only this file uses BullMQ.
import { backOff } from './back-off.js';
import { Queue, Worker as QueueWorker } from './libraries.js';
import type { Link } from './link.js';
import { isOutOfMemory } from './redis-errors.js';
import { KEYS, LEASE_MS, PREFIX, RENEW_MS, SWEPT_TTL_MS, type WorkMessage } from './wire.js';

/** BullMQ logs an event for each step of each job, and nothing of ours reads them. */
const EVENTS_KEPT = 10;
const FETCH_RETRY_MS = 500;

/** Writes ARGV[1] into a key that is still empty, and returns what the key then holds. */
const CLAIM = `if redis.call('get', KEYS[1]) == '' then redis.call('set', KEYS[1], ARGV[1], 'KEEPTTL') end
return redis.call('get', KEYS[1])`;

/**
 * Makes each key last ARGV[1] ms, unless it is due to lapse within ARGV[2] ms, as BullMQ's own timers are.
 */
const EXTEND = `for _, key in ipairs(KEYS) do
  local left = redis.call('pttl', key)
  if left == -1 or left > tonumber(ARGV[2]) then redis.call('pexpire', key, ARGV[1]) end
end`;

/** The works on an agent's queue, from all clients. */
export interface QueueLoad {
  readonly running: number;
  readonly waiting: number;
}

export interface WorkListener {
  /** The work holds one of the agent's slots until the promise settles. */
  work(work: WorkMessage): Promise<void>;
  /** A message on the queue was forged or altered. */
  refused(): void;
  locksLost(workIds: readonly string[]): void;
  /** Redis refused a command, or a connection broke. BullMQ tries again. */
  failed(error: unknown): void;
}

/** One agent's queue, for that agent or for a client. */
export class WorkQueue {
  readonly #link: Link;
  readonly #agentId: string;
  readonly #queue: Queue;
  #queueWorker: QueueWorker | undefined;

  constructor(link: Link, agentId: string) {
    this.#link = link;
    this.#agentId = agentId;
    this.#queue = new Queue(agentId, { ...this.#commonOptions, skipMetasUpdate: true });
    // Each call reports its own failure.
    this.#queue.on('error', () => {});
  }

  /** Adds a work, sealed for this agent alone. Retries are the plan's to decide, so BullMQ makes none. */
  async add(work: WorkMessage): Promise<void> {
    const sealed = this.#link.cipher.seal(this.#purpose, work);
    const options = { jobId: work.id, attempts: 1, removeOnComplete: true, removeOnFail: true };
    await this.#queue.add('work', sealed, options);
  }

  /** Whether the work is still waiting or running. */
  async has(workId: string): Promise<boolean> {
    const state = await this.#queue.getJobState(workId);
    return state !== 'unknown';
  }

  async readLoad(): Promise<QueueLoad> {
    const { active = 0, waiting = 0 } = await this.#queue.getJobCounts('active', 'waiting');
    return { running: active, waiting };
  }

  /**
   * Takes a work back for its client, and says whether that came before the agent's claim. BullMQ's `remove`
   * cannot tell by itself, since it also succeeds for a job that has already run.
   */
  async withdraw(workId: string): Promise<boolean> {
    if (!(await this.#claim(workId, 'client'))) return false;
    await this.#queue.remove(workId);
    return true;
  }

  /** Claims a work for the agent. That fails if the client has withdrawn the work, or no longer wants it. */
  async claim(workId: string): Promise<boolean> {
    for (let tries = 0; ; tries++) {
      try {
        return await this.#claim(workId, 'agent');
      } catch (error) {
        if (!isOutOfMemory(error)) throw error;
      }
      await backOff(tries);
    }
  }

  /** Gives the listener the queue's works, at most `slots` at a time. */
  consume(slots: number, listener: WorkListener): void {
    const take = async ({ data }: { data: unknown }): Promise<void> => {
      const work = this.#link.cipher.open<WorkMessage>(this.#purpose, data);
      if (work) await listener.work(work);
      else listener.refused();
    };
    this.#queueWorker = new QueueWorker(this.#agentId, take, {
      ...this.#commonOptions,
      concurrency: slots,
      lockDuration: LEASE_MS,
      lockRenewTime: RENEW_MS,
      stalledInterval: LEASE_MS,
      // Without these two, BullMQ would run a job again once its lock has lapsed.
      maxStalledCount: 0,
      maxStartedAttempts: 1,
      runRetryDelay: FETCH_RETRY_MS,
    });
    this.#queueWorker.on('error', (error) => listener.failed(error));
    this.#queueWorker.on('lockRenewalFailed', (workIds) => listener.locksLost(workIds));
  }

  /**
   * BullMQ keeps a queue's keys for ever. The agent calls this, so that they lapse some time after it dies.
   */
  async renew(): Promise<void> {
    const keys = Object.values(this.#queue.keys);
    await Promise.all([
      this.#link.redis.eval(EXTEND, keys.length, ...keys, SWEPT_TTL_MS, LEASE_MS),
      this.#queue.trimEvents(EVENTS_KEPT),
    ]);
  }

  /** Stops consuming, without waiting for the works that are running. The queue stays in Redis. */
  async close(): Promise<void> {
    await Promise.allSettled([this.#queueWorker?.close(true), this.#queue.close()]);
  }

  get #purpose(): string {
    return `for ${this.#agentId}`;
  }

  /** BullMQ's check of the version needs INFO, which a user may be denied. */
  get #commonOptions(): { connection: Link['redis']; prefix: string; skipVersionCheck: true } {
    return { connection: this.#link.redis, prefix: PREFIX, skipVersionCheck: true };
  }

  /** The first side to claim a work has it. A claim that a broken connection repeats gets the same answer. */
  async #claim(workId: string, side: 'agent' | 'client'): Promise<boolean> {
    const owner = await this.#link.redis.eval(CLAIM, 1, KEYS.wanted(workId), side);
    return owner === side;
  }
}
