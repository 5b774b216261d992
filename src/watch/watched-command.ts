import { stampAt } from '../input/changes/stamps.js';
import { commandFilesOf, digestsOf } from '../manager/command/command-files.js';
import { commandSpecOf, type CommandSpec } from '../manager/command/command-spec.js';
import type { JobOptions } from '../manager/options.js';
import { identityOf } from '../manager/setup/job-identity.js';
import type { Identity } from '../model/identity.js';

/** The command, with its scripts as they were at one moment. */
export interface CommandSnapshot {
  readonly options: JobOptions;
  readonly spec: CommandSpec;
  /** That of an output made by this command, less its input. */
  readonly identity: Identity;
  /** The stamp of every file that has ever been part of the command. */
  readonly stamps: ReadonlyMap<string, string | undefined>;
}

export async function snapshotOf(
  options: JobOptions,
  formerPaths: Iterable<string> = [],
): Promise<CommandSnapshot> {
  const scripts = await commandFilesOf(options);
  const paths = [...formerPaths, ...scripts.map(({ path }) => path)];
  // Stamps come before digests, so that an edit between the two is noticed.
  const stamps = new Map(paths.map((path) => [path, stampAt(path)]));
  const spec = await commandSpecOf(options);
  const ignoresLocale = spec.worker.shipped?.ignoresLocale;
  const files = digestsOf(scripts);
  const identity = identityOf({ inputs: [], terms: spec.identity, options, ignoresLocale, files });
  return { options, spec, identity, stamps };
}

/** Follows edits to the scripts and modules that a command is made of. */
export class WatchedCommand {
  current: CommandSnapshot;

  constructor(first: CommandSnapshot) {
    this.current = first;
  }

  /**
   * Whether a script was written since `current` was taken.
   * A missing one does not count: an editor may be replacing it.
   */
  get isEdited(): boolean {
    for (const [path, stamp] of this.current.stamps) {
      const now = stampAt(path);
      if (now !== undefined && now !== stamp) return true;
    }
    return false;
  }

  async reload(): Promise<void> {
    this.current = await snapshotOf(this.current.options, this.current.stamps.keys());
  }
}
