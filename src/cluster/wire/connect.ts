import { isIP } from 'node:net';
import { GangsawError, reasonOf, usageError } from '../../model/errors.js';
import { inTime } from '../../model/time.js';
import { Redis, type RedisOptions } from './libraries.js';

const CONNECT_TIMEOUT_MS = 4000;
/** The answer to ioredis's `reconnectOnError` that also sends the refused command again. */
const RECONNECT_AND_RESEND = 2;

/**
 * ioredis prints an error that has no listener. BullMQ duplicates our connection, and removes its listener
 * before the duplicate has closed.
 */
class QuietRedis extends Redis {
  override duplicate(options?: Partial<RedisOptions>): Redis {
    return super.duplicate(options).on('error', () => {});
  }
}

/** Checks the value of `--cluster`. The result has its scheme in lower case. */
export function parseClusterUrl(text: string): URL {
  const url = URL.parse(text);
  const hasBadEscape = /%(?![\da-f]{2})/i.test(text);
  if (
    !url?.hostname ||
    !['redis:', 'rediss:'].includes(url.protocol) ||
    !/^\/?\d*$/.test(url.pathname) ||
    hasBadEscape
  ) {
    throw usageError(
      '--cluster must be a URL such as redis://host:6379 or rediss://:password@host/2, ' +
        'with the password percent-encoded',
    );
  }
  // ioredis lets the query override its options, so `?tls=` would turn TLS off.
  if (url.protocol === 'rediss:') url.searchParams.delete('tls');
  return url;
}

/** The server's address without the password, for messages. */
export function serverNameOf(url: URL): string {
  return `${url.protocol}//${url.host}`;
}

/**
 * Fails at once if Redis cannot be reached. Later, a broken connection is made again until `closed` aborts.
 */
export async function connect(url: URL, closed: AbortSignal): Promise<Redis> {
  let reconnects = false;
  let firstError: unknown;
  let loadingError: unknown;
  const redis = new QuietRedis(url.href, {
    ...tlsOptionsOf(url),
    lazyConnect: true,
    maxRetriesPerRequest: null,
    connectTimeout: CONNECT_TIMEOUT_MS,
    retryStrategy: (tries) => (reconnects && !closed.aborted ? Math.min(100 * tries, 1000) : null),
    // ioredis's own wait for a Redis that is loading its snapshot needs INFO, which a user may be denied.
    enableReadyCheck: false,
    reconnectOnError: (error) => {
      if (!error.message.startsWith('LOADING')) return false;
      loadingError = error;
      reconnects = true;
      return RECONNECT_AND_RESEND;
    },
  });
  redis.on('error', (error) => (firstError ??= error));
  try {
    const pinged = redis.connect().then(() => redis.ping());
    const answered = await inTime(CONNECT_TIMEOUT_MS, pinged);
    if (!answered) throw loadingError ?? new Error('it does not answer');
    // ioredis only emits the error for a database that does not exist, and goes on with database 0.
    if (firstError) throw firstError;
  } catch (error) {
    if (redis.status !== 'end') redis.disconnect();
    const reason = reasonOf(firstError ?? error);
    throw new GangsawError(`cannot reach the cluster at ${serverNameOf(url)}: ${reason}`);
  }
  reconnects = true;
  return redis;
}

/** Node sends the host's name (SNI) only when it is given one, and an address is not allowed there. */
function tlsOptionsOf(url: URL): Pick<RedisOptions, 'tls'> {
  if (url.protocol !== 'rediss:') return {};
  const host = url.hostname.replace(/^\[|\]$/g, '');
  return { tls: isIP(host) ? {} : { servername: host } };
}
