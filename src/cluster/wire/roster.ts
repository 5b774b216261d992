import { hostname } from 'node:os';
import { plural } from '../../model/units.js';
import type { Link } from './link.js';
import { CLIENT_TTL_MS, KEYS, LEASE_MS, SWEPT_TTL_MS, type Presence, type Termination } from './wire.js';

/** The form of `Link.id`. Anything else in the set of members is ignored, since an id goes into a pattern. */
const MEMBER_ID = /^q[\da-f]+$/;

/** The cluster's members at one moment. */
export interface Roster {
  readonly agents: readonly Presence[];
  readonly clients: readonly Presence[];
  /** How many members have a presence that our secret does not open. */
  readonly unverifiedCount: number;
  readonly termination: Termination | undefined;
}

export function presenceOf(link: Link, role: Presence['role'], details: Partial<Presence> = {}): Presence {
  return { id: link.id, role, name: hostname(), pid: process.pid, slots: 0, ...details };
}

/** Joins the cluster, or renews this member's presence. Gives the presence that Redis had before, if any. */
export async function announce(link: Link, presence: Presence): Promise<Presence | undefined> {
  const { id, redis, cipher } = link;
  const ttlMs = presence.role === 'agent' ? LEASE_MS : CLIENT_TTL_MS;
  const results = await redis
    .multi()
    .set(KEYS.presence(id), cipher.seal(presencePurpose(id), presence), 'PX', ttlMs, 'GET')
    .sadd(KEYS.members, id)
    .pexpire(KEYS.members, SWEPT_TTL_MS)
    .pexpire(KEYS.replies(id), SWEPT_TTL_MS)
    .exec();
  const [, previous] = results?.[0] ?? [];
  return cipher.open<Presence>(presencePurpose(id), previous);
}

/** Takes a member off the roster, and deletes every key that it owns. */
export async function removeMember(link: Link, member: string): Promise<void> {
  await link.deleteKeys(KEYS.ownedBy(member, '*'));
  await link.redis.multi().del(KEYS.presence(member)).srem(KEYS.members, member).exec();
}

/** Reads who is in the cluster now, and removes the members whose presence has lapsed. */
export async function readRoster(link: Link): Promise<Roster> {
  const { redis, cipher } = link;
  const [listed, terminating] = await Promise.all([
    redis.smembers(KEYS.members),
    redis.get(KEYS.terminating),
  ]);
  const ids = listed.filter((id) => MEMBER_ID.test(id));
  const found = await Promise.all(ids.map((id) => readPresence(link, id)));
  const members = found.filter((presence) => typeof presence === 'object');
  return {
    agents: members.filter(({ role }) => role === 'agent'),
    clients: members.filter(({ role }) => role === 'client'),
    unverifiedCount: found.filter((presence) => presence === 'unverified').length,
    termination: cipher.open<{ state: Termination }>('termination', terminating)?.state,
  };
}

/** Tells every member of the termination. It lapses unless it is announced again within a lease. */
export async function announceTermination({ redis, cipher }: Link, state: Termination): Promise<void> {
  await redis.set(KEYS.terminating, cipher.seal('termination', { state }), 'PX', LEASE_MS);
}

export function describeUnverified(count: number): string {
  const have = count === 1 ? 'has' : 'have';
  const members = plural(count, 'member');
  return `${members} of the cluster ${have} another GANGSAW_SECRET, or another version of gangsaw`;
}

async function readPresence(link: Link, member: string): Promise<Presence | 'lapsed' | 'unverified'> {
  const sealed = await link.redis.get(KEYS.presence(member));
  if (sealed !== null) return link.cipher.open<Presence>(presencePurpose(member), sealed) ?? 'unverified';
  await removeMember(link, member);
  return 'lapsed';
}

function presencePurpose(member: string): string {
  return `presence ${member}`;
}
