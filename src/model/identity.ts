import type { FileState } from './file-state.js';

/** In `Identity.reads`, the state of a file that was named, and has turned out to be the command's own. */
export const WRITTEN = 'written';

export interface InputVersion {
  /** For an output file's job: an absolute path, or a name in angle brackets for what is not a file. */
  readonly name: string;
  /** Changes when the input does. Unset for one that can never be known to be the same, such as a pipe. */
  readonly version?: string;
  /** What `stat` said of a file whose version leaves out its change time. */
  readonly state?: FileState;
}

/** All that an output depends on. It is current while its identity has no difference from the stored one. */
export interface Identity {
  readonly inputs: readonly InputVersion[];
  /** The command, and each option that bears on the output. Null where it is not known, so any value fits. */
  readonly recipe: Readonly<Record<string, string | null>>;
  /** The digests of the command's files, by name. */
  readonly files: Readonly<Record<string, string>>;
  /** The digests of the variables that it names, and of its programs. Unset where they were not recorded. */
  readonly surroundings?: Readonly<Record<string, string>>;
  /**
   * The states of the other files that it reads, by name. Only a run finds them all, so the disk judges them.
   */
  readonly reads?: Readonly<Record<string, string>>;
}
