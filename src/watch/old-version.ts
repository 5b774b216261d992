import { versionAt } from '../input/changes/fingerprint.js';
import { createdNs, isFullySampled, statsAt } from '../input/changes/path-version.js';
import type { CommandSnapshot } from './watched-command.js';

/** The input's version, the command, and the options. */
type OldVersion = [string, Record<string, string>, Record<string, string>];

/**
 * Judges a version that release 0.1.0 put in the journal. That holds no digest of a script and no change
 * time, so those files must be older than the output, which was created when its job began.
 */
export function isCurrentByOldVersion(
  version: string,
  { input, output, command }: { input: string; output: string; command: CommandSnapshot },
): boolean {
  if (!version.startsWith('[')) return false;
  const [inputVersion, identity, options] = JSON.parse(version) as OldVersion;
  const oldSettings = { ...identity, ...options };
  const names = Object.keys({ ...oldSettings, ...command.settings });
  if (names.some((name) => oldSettings[name] !== command.settings[name])) return false;

  const inputStats = statsAt(input);
  const outputStats = statsAt(output);
  if (!inputStats || !outputStats || versionAt(input) !== inputVersion) return false;
  const judgedByTime = isFullySampled(inputStats) ? command.scriptPaths : [input, ...command.scriptPaths];
  return judgedByTime.every((path) => (statsAt(path)?.ctimeNs ?? 0n) <= createdNs(outputStats));
}
