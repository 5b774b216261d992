import { GangsawError, reasonOf } from '../../model/errors.js';
import type { Redis } from './libraries.js';
import type { Link } from './link.js';
import { isPermissionDenied, permissionError } from './redis-errors.js';
import { KEYS } from './wire.js';

/** The oldest Redis that ioredis 6 supports. */
const OLDEST = { major: 6, minor: 2 };
const OLDEST_VERSION = `${OLDEST.major}.${OLDEST.minor}`;

/**
 * A well-formed call of each command that we, or BullMQ's scripts for us, run. KEY stands for a key of ours.
 */
export const REQUIRED_CALLS = [
  'BZPOPMIN KEY 1',
  'DEL KEY',
  'EVAL return 0',
  'EVALSHA 0 0',
  'EXISTS KEY',
  'GET KEY',
  'HDEL KEY 0',
  'HEXISTS KEY 0',
  'HGET KEY 0',
  'HGETALL KEY',
  'HINCRBY KEY 0 0',
  'HKEYS KEY',
  'HLEN KEY',
  'HMGET KEY 0',
  'HMSET KEY 0 0',
  'HSET KEY 0 0',
  'INCR KEY',
  'LINDEX KEY 0',
  'LLEN KEY',
  'LPOP KEY',
  'LPUSH KEY 0',
  'LRANGE KEY 0 0',
  'LREM KEY 0 0',
  'PEXPIRE KEY 1',
  'PTTL KEY',
  'RPOPLPUSH KEY KEY',
  'RPUSH KEY 0',
  'SADD KEY 0',
  'SCAN 0',
  'SCARD KEY',
  'SET KEY 0',
  'SMEMBERS KEY',
  'SREM KEY 0',
  'UNLINK KEY',
  'XADD KEY * 0 0',
  'XDEL KEY 0',
  'XLEN KEY',
  'XREAD STREAMS KEY 0',
  'XTRIM KEY MAXLEN 0',
  'ZADD KEY 0 0',
  'ZCARD KEY',
  'ZPOPMIN KEY',
  'ZRANGE KEY 0 0',
  'ZRANGEBYSCORE KEY 0 0',
  'ZSCORE KEY 0',
];

/** Refuses a Redis on which works would be lost or never taken. Nothing else may use the link meanwhile. */
export async function checkServer(link: Link): Promise<void> {
  const info = await readInfo(link.redis);
  const version = /^redis_version:(\S+)/m.exec(info)?.[1] ?? (await readHelloVersion(link.redis));
  if (isTooOld(version)) {
    throw new GangsawError(
      `Redis at ${link.serverName} is version ${version}, and a cluster needs ${OLDEST_VERSION} or later`,
    );
  }
  // Evicted keys would look like dead agents and altered works.
  const policy = /^maxmemory_policy:(\S+)/m.exec(info)?.[1] ?? 'noeviction';
  if (policy !== 'noeviction') {
    throw new GangsawError(
      `Redis at ${link.serverName} is set to evict keys (${policy}), which would lose works; ` +
        'set its maxmemory-policy to noeviction',
    );
  }
  await checkPermissions(link);
}

function isTooOld(version: string): boolean {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  return major < OLDEST.major || (major === OLDEST.major && minor < OLDEST.minor);
}

/** Empty where the server refuses INFO, as it does for a user without `@dangerous`. */
function readInfo(redis: Redis): Promise<string> {
  return redis.info().catch(() => '');
}

/** Every user may run HELLO. A proxy that does not know the command is taken to be new enough. */
async function readHelloVersion(redis: Redis): Promise<string> {
  const answer = await redis.call('HELLO', redis.options.protocol ?? 2).catch(() => []);
  const fields = answer as unknown[];
  const versionAt = fields.indexOf('version');
  return versionAt < 0 ? OLDEST_VERSION : String(fields[versionAt + 1]);
}

/**
 * Redis checks a command's permissions when it queues it in a transaction. Discarding that runs none of them.
 */
async function checkPermissions({ redis, id, serverName }: Link): Promise<void> {
  const key = KEYS.ownedBy(id, 'permission-check');
  const calls = REQUIRED_CALLS.map((call) => call.replace(/\bKEY\b/g, key));
  await redis.call('MULTI');
  const denials = await Promise.all([...calls, 'DISCARD'].map((call) => denialOf(redis, call)));
  const distinct = new Set(denials.filter((denial) => denial !== undefined));
  if (distinct.size > 0) throw permissionError(serverName, `it may not use ${[...distinct].join(', ')}`);
}

/** What the user may not use in this call, if anything: the command, or our keys. */
async function denialOf(redis: Redis, call: string): Promise<string | undefined> {
  const [command = '', ...args] = call.split(' ');
  try {
    await redis.call(command, args);
    return undefined;
  } catch (error) {
    if (!isPermissionDenied(error)) return undefined;
    return /to access/.test(reasonOf(error)) ? 'the keys gangsaw:*' : command;
  }
}
