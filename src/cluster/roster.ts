import { hostname } from 'node:os';
import { plural } from '../model/units.js';
import type { Link } from './link.js';
import { KEYS, LEASE_MS, CLIENT_TTL_MS, type Presence, type Termination } from './wire.js';

/** The keys that BullMQ keeps for an idle queue. */
const QUEUE_KEYS = ['meta', 'id', 'events', 'marker'];

export interface Member extends Presence {
  /** On its queue. */
  readonly running: number;
  readonly waiting: number;
}

export interface Roster {
  readonly agents: readonly Member[];
  readonly clients: readonly Member[];
  /** Members whose presence does not verify. */
  readonly strangers: number;
  readonly termination: Termination | undefined;
}

export function presenceOf(link: Link, role: Presence['role'], own: Partial<Presence> = {}): Presence {
  return { id: link.id, role, name: hostname(), pid: process.pid, slots: 0, ...own };
}

/** Joins the cluster, or renews a place in it. If nobody does, every one of the member's keys lapses. Gives the presence that it replaced. */
export async function announce(link: Link, presence: Presence): Promise<Presence | undefined> {
  const ttlMs = presence.role === 'agent' ? LEASE_MS : CLIENT_TTL_MS;
  const commands = link.redis
    .multi()
    .set(KEYS.presence(link.id), link.signer.seal(`presence ${link.id}`, presence), 'PX', ttlMs, 'GET')
    .sadd(KEYS.members, link.id)
    .pexpire(KEYS.members, 2 * CLIENT_TTL_MS);
  for (const part of QUEUE_KEYS) commands.pexpire(KEYS.queue(link.id, part), 2 * CLIENT_TTL_MS);
  commands.pexpire(KEYS.replies(link.id), 2 * CLIENT_TTL_MS);
  const [[, previous] = []] = (await commands.exec()) ?? [];
  return link.signer.open<Presence>(`presence ${link.id}`, previous);
}

/** Takes a member off the roster, with its queue and whatever was on it. BullMQ itself never sweeps a dead host's queue. */
export async function remove(link: Link, member: string): Promise<void> {
  await link.deleteKeys(KEYS.queue(member, '*'));
  await link.redis.multi().del(KEYS.presence(member)).srem(KEYS.members, member).exec();
}

/** Who is in the cluster now. It removes those whose presence has lapsed. */
export async function readRoster(link: Link): Promise<Roster> {
  const { redis, signer } = link;
  const [listed, terminating] = await Promise.all([
    redis.smembers(KEYS.members),
    redis.get(KEYS.terminating),
  ]);
  // An id goes into a pattern of keys to delete.
  const ids = listed.filter((id) => /^q[\da-f]+$/.test(id));
  const found = await Promise.all(
    ids.map(async (id) => {
      const [sealed, running, waiting] = await Promise.all([
        redis.get(KEYS.presence(id)),
        redis.llen(KEYS.queue(id, 'active')),
        redis.llen(KEYS.queue(id, 'wait')),
      ]);
      if (sealed === null) return remove(link, id);
      const presence = signer.open<Presence>(`presence ${id}`, sealed);
      return presence ? { ...presence, running, waiting } : 'stranger';
    }),
  );
  const members = found.filter((member) => typeof member === 'object');
  link.keepQueues(new Set(members.map(({ id }) => id)));
  return {
    agents: members.filter(({ role }) => role === 'agent'),
    clients: members.filter(({ role }) => role === 'client'),
    strangers: found.filter((member) => member === 'stranger').length,
    termination: signer.open<{ state: Termination }>('termination', terminating)?.state,
  };
}

export function strangersText(count: number): string {
  return `${plural(count, 'member')} of the cluster ${count === 1 ? 'has' : 'have'} another GANGSAW_SECRET, or another version of gangsaw`;
}
