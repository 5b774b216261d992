import type { JobStatus, Next } from '../model/events.js';
import type { Failure } from '../model/failure.js';
import type { Range } from '../model/range.js';
import type { Committed } from './facts.js';

/** What the plan wants done, in order. */
export type Effect =
  /**
   * Opens the job's input. Answered by `opened`, `openDeferred` or `ioFailed`. After a check that has failed,
   * it comes once more, and the job is then to be one work.
   */
  | {
      kind: 'open';
      job: number;
      /** No slot is likely to be free for a second work of it. */
      mayRunUncut: boolean;
      /** It is the only job so far, and has a slot for a trial besides one for a lead. */
      mayLead: boolean;
    }
  /** Finds out whether a job that began as one work may be cut. Answered by `tried` or `ioFailed`. */
  | { kind: 'try'; job: number; isForLead: boolean }
  /** Takes the split that was offered. Answered by `reshaped` or `ioFailed`. */
  | { kind: 'reshape'; job: number }
  /**
   * Finds the first record boundary at or past `target`. Answered by `cut`. Unless `exact` is set, a slow
   * stream may answer with an earlier boundary.
   */
  | {
      kind: 'cut';
      job: number;
      request: number;
      from: number;
      target: number;
      /** The end of the work that is being cut. */
      limit: number;
      exact: boolean;
      /** Where this is set, the cut comes after so many records, wherever `target` is. */
      records?: number;
      /** Where this is set, the cut comes no later than after so many records. */
      recordsMax?: number;
    }
  /** Answered by `started` and `ended`. `number` counts the attempts at this range, from 1. */
  | {
      kind: 'start';
      job: number;
      attempt: number;
      number: number;
      slot: number;
      range: Range;
      /** The command runs on the header alone. */
      probe: boolean;
      isLead: boolean;
    }
  /** Shortens a range to `keepShare` of its unread part. Answered by `trimmed`, unless `ended` is first. */
  | { kind: 'trim'; job: number; attempt: number; keepShare: number }
  /** Answered by `ended`. */
  | { kind: 'stop'; job: number; attempt: number; how: 'ask' | 'force' }
  /** Takes a work back. Answered by `ended`, if no worker has taken the work yet. */
  | { kind: 'withdraw'; job: number; attempt: number }
  /** Runs the command again on a failed attempt's range, confined. Answered by `rehearsed`. */
  | { kind: 'rehearse'; job: number; attempt: number; after: RehearsalCause; tookMs: number }
  | { kind: 'commit'; job: number; attempt: number; work: Committed }
  /** Drops the output of committed works, for that of a last run whose `commit` follows. */
  | { kind: 'supersede'; job: number; works: readonly Committed[] }
  /** The range and all before it are committed, so no attempt will read it again. */
  | { kind: 'settle'; job: number; range: Range }
  /** Nor will a check read anything before `end`. */
  | { kind: 'dropInput'; job: number; end: number }
  /** Answered by `checked`. */
  | ({ kind: 'check'; job: number } & CheckRequest)
  /** The attempt's output is what the command prints for the header alone. */
  | { kind: 'learnHeader'; job: number; attempt: number }
  /** Drops the attempt's output. Where `next` is `reject`, a `commit` of the record itself follows. */
  | {
      kind: 'discard';
      job: number;
      attempt: number;
      range: Range;
      failure?: Failure;
      next: Next;
      /** How often the range has failed. It is set only where this failure is held against the range. */
      failures?: number;
      /** How long the range waits for its retry. */
      delayMs?: number;
      /** The output is kept aside as the job's last word, in place of any earlier one. */
      isLastWord?: boolean;
      /** The range has failed for good, and its retry is the last run. */
      runsToEnd?: boolean;
    }
  | { kind: 'resplit'; job: number; range: Range }
  /** The machine has begun to run out of processes or descriptors, so fewer workers run. */
  | { kind: 'throttled'; job: number; shortage: string }
  /** Workers have been killed as they are when memory runs out, so only so many run for now. */
  | { kind: 'shortOfMemory'; job: number; workers: number }
  | { kind: 'stalled'; job: number; attempt: number; range: Range; forMs: number }
  | ({ kind: 'fail'; job: number; failure: Failure } & FailureDetail)
  | { kind: 'closeInput'; job: number }
  /** Writes the output of these works. Answered by `released`. */
  | { kind: 'release'; job: number; works: readonly Committed[] }
  /**
   * Writes the merge's result and the summary, once every work is released. For a failed job it writes the
   * last word, which is of the range `lastWord`. Answered by `finished`.
   */
  | { kind: 'finish'; job: number; tally: Tally; lastWord?: Range }
  /** Closes the job's output, marked as incomplete unless the job is done. Answered by `outputClosed`. */
  | { kind: 'closeOutput'; job: number; tally: Tally }
  /** Announces the job's end. Only this tally's status is final. Answered by `concluded`. */
  | { kind: 'conclude'; job: number; tally: Tally }
  | { kind: 'respawn'; slot: number }
  | { kind: 'retire'; slot: number };

export type EffectOf<Kind extends Effect['kind']> = Extract<Effect, { kind: Kind }>;
export type JobEffect = Extract<Effect, { job: number }>;

export interface CheckRequest {
  readonly cuts: readonly Cut[];
  /** The input can be read from here on. */
  readonly keptFrom: number;
  /** What the records at the cuts may take, at the works' `bytesPerMs`. What they leave is saved up. */
  readonly budgetMs: number;
  /** Set where they should take less, unless the nearest ones need more. */
  readonly aimMs?: number;
  readonly bytesPerMs?: number;
}

/** Two works side by side. One has no output if an earlier run has written it, or it is the job's fault. */
export interface Cut {
  readonly left: Committed;
  readonly right: Range & Partial<Committed>;
}

/** An `interruption` is any failure but an exit: a kill, a time-out or a lost agent. */
export type RehearsalCause = 'exit' | 'interruption';

export interface FailureDetail {
  range?: Range;
  attempts?: number;
  /** Set where the fault is not with the range: the command fails on the header alone, or on every record. */
  why?: 'header' | 'everything';
  /** The range had retries left, but its command has a lasting effect. */
  isKeptFromRetry?: boolean;
  /** The command exited at the range's end, and no last run has shown whether the serial run goes on. */
  mayHaveReadOn?: boolean;
  /** Where works past the range had begun, for a command with a lasting effect. */
  alsoRan?: Range;
}

export interface Tally {
  readonly status: JobStatus;
  readonly bytes: number;
  readonly works: number;
  readonly retries: number;
  readonly rejected: number;
  /** The --ok-exit status, where no work had a result. */
  readonly noResult?: number;
}
