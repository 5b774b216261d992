import { setTimeout as sleep } from 'node:timers/promises';
import { GangsawError } from '../../model/errors.js';
import { inTime } from '../../model/time.js';
import { plural } from '../../model/units.js';
import type { Link } from '../wire/link.js';
import { announceTermination, describeUnverified, readRoster, type Roster } from '../wire/roster.js';
import { CLIENT_TTL_MS, KEYS, PREFIX, SILENCE_MS_MAX, type Termination } from '../wire/wire.js';

const ROSTER_POLL_MS = 100;

/** One step of a termination, which lasts until some kind of member has gone. */
interface Phase {
  readonly state: Termination;
  /** The wait is mentioned once it has lasted this long. */
  readonly noticeAfterMs: number;
  remaining(roster: Roster): number;
  describeWait(remaining: number): string;
}

const PHASES: readonly Phase[] = [
  {
    state: 'draining',
    noticeAfterMs: 500,
    remaining: ({ clients }) => clients.length,
    describeWait: (remaining) => `waiting for ${plural(remaining, 'client')} to finish`,
  },
  {
    state: 'stopping',
    noticeAfterMs: CLIENT_TTL_MS,
    remaining: ({ agents }) => agents.length,
    describeWait: (remaining) => `waiting for ${plural(remaining, 'agent')} to stop`,
  },
];

/**
 * Refuses new jobs, waits for the clients, stops the agents, and deletes every key. If `signal` aborts or
 * this process dies first, the cluster takes jobs again.
 */
export async function terminate(
  link: Link,
  notice: (text: string) => void,
  signal?: AbortSignal,
): Promise<void> {
  const { unverifiedCount, agents } = await readRoster(link);
  if (unverifiedCount > 0 && agents.length === 0)
    throw new GangsawError(`cannot terminate the cluster: ${describeUnverified(unverifiedCount)}`);
  for (const phase of PHASES) await runPhase(link, phase, notice, signal);
  if (unverifiedCount > 0) notice(`${describeUnverified(unverifiedCount)}, and is left as it is`);
  const keysAreInUse = signal?.aborted || unverifiedCount > 0;
  await link.deleteKeys(keysAreInUse ? KEYS.terminating : `${PREFIX}:*`);
}

async function runPhase(
  link: Link,
  phase: Phase,
  notice: (text: string) => void,
  signal?: AbortSignal,
): Promise<void> {
  for (let waitedMs = 0; !signal?.aborted; waitedMs += ROSTER_POLL_MS) {
    const reading = announceTermination(link, phase.state).then(() => readRoster(link));
    const answered = await inTime(SILENCE_MS_MAX, reading);
    if (!answered) throw new GangsawError(`lost the cluster at ${link.serverName}`);
    const remaining = phase.remaining(await reading);
    if (remaining === 0) return;
    if (waitedMs === phase.noticeAfterMs) notice(phase.describeWait(remaining));
    await sleep(ROSTER_POLL_MS);
  }
}
