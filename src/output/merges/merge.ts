import type { Program } from '../../model/worker.js';
import type { Guard } from '../../posix/guard.js';
import type { Spool, SpoolStore, SpoolView } from '../spool.js';

/** Takes the outputs of a job's works in input order, and makes one output of them. */
export interface Merge {
  /**
   * `output` is lent until the call resolves; a merge that needs it for longer takes it with `transfer`.
   * `from` is the offset after its stripped header. `repeatedHeaderOutput` is what the command prints for the
   * header alone, and is empty for the first work, since the header belongs to that one.
   */
  add(output: SpoolView, from: number, repeatedHeaderOutput: Buffer): void | Promise<void>;
  /** Puts the result into the empty spool `into`. */
  finish(into: Spool): void | Promise<void>;
  /** Called last, whether or not `finish` was. */
  close?(): void | Promise<void>;
  /** The header's share of an output is added into its numbers, so it is left for `add` to subtract. */
  readonly subtractsHeaderOutput?: boolean;
  /**
   * The result goes to a later step and not to the destination, so a resumed run must add every work again.
   */
  readonly feedsNextPhase?: boolean;
  /** The lines and words for the job's summary, from a merge that counts them. */
  readonly counts?: Record<string, number>;
}

export interface MergeContext {
  readonly guard: Guard;
  readonly store: SpoolStore;
  readonly env?: Readonly<Record<string, string>>;
  /** Returns a merge command in the form to run: with its script's checks added, and its pipes copied. */
  readonly prepare: (program: Program) => Promise<Program>;
  readonly onStderr: (lines: Buffer) => void;
}
