import { randomBytes } from 'node:crypto';
import type { ClusterOptions } from '../model/cluster-options.js';
import { inTime } from '../model/time.js';
import { connect, parseClusterUrl, serverNameOf } from './connect.js';
import { Queue, Worker, type Redis, type WorkerOptions } from './libraries.js';
import { explainRedisError } from './redis-errors.js';
import { Signer } from './signer.js';
import { LEASE_MS, PREFIX, RENEW_MS } from './wire.js';

const FAREWELL_MS = 2000;

/** One process's connections to a cluster's Redis, with the secret that its messages are signed with. */
export class Link {
  /** Never used again, even by the same host after a restart. */
  readonly id = `q${randomBytes(9).toString('hex')}`;
  /** The server, with no password, for messages. */
  readonly name: string;
  readonly signer: Signer;
  readonly redis: Redis;
  /** For range bytes and outputs, so that they never hold up a renewal. */
  readonly bulk: Redis;
  readonly #queues = new Map<string, Queue>();
  readonly #closed: AbortController;
  #worker: Worker | undefined;

  private constructor(name: string, signer: Signer, redis: Redis, bulk: Redis, closed: AbortController) {
    this.name = name;
    this.signer = signer;
    this.redis = redis;
    this.bulk = bulk;
    this.#closed = closed;
  }

  static async connect({ cluster = '', secret }: ClusterOptions): Promise<Link> {
    const url = parseClusterUrl(cluster);
    const signer = new Signer(secret);
    const closed = new AbortController();
    const redis = await connect(url, closed.signal);
    try {
      const bulk = await connect(url, closed.signal);
      return new Link(serverNameOf(url), signer, redis, bulk, closed);
    } catch (error) {
      redis.disconnect();
      throw error;
    }
  }

  /** Puts an error from Redis into words. Any other is left as it is. */
  explain(error: unknown): unknown {
    return explainRedisError(this.name, error);
  }

  /** Puts a message, signed for that member alone, on a member's queue. BullMQ is told never to try it twice. */
  async send(member: string, message: object, jobId?: string): Promise<void> {
    let queue = this.#queues.get(member);
    if (!queue) {
      queue = new Queue(member, {
        connection: this.redis,
        prefix: PREFIX,
        skipVersionCheck: true,
        streams: { events: { maxLen: 10 } },
      }).on('error', () => {});
      this.#queues.set(member, queue);
    }
    await queue.add('message', this.signer.seal(`for ${member}`, message), {
      jobId,
      attempts: 1,
      removeOnComplete: true,
      removeOnFail: true,
    });
  }

  /** Takes the messages on this member's queue, so many at a time. One that does not verify comes as undefined. */
  receive<Message>(
    concurrency: number,
    handle: (message: Message | undefined) => Promise<void> | void,
  ): Worker {
    const options: WorkerOptions = {
      connection: this.redis,
      prefix: PREFIX,
      skipVersionCheck: true,
      concurrency,
      lockDuration: LEASE_MS,
      lockRenewTime: RENEW_MS,
      stalledInterval: LEASE_MS,
      maxStalledCount: 0,
      maxStartedAttempts: 1,
      runRetryDelay: 500,
    };
    // A lost connection shows in the renewals, which is where it is dealt with.
    return (this.#worker = new Worker(
      this.id,
      async ({ data }) => handle(this.signer.open(`for ${this.id}`, data)),
      options,
    ).on('error', () => {}));
  }

  async stopReceiving(): Promise<void> {
    await this.#worker?.close(true);
  }

  /** Drops the queues of members that have gone. */
  keepQueues(members: ReadonlySet<string>): void {
    for (const [member, queue] of this.#queues)
      if (!members.has(member) && this.#queues.delete(member)) queue.close().catch(() => {});
  }

  async deleteKeys(pattern: string): Promise<void> {
    for await (const keys of this.redis.scanStream({ match: pattern, count: 1000 }) as AsyncIterable<
      string[]
    >)
      if (keys.length > 0) await this.redis.unlink(keys);
  }

  /** `farewell` may use Redis one last time. A Redis that is down is not waited for. */
  async close(farewell?: () => Promise<void>): Promise<void> {
    await inTime(
      FAREWELL_MS,
      (async (): Promise<void> => {
        await this.stopReceiving();
        await farewell?.();
      })().catch(() => {}),
    );
    this.#closed.abort();
    this.keepQueues(new Set());
    this.redis.disconnect();
    this.bulk.disconnect();
  }
}
