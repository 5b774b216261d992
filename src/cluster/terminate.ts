import { setTimeout as sleep } from 'node:timers/promises';
import { GangsawError } from '../model/errors.js';
import { inTime } from '../model/time.js';
import { plural } from '../model/units.js';
import type { Link } from './link.js';
import { readRoster, strangersText, type Roster } from './roster.js';
import { CLIENT_TTL_MS, KEYS, LEASE_MS, PREFIX, SILENCE_MS_MAX, type Termination } from './wire.js';

const LOOK_MS = 100;

/** Refuses new jobs, waits for the clients, stops the agents, and deletes every key. If it is interrupted, the refusal lapses. */
export async function terminate(
  link: Link,
  tell: (text: string) => void,
  signal?: AbortSignal,
): Promise<void> {
  const { strangers, agents: ours } = await readRoster(link);
  if (strangers > 0 && ours.length === 0)
    throw new GangsawError(`cannot terminate the cluster: ${strangersText(strangers)}`);
  const hold = async (
    state: Termination,
    isOver: (roster: Roster) => boolean,
    waitingFor: (roster: Roster) => string,
  ): Promise<void> => {
    for (let looks = 0; ; looks++) {
      const look = link.redis
        .set(KEYS.terminating, link.signer.seal('termination', { state }), 'PX', LEASE_MS)
        .then(() => readRoster(link));
      if (!(await inTime(SILENCE_MS_MAX, look))) throw new GangsawError(`lost the cluster at ${link.name}`);
      if (signal?.aborted || isOver(await look)) return;
      if (looks === (state === 'draining' ? 5 : CLIENT_TTL_MS / LOOK_MS))
        tell(`waiting for ${waitingFor(await look)}`);
      await sleep(LOOK_MS);
    }
  };
  await hold(
    'draining',
    ({ clients }) => clients.length === 0,
    ({ clients }) => `${plural(clients.length, 'client')} to finish`,
  );
  if (!signal?.aborted)
    await hold(
      'stopping',
      ({ agents }) => agents.length === 0,
      ({ agents }) => `${plural(agents.length, 'agent')} to stop`,
    );
  if (strangers > 0) tell(`${strangersText(strangers)}, and is left as it is`);
  await link.deleteKeys(signal?.aborted || strangers > 0 ? KEYS.terminating : `${PREFIX}:*`);
}
