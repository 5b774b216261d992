import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { statsAt, versionAt } from '../input/changes/fingerprint.js';
import { pathVersionAt } from '../input/changes/path-version.js';
import type { Identity } from '../model/identity.js';
import type { DoneList } from '../output/done-list.js';
import type { Directories } from '../watch/directories.js';
import type { FileEntry } from '../watch/outputs.js';
import type { CommandSnapshot } from '../watch/watched-command.js';
import { areUnchangedSince, createdNs, isLeftUnpacked } from './old-outputs.js';

/** Gives the command's identity to each output that this command has made. Its locale is taken on trust. */
export function upgradeWatch(
  journal: DoneList<FileEntry>,
  directories: Directories,
  command: CommandSnapshot,
): void {
  const { 'the locale': _locale, ...settings } = command.identity.recipe;
  const scripts = [...command.stamps.keys()];
  const suffix = `, command ${digestOf(settings, command.identity.files)}`;

  // Release 0.1.0 kept no script's digest and no change time, so those files must be older than the output.
  const versionByTimes = (name: string, stored: string): string | undefined => {
    const [sampled, words, options] = JSON.parse(stored) as [string, object, object];
    const input = directories.inputPath(name);
    const output = statsAt(directories.outputFor(name));
    if (!output || versionAt(input) !== sampled || !isDeepStrictEqual({ ...words, ...options }, settings))
      return undefined;
    const version = pathVersionAt(input);
    const judgedByTime = version === sampled ? scripts : [input, ...scripts];
    return areUnchangedSince(judgedByTime, createdNs(output)) ? version : undefined;
  };
  const versionByDigest = (stored: string): string | undefined =>
    stored.endsWith(suffix) ? stored.slice(0, -suffix.length) : undefined;

  for (const { name, file, outdated } of journal.values()) {
    if (outdated === undefined) continue;
    const version = outdated.startsWith('[') ? versionByTimes(name, outdated) : versionByDigest(outdated);
    const isCurrent = version !== undefined && !isLeftUnpacked(directories.outputFor(name));
    const identity = isCurrent ? { ...command.identity, inputs: [{ name, version }] } : undefined;
    journal.add({ name, file, identity });
  }
}

/** Release 0.2.0's digest of a command. */
function digestOf(...records: Identity['recipe'][]): string {
  const sorted = records.map((record) =>
    Object.entries(record).sort(([one], [other]) => (one < other ? -1 : 1)),
  );
  return createHash('sha256').update(JSON.stringify(sorted)).digest().toString('hex', 0, 16);
}
