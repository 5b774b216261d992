import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { GangsawError } from '../../model/errors.js';

const SYSTEM_ZONE_FILE = '/etc/localtime';

/** A value of TZ that gives a worker the client's time zone. */
export function clientTimeZone(): string {
  if (process.env.TZ !== undefined) return process.env.TZ;
  if (!existsSync(SYSTEM_ZONE_FILE)) return 'UTC';
  const linkedZone = /\/zoneinfo[^/]*\/(.+)$/.exec(realpathSync(SYSTEM_ZONE_FILE))?.[1];
  const zone = linkedZone ?? new Intl.DateTimeFormat().resolvedOptions().timeZone;
  return zone === 'Etc/UTC' ? 'UTC' : zone;
}

/** Whether this host reads the zone from a file. `UTC`, and a rule such as `JST-9`, need none. */
export function hasZoneFile(zone: string): boolean {
  if (zone === '' || zone === 'UTC') return false;
  return existsSync(resolve(process.env.TZDIR || '/usr/share/zoneinfo', zone.replace(/^:/, '')));
}

/** On an agent that lacks the zone's file, a command would fall back to UTC. */
export function requireZoneFile(zone: string, agentName: string): void {
  if (hasZoneFile(zone)) return;
  throw new GangsawError(
    `agent ${agentName} lacks the time zone ${zone}, so its output could differ; ` +
      'install tzdata there, or run with TZ=UTC',
  );
}
