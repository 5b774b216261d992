import type { Failure } from '../model/failure.js';
import type { Outcome, Progress } from '../model/ports.js';
import type { Range } from '../model/range.js';
import type { RunnerTraits } from '../model/runner-traits.js';
import type { Rate } from '../model/units.js';
import type { Pace } from '../model/verdict.js';

/** What the plan is told. Jobs and attempts go by number, and an attempt's output goes by the attempt's. */
export type Fact =
  | { kind: 'submitted'; job: number; rules: JobRules }
  | { kind: 'opened'; job: number; shape: JobShape; restored: readonly Committed[] }
  /** With no `offer` the job stays one work. `foreseesObstacle`: its lead will meet what cannot be held. */
  | ({
      kind: 'tried';
      job: number;
      offer?: SplitOffer;
      foreseesObstacle: boolean;
      hasLastingEffect: boolean;
    } & Pick<JobShape, 'mayBeCutLater'>)
  /** With no `shape`, the job's one work has ended first. */
  | { kind: 'reshaped'; job: number; shape?: JobShape }
  /**
   * The job's lead is cut off, or can no longer be dropped: it has been let go, or has files to put in place.
   */
  | { kind: 'leadOver'; job: number; awaitsVerdict: boolean }
  /** There was no descriptor to open the input with. */
  | { kind: 'openDeferred'; job: number; shortage: string }
  /** The pending `open` or `cut` is blocked on a stream's producer, or waits for a trial. */
  | { kind: 'awaitingInput'; job: number }
  /** The job's input stream has ended, so its size is known. */
  | { kind: 'sized'; job: number; size: number }
  /** `records` answers a `recordsMax`. `estimatedSize` replaces the shape's. */
  | { kind: 'cut'; job: number; request: number; at: number; records?: number; estimatedSize?: number }
  /** A worker has taken the attempt's work. */
  | { kind: 'started'; attempt: number; atMs: number; firstRecordEnd: number }
  | { kind: 'trimmed'; attempt: number; end: number }
  | {
      kind: 'ended';
      attempt: number;
      outcome: Outcome;
      outputBytes: number;
      endsMidLine: boolean;
      parts?: readonly Part[];
    }
  /** `succeeded` is set only where the command was given all that the failed attempt had read. */
  | { kind: 'rehearsed'; job: number; hasLastingEffect: boolean; succeeded?: boolean }
  /** `failure` is set unless the cuts have passed. It ends a job that may not fall back to the serial run. */
  | { kind: 'checked'; job: number; failure?: Failure; hasLastingEffect: boolean }
  /** The same for what a held work has shown: by itself, or when its output was joined to the others'. */
  | { kind: 'observed'; job: number; failure?: Failure; hasLastingEffect: boolean }
  | { kind: 'released'; job: number }
  /** `complete` is false where a cancel or a failure kept the last of the output from being written. */
  | { kind: 'finished'; job: number; complete: boolean }
  | { kind: 'outputClosed'; job: number }
  | { kind: 'concluded'; job: number }
  /**
   * The job's input, merge or output failed. A pending `release`, `finish` or `closeOutput` is answered all
   * the same. `destinationFailed` means that the destination itself refused a write, which no cancel causes.
   */
  | { kind: 'ioFailed'; job: number; failure: Failure; destinationFailed: boolean }
  /**
   * The job's merge needs no further output, as after `head`. The job is done without its remaining works.
   */
  | { kind: 'satisfied'; job: number }
  | { kind: 'cancelled'; job: number }
  | { kind: 'idleWorkerDied'; slot: number }
  | { kind: 'resized'; workers: number }
  /** The runner gained or lost slots. Unlike a resize, that disturbs no running work. */
  | { kind: 'capacity'; slots: number }
  | { kind: 'tick'; progress: ReadonlyMap<number, Progress> };

export interface JobRules {
  /** Jobs with the same key share an output, and write to it in the order in which they were submitted. */
  readonly outputKey?: string;
  /** The job is a trial's sample. Others wait for it, so it takes the next free slot. */
  readonly isUrgent?: boolean;
  /** The job runs the last stages of another job's pipeline: see serial-stages.ts. */
  readonly isSerialStage?: boolean;
  readonly unordered: boolean;
  /** The job writes a summary however it ends, so even a cancelled one waits for its turn. */
  readonly summarised: boolean;
  readonly retries: number;
  /** Stands for `retries` after a kill from outside. Any other failure is a sample's answer. */
  readonly retriesAfterKill?: number;
  /** The user has said that works may be repeated, whatever they do: see repeats.ts. */
  readonly asksForRetries?: boolean;
  /** `--split`: the user has vouched that the command treats each record by itself. */
  readonly isSplitAsAsked?: boolean;
  /** The wait before a range's second retry. */
  readonly retryDelayMs?: number;
  /** The user has not chosen that wait. */
  readonly hasDefaultRetryDelay?: boolean;
  /** All jobs with an equal rate share it. */
  readonly rate?: Rate;
  readonly timeoutMs?: number;
  readonly rangeBytes?: number;
  /** `--batch`: how many records each work has. Only the search for a bad record cuts a work smaller. */
  readonly batchRecords?: number;
  /** `--each`: a work is one record, which is set aside if it fails, however many have. */
  readonly isEach?: boolean;
  /** Under --rejects, a record that keeps failing is set aside and the job goes on. */
  readonly allowsRejects: boolean;
}

