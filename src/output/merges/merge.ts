import type { Program } from '../../model/worker.js';
import type { Guard } from '../../posix/guard.js';
import type { Spool, SpoolStore } from '../spool.js';

/** Takes a job's outputs in file order, and makes one of them. */
export interface Merge {
  /** `from` is where the output begins, past its header. The spool is freed afterwards unless it is retained. */
  add(output: Spool, from: number, isFirstWork: boolean): void | Promise<void>;
  /** Where this is given, a merge deals with the header's own output itself, and nothing is stripped. */
  learnHeader?(printed: Buffer): void;
  /** Puts the result into `into`. */
  finish(into: Spool): void | Promise<void>;
  /** Comes last, whether or not it finished. */
  close?(): void | Promise<void>;
  /** Its result lies in memory and not in the output, so a resumed run must give it every work again. */
  readonly isProvisional?: boolean;
  /** For the job's summary. */
  readonly counts?: Record<string, number>;
}

export interface MergeContext {
  readonly guard: Guard;
  readonly store: SpoolStore;
  readonly env?: Readonly<Record<string, string>>;
  /** Gives a merge command as it is to be run. */
  readonly prepare: (program: Program) => Promise<Program>;
  readonly onStderr: (lines: Buffer) => void;
}
