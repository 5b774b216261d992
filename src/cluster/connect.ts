import { GangsawError, reasonOf, usageError } from '../model/errors.js';
import { inTime } from '../model/time.js';
import { Redis, type RedisOptions } from './libraries.js';

const CONNECT_MS = 4000;

/** ioredis prints an error that nobody listens for, and BullMQ stops listening to its own copy before that has closed. */
class QuietRedis extends Redis {
  override duplicate(options?: Partial<RedisOptions>): Redis {
    return super.duplicate(options).on('error', () => {});
  }
}

/** The server's name, with no password, for messages. */
export function nameOf(cluster: string): string {
  const url = URL.parse(cluster);
  if (
    !url?.hostname ||
    !['redis:', 'rediss:'].includes(url.protocol) ||
    !/^\/?\d*$/.test(url.pathname) ||
    /%(?![\da-f]{2})/i.test(cluster)
  ) {
    throw usageError(
      '--cluster must be a URL such as redis://host:6379 or rediss://:password@host/2, with the password percent-encoded',
    );
  }
  return `${url.protocol}//${url.host}`;
}

/** Fails at once if Redis cannot be reached. Once it has been, a lost connection is made again for as long as `isWanted`. */
export async function connect(cluster: string, isWanted: () => boolean): Promise<Redis> {
  let connected = false;
  let cause: unknown;
  const redis = new QuietRedis(cluster, {
    lazyConnect: true,
    maxRetriesPerRequest: null,
    connectTimeout: CONNECT_MS,
    retryStrategy: (tries) => (connected && isWanted() ? Math.min(100 * tries, 1000) : null),
  }).on('error', (error) => (cause ??= error));
  try {
    if (
      !(await inTime(
        CONNECT_MS,
        redis.connect().then(() => redis.ping()),
      ))
    )
      throw new Error('it does not answer');
    // Such as a database that is not there, in place of which it would use database 0.
    if (cause) throw cause;
  } catch (error) {
    if (redis.status !== 'end') redis.disconnect();
    throw new GangsawError(`cannot reach the cluster at ${nameOf(cluster)}: ${reasonOf(cause ?? error)}`);
  }
  connected = true;
  return redis;
}

export function isFull(error: unknown): boolean {
  const { previousErrors = [] } = (error ?? {}) as { previousErrors?: unknown[] };
  return [error, ...previousErrors].some((one) => /\bOOM\b/.test(reasonOf(one)));
}
