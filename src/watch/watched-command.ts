import { stampAt } from '../input/changes/stamps.js';
import { commandPartsOf, digestsOf } from '../manager/command/command-files.js';
import { commandSpecOf, type CommandSpec } from '../manager/command/command-spec.js';
import { programsOf, variablesNamedIn } from '../manager/command/surroundings.js';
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
  const parts = await commandPartsOf(options);
  const scripts = parts.files;
  const paths = [...formerPaths, ...scripts.map(({ path }) => path)];
  // Stamps come before digests, so that an edit between the two is noticed.
  const stamps = new Map(paths.map((path) => [path, stampAt(path)]));
  const spec = await commandSpecOf(options);
  const ignoresLocale = spec.worker.shipped?.ignoresLocale;
  const files = digestsOf(scripts);
  const surroundings = { ...variablesNamedIn(parts), ...programsOf(parts) };
  const identity = identityOf({
    inputs: [],
    terms: spec.identity,
    options,
    ignoresLocale,
    files,
    surroundings,
  });
  return { options, spec, identity, stamps };
}

/** Follows edits to the scripts and modules that a command is made of. */
export class WatchedCommand {
  current: CommandSnapshot;
  /** The stamps of the files of data that any output depends on. */
  readonly #readStamps = new Map<string, string | undefined>();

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

  /** Call it before the files are compared with an output's identity, so that no later edit is missed. */
  followReads({ reads = {} }: Identity): void {
    for (const name of Object.keys(reads))
      if (!this.#readStamps.has(name)) this.#readStamps.set(name, stampAt(name));
  }

  /** Whether one of those files has changed since the last call. */
  takeChangeOfReads(): boolean {
    const changed = [...this.#readStamps].filter(([name, stamp]) => stampAt(name) !== stamp);
    for (const [name] of changed) this.#readStamps.set(name, stampAt(name));
    return changed.length > 0;
  }

  async reload(): Promise<void> {
    this.current = await snapshotOf(this.current.options, this.current.stamps.keys());
  }
}
