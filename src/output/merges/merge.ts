import type { Producer } from '../../input/sources/producer.js';
import type { FilterWorker, Program } from '../../model/worker.js';
import type { Guard } from '../../posix/processes/guard.js';
import type { Spool, SpoolLimit, SpoolStore, SpoolView } from '../spool.js';

/** Takes the outputs of a job's works in input order, and makes one output of them. */
export interface Merge {
  /**
   * `output` is lent until the call resolves; a merge that needs it for longer takes it with `transfer`.
   * `from` is the offset after its stripped header. `repeatedHeaderOutput` is what the command prints for the
   * header alone, and is empty for the first work, since the header belongs to that one.
   */
  add(output: SpoolView, from: number, repeatedHeaderOutput: Buffer): void | Promise<void>;
  /** Moves the part of the result that is already final into the empty spool `into`. */
  takeReady?(into: Spool): void;
  /** Puts the result into the empty spool `into`. */
  finish(into: Spool): void | Promise<void>;
  /** Called last, whether or not `finish` was. */
  close?(): void | Promise<void>;
  /** The most that one work may print. */
  readonly outputLimit?: SpoolLimit;
  /** The header's share of an output is added into its numbers, so it is left for `add` to subtract. */
  readonly subtractsHeaderOutput?: boolean;
  /**
   * The result goes to a later step and not to the destination, so a resumed run must add every work again.
   */
  readonly feedsNextPhase?: boolean;
  /** After `finish`: the status for "no result", where the merge's own command gave one. */
  readonly noResult?: number;
  /** After `finish`: why the merge's own command failed. The result is then what that had printed. */
  readonly failure?: Error;
  /** The lines and words for the job's summary, from a merge that counts them. */
  readonly counts?: Record<string, number>;
}

export interface MergeContext {
  readonly guard: Guard;
  readonly store: SpoolStore;
  /** `--retries`, for the user's own merge command. */
  readonly retries?: number;
  /** Returns a merge command in the form to run: with its script's checks added, and its pipes copied. */
  readonly prepare: (program: Program) => Promise<Program>;
  readonly onStderr: (lines: Buffer) => void;
  /** Says that the merge needs no further output, so that the job's remaining works are stopped. */
  readonly stopWorks: () => void;
  /** Runs stages once on all of `input`, as supervised attempts, and puts what they print into `output`. */
  readonly runSerially: (stages: SerialStages, input: Producer, output: Spool) => SerialRun;
}

/** The last stages of a pipeline, which need the whole of the works' output. */
export interface SerialStages {
  readonly worker: FilterWorker;
  /** The stages as the user typed them, for messages. */
  readonly text: string;
  /** The whole pipeline could be run again in their place, so their input need not be kept for a retry. */
  readonly mayRetryWhole?: boolean;
}

export interface SerialRun {
  /** It never rejects. Stages that were cancelled have a failure too. */
  readonly ended: Promise<{ readonly failure?: Error; readonly noResult?: number }>;
  cancel(): void;
}