/** What is known of a job once its input is open. */
export interface JobShape {
  /** Infinity for a stream that has not ended. */
  readonly size: number;
  /** Set for a compressed file that is to be shared out as a plain one would be. */
  readonly estimatedSize?: number;
  /**
   * The job has a journal or a cache, and a command that may be slow: seconds of its work are worth saving.
   */
  readonly savesSlowWork?: boolean;
  /** The size of such a job's first works, where one is known to be safe. Default: one record. */
  readonly firstBytes?: number;
  /** A cut may come earlier or later than was asked, at the start or the end of a work that a cache has. */
  readonly mayReuse?: boolean;
  /** Under a rate, how many records a job has that is not divisible. */
  readonly uncutRecords?: number;
  readonly divisible: boolean;
  /** Set for a job that is not divisible yet, but may become so. It says when that is worth asking. */
  readonly mayBeCutLater?: 'whenSlotsAreIdle' | 'whenResized';
  /** Such a job begins with a lead: see lead.ts. */
  readonly hasLead?: boolean;
  readonly headerEnd: number;
  /** The command must run on the header alone, to learn what to strip from later works. */
  readonly probesHeader: boolean;
  /** Jobs with the same key run the same worker, and share what is measured of its speed. */
  readonly workerKey: string;
  /** How works are sized: see sizing.ts. */
  readonly style: 'filter' | 'sort' | 'persistent' | 'mapping' | 'quick';
  readonly runner: RunnerTraits;
  /** Its function is called for each record, and may depend on a service: see suspects.ts. */
  readonly isModule?: boolean;
  /** A worker may succeed without having read all of its range. */
  readonly allowsUnread: boolean;
  /** Outputs are merged, so they are released in order whatever the rules say. */
  readonly merged: boolean;
  /** The command is the user's, and only watching it can tell whether it is harmless to repeat. */
  readonly mayHaveLastingEffect?: boolean;
  /** Its trial has seen that it is not. */
  readonly hasLastingEffect?: boolean;
  /** Set where the split rests on a trial: see cut-checks.ts. */
  readonly cutChecks?: {
    /** The cuts that have passed in earlier runs. Unset where there is no journal, and so no later run. */
    readonly passedEarlier?: ReadonlySet<number>;
    /** The output is awaited while the input is still being made, as that of a pipe is. */
    readonly mayLagBehind: boolean;
    /** How much of the settled input the check of a later work's failure would like to read. */
    readonly lookBackBytes: number;
  };
  /** Set where the works' files or totals are held, so that any work may send the job to the serial run. */
  readonly holding?: {
    /** That may also show only when the work is released. */
    readonly isJudgedOnRelease: boolean;
  };
  /** The input is small, and the table knows all that the command does. */
  readonly endsAtOnce?: boolean;
  /**
   * Set where the output of a command that exits with a failing status ends the job's. It is `ofRange` where
   * the job's output depends on its cuts, so that no longer run could stand for the failed one.
   */
  readonly lastWord?: 'ofInput' | 'ofRange';
}

/** A trial has found that a job which began as one work may be split. */
export interface SplitOffer {
  /** What its lead has done so far can be its first work. */
  readonly keepsLead: boolean;
  /** Unset where the trial could not run the command. */
  readonly pace?: Pace;
  /** How many times as fast as the lead the machine's cores could let works be. */
  readonly speedUpMax?: number;
}

/**
 * Records of a failed attempt that have succeeded, or with a `failure` have not. An attempt's parts lie side
 * by side from its start, and each gets a `commit` or a `discard` of its own. What follows them has not run.
 */
export interface Part extends Range {
  readonly firstRecordEnd: number;
  readonly outputBytes: number;
  readonly failure?: Failure;
}

/** A range whose output is final. */
export interface Committed extends Range {
  /** The number of the output. It is absent where an earlier run has already written the output. */
  readonly output?: number;
  readonly outputBytes: number;
  /** The --ok-exit status, where the worker gave one. */
  readonly noResult?: number;
  /** The range is one bad record, and its output is the record itself. */
  readonly rejected?: boolean;
  readonly endsMidLine?: boolean;
  /** How long its attempt took. Unset for a work of an earlier run. */
  readonly tookMs?: number;
  /** Set where a program of the command has failed, to the offset that it had read up to. */
  readonly failedBefore?: number;
}
