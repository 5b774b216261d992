import { randomBytes } from 'node:crypto';
import type { ClusterOptions } from '../../model/cluster-options.js';
import { inTime } from '../../model/time.js';
import { Cipher } from './cipher.js';
import { connect, parseClusterUrl, serverNameOf } from './connect.js';
import type { Redis } from './libraries.js';
import { explainRedisError } from './redis-errors.js';

const CLEAN_UP_MS_MAX = 2000;

/**
 * One process's connections to a cluster's Redis, with its id as a member and the cipher for its messages.
 */
export class Link {
  /** No other process ever has this id, not even the same agent after a restart. */
  readonly id = `q${randomBytes(9).toString('hex')}`;
  /** The server's address without the password, for messages. */
  readonly serverName: string;
  readonly cipher: Cipher;
  /** The connection for everything but chunks and files. */
  readonly redis: Redis;
  /** The connection for chunks and files, so that they never hold up a renewal. */
  readonly bulk: Redis;
  readonly #closed: AbortController;

  private constructor(url: URL, cipher: Cipher, redis: Redis, bulk: Redis, closed: AbortController) {
    this.serverName = serverNameOf(url);
    this.cipher = cipher;
    this.redis = redis;
    this.bulk = bulk;
    this.#closed = closed;
  }

  static async connect({ cluster = '', secret }: ClusterOptions): Promise<Link> {
    const url = parseClusterUrl(cluster);
    const cipher = new Cipher(secret);
    const closed = new AbortController();
    const redis = await connect(url, closed.signal);
    try {
      const bulk = await connect(url, closed.signal);
      return new Link(url, cipher, redis, bulk, closed);
    } catch (error) {
      redis.disconnect();
      throw error;
    }
  }

  /** Puts an error from Redis into words. Any other error is returned as it is. */
  explain(error: unknown): unknown {
    return explainRedisError(this.serverName, error);
  }

  /**
   * Makes one write of the commands that `redis` is given before the next tick. A write for each would cost
   * both ends a system call, which is most of what a small command costs.
   */
  gatherCommands(): void {
    const { stream } = this.redis;
    stream.cork();
    process.nextTick(() => stream.uncork());
  }

  async deleteKeys(pattern: string): Promise<void> {
    const pages: AsyncIterable<string[]> = this.redis.scanStream({ match: pattern, count: 1000 });
    for await (const keys of pages) if (keys.length > 0) await this.redis.unlink(keys);
  }

  /**
   * Runs `cleanUp`, and disconnects. A clean-up that fails, or waits for a Redis that is down, is abandoned.
   */
  async close(cleanUp?: () => Promise<void>): Promise<void> {
    if (cleanUp) await inTime(CLEAN_UP_MS_MAX, cleanUp()).catch(() => {});
    this.#closed.abort();
    this.redis.disconnect();
    this.bulk.disconnect();
  }
}
