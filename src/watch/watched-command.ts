import { createHash } from 'node:crypto';
import { statsAt } from '../input/changes/path-version.js';
import { commandFilesOf, digestsOf } from '../manager/command/command-files.js';
import { commandSpecOf, type CommandSpec } from '../manager/command/command-spec.js';
import type { JobOptions } from '../manager/options.js';
import { outputAffectingOptions } from '../manager/setup/output-options.js';

/** The command, with its scripts as they were at one moment. */
export interface CommandSnapshot {
  readonly options: JobOptions;
  readonly spec: CommandSpec;
  /** The command's words, and each option that bears on the output. */
  readonly settings: Readonly<Record<string, string>>;
  readonly scriptPaths: readonly string[];
  /** Changes with the settings, and with any script's content. */
  readonly digest: string;
}

/** Follows edits to the scripts and modules that a command is made of. */
export class WatchedCommand {
  #current: CommandSnapshot;
  /** The stamp, when `current` was taken, of every file that has ever been part of the command. */
  #stamps: Map<string, string | undefined>;

  private constructor(snapshot: CommandSnapshot, stamps: Map<string, string | undefined>) {
    this.#current = snapshot;
    this.#stamps = stamps;
  }

  static async load(options: JobOptions, formerPaths: Iterable<string> = []): Promise<WatchedCommand> {
    const scripts = await commandFilesOf(options);
    const scriptPaths = scripts.map(({ path }) => path);
    // Stamps come before digests, so that an edit between the two is noticed.
    const stamps = new Map([...formerPaths, ...scriptPaths].map((path) => [path, stampAt(path)]));
    const spec = await commandSpecOf(options);
    const settings = { ...spec.identity, ...outputAffectingOptions(options, false) };
    const hash = createHash('sha256').update(JSON.stringify([sorted(settings), sorted(digestsOf(scripts))]));
    const digest = hash.digest().toString('hex', 0, 16);
    return new WatchedCommand({ options, spec, settings, scriptPaths, digest }, stamps);
  }

  get current(): CommandSnapshot {
    return this.#current;
  }

  /**
   * Whether a script was written since `current` was taken.
   * A missing one does not count: an editor may be replacing it.
   */
  get isEdited(): boolean {
    for (const [path, stamp] of this.#stamps) {
      const now = stampAt(path);
      if (now !== undefined && now !== stamp) return true;
    }
    return false;
  }

  async reload(): Promise<void> {
    const loaded = await WatchedCommand.load(this.#current.options, this.#stamps.keys());
    this.#current = loaded.#current;
    this.#stamps = loaded.#stamps;
  }
}

function stampAt(path: string): string | undefined {
  const stats = statsAt(path);
  return stats && [stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join(' ');
}

function sorted(record: Readonly<Record<string, string>>): [string, string][] {
  return Object.entries(record).sort(([one], [other]) => (one < other ? -1 : 1));
}
