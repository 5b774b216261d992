import { resolve } from 'node:path';
import { stateOfRead } from '../../input/changes/file-digest.js';
import { lookAt } from '../../input/changes/stamps.js';
import { isInstalled, type Footprint } from '../../model/footprint.js';
import { WRITTEN, type Identity } from '../../model/identity.js';
import { isCache } from '../../posix/confinement/places.js';

type SeenFiles = Pick<Footprint, 'reads' | 'written'>;
type States = NonNullable<Identity['reads']>;

/** A journal has an entry with all of them for each of its jobs. */
const FILES_MAX = 1000;
/** No file is ever found in this state. */
const EDITED_MEANWHILE = 'content edited during the run';

export interface JobReadsOptions {
  readonly named: readonly string[];
  readonly inputs: readonly string[];
  /** The command's scripts, and the job's output. */
  readonly others: readonly string[];
  /** Whether a footprint's stamps are of this host's files. */
  readonly isLocal: boolean;
}

/**
 * The files of data that one job's output depends on: those that its command names, and those that it is seen
 * to read. The system's files and the libraries' are left out.
 */
export class JobReads {
  #onChange: (() => void) | undefined;
  readonly #states = new Map<string, string>();
  /** The stamps of those that have only been named, any of which the command may turn out to write. */
  readonly #named = new Map<string, string | undefined>();
  /** By absolute path: the job's inputs and scripts, and what it writes. */
  readonly #others: Set<string>;
  readonly #inputs: ReadonlySet<string>;
  readonly #isLocal: boolean;
  readonly #noted = new WeakSet<SeenFiles['reads']>();

  constructor({ named, inputs, others, isLocal }: JobReadsOptions) {
    this.#isLocal = isLocal;
    this.#inputs = new Set(inputs.map((name) => resolve(name)));
    this.#others = new Set([...this.#inputs, ...others.map((name) => resolve(name))]);
    for (const name of named.filter((each) => !this.#others.has(resolve(each)))) {
      this.#named.set(name, lookAt(name));
      this.#states.set(name, stateOfRead(name, 'content'));
    }
  }

  get states(): States {
    return Object.fromEntries(this.#states);
  }

  /**
   * Of the files that no footprint has shown. A command may have another program read them, such as a daemon.
   */
  get namedStates(): States {
    return Object.fromEntries([...this.#states].filter(([name]) => this.#named.has(name)));
  }

  isInput(name: string): boolean {
    return this.#inputs.has(resolve(name));
  }

  /**
   * Tells `listener` of the states, now and at each change. An `earlier` run has found out which files count.
   */
  tell(listener: (states: States) => void, earlier: States | undefined): void {
    if (earlier) {
      for (const name of this.#states.keys()) if ((earlier[name] ?? WRITTEN) === WRITTEN) this.#forget(name);
      this.noteRead(
        Object.keys(earlier).filter((name) => !this.#states.has(name) && earlier[name] !== WRITTEN),
      );
    }
    this.#onChange = () => listener(this.states);
    this.#onChange();
  }

  /**
   * Call it at the end of each attempt. A named file that has changed meanwhile is taken for the command's
   * own.
   */
  noteAttempt(footprint: Footprint | undefined): void {
    if (footprint) this.noteFootprint(footprint);
    const changed = [...this.#named].filter(([name, stamp]) => lookAt(name) !== stamp);
    for (const [name] of changed) this.#forget(name);
    if (changed.length > 0) this.#onChange?.();
  }

  noteFootprint(seen: SeenFiles): void {
    // A persistent worker that has used no further file tells of the same ones again.
    if (this.#noted.has(seen.reads)) return;
    this.#noted.add(seen.reads);
    const { reads, written } = this.#isLocal ? seen : asOfNow(seen);
    let hasChanged = false;
    const isRead = new Set(reads.flatMap(({ name, use }) => (use === 'content' ? name : [])));
    for (const name of written) if (!isRead.has(name)) hasChanged = this.#forget(name) || hasChanged;
    const isWritten = new Set(written);
    for (const { name, use, stamp } of reads) {
      if (use === 'presence' || use === 'none' || stamp === undefined || !this.#isData(name, stamp)) continue;
      if (!isWritten.has(name)) this.#named.delete(name);
      if (this.#states.has(name)) continue;
      // A database is opened for writing by a command that may only read it.
      if (isWritten.has(name)) this.#named.set(name, stamp);
      this.#states.set(
        name,
        lookAt(name, use) === stamp
          ? stateOfRead(name, use === 'listing' ? use : 'content')
          : EDITED_MEANWHILE,
      );
      hasChanged = true;
    }
    if (hasChanged) this.#onChange?.();
  }

  /** For files that an earlier run was seen to read. */
  noteRead(names: readonly string[]): void {
    this.noteFootprint(
      asOfNow({
        reads: names.map((name) => ({ name, use: name.endsWith('/') ? 'listing' : 'content' })),
        written: [],
      }),
    );
  }

  #isData(name: string, stamp: string): boolean {
    // The job's own output is among the working directory's files.
    if (stamp === 'directory' || stamp === 'special' || isInstalled(name) || name === './') return false;
    const path = resolve(name);
    return this.#states.size < FILES_MAX && !this.#others.has(path) && !isCache(path);
  }

  /** Returns whether the file has counted so far. */
  #forget(name: string): boolean {
    this.#others.add(resolve(name));
    this.#named.delete(name);
    const hasCounted = (this.#states.get(name) ?? WRITTEN) !== WRITTEN;
    if (hasCounted) this.#states.set(name, WRITTEN);
    return hasCounted;
  }
}

/** For what was seen before this job began. The job's own workers will find the files as they are now. */
export function asOfNow({ reads, written }: SeenFiles): SeenFiles {
  const own = reads.filter(({ name }) => !isInstalled(name));
  return { reads: own.map((read) => ({ ...read, stamp: lookAt(read.name, read.use) })), written };
}
