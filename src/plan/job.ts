import type { Failure } from '../model/failure.js';
import type { Progress } from '../model/ports.js';
import type { Range } from '../model/range.js';
import type { Cut, FailureDetail, RehearsalCause, Tally } from './effects.js';
import type { Committed, JobRules, JobShape, SplitOffer } from './facts.js';
import { mayBeCut, type Work } from './work.js';

/**
 * A job goes from queued through opening and open to ending. One that fails or is cancelled before its input
 * is open is aborted in place of open. One that falls back goes from open to opening once more. Each state is
 * a new object, which replaces the last in `State.jobs`.
 */
export type Job = QueuedJob | OpeningJob | OpenJob | AbortedJob | EndingJob;

export type HaltStatus = 'failed' | 'cancelled';

/** A job's place in the list of jobs that share its output. */
export interface Turn {
  readonly job: number;
  previous?: Turn;
  next?: Turn;
}

interface JobBase {
  readonly key: number;
  readonly rules: JobRules;
  readonly turn: Turn;
}

/** An `open` or `cut` effect that has not been answered. */
interface InputRequest {
  /** The answer is blocked on a stream's producer. */
  awaitingInput: boolean;
}

interface CutRequest extends InputRequest {
  readonly id: number;
  readonly work: Work;
  /** `size` makes the part before the cut ready to start. `sample` makes the part after it a sample. */
  readonly purpose: 'size' | 'sample';
}

export interface QueuedJob extends JobBase {
  readonly phase: 'queued';
}

export interface OpeningJob extends JobBase {
  readonly phase: 'opening';
  /** Unset after an `open` that was deferred, until it is tried again. */
  request?: InputRequest;
}

export interface OpenJob extends JobBase {
  /** A `draining` job has no work left and its input is closed, but it may have output to release. */
  phase: 'working' | 'draining';
  shape: JobShape;
  lateCut?: LateCut;
  /** Set while the job's one work is a lead, or waits for the verdict that its lead has not lived to see. */
  lead?: 'runs' | 'awaitsVerdict';
  /** Infinity until a stream has ended. */
  size: number;
  /** Set once the job needs no more works. `lastWord` is the failed range whose output is still to come. */
  halted?: { readonly status: HaltStatus | 'done'; readonly lastWord?: Range };
  /**
   * Set for a job that is halted only to be opened again. It is the failure of the check that asks for that.
   */
  fallBack?: Failure;
  fault?: Fault;
  /** A trial or a rehearsal has seen the command do what a second run would do again. */
  hasLastingEffect: boolean;
  /** The failed attempts that wait for a rehearsal's answer. */
  suspended: FailedAttempt[];
  /** Set while a `rehearse` has not been answered. */
  rehearsing?: RehearsalCause;
  readonly rehearsed: Set<RehearsalCause>;
  /** Whether the command has succeeded on a range on which it had failed. Unset until that is shown. */
  hasPassedRehearsal?: boolean;
  /** It has no work and no check left. Its input may still be open, for a fall-back. */
  hasRunAll?: boolean;
  /** The furthest end of a work that a worker has taken. */
  startedTo: number;
  estimatedSize?: number;
  request?: CutRequest;
  /** From then on, no work is waiting out a retry's delay. */
  lastRetryAtMs: number;
  /** The highest id of an attempt that has succeeded on some record: see suspects.ts. */
  latestWitness: number;
  /** The records that have become suspects since the last success. */
  streak?: { suspects: number; readonly sinceMs: number };
  /** The works that no attempt has, in file order. */
  waiting: Work[];
  readonly running: Set<Attempt>;
  /** The works that are committed and not yet released, by their start. */
  readonly committed: Map<number, Committed>;
  /** Everything before this offset is committed. */
  settledTo: number;
  /** The end of each work that is committed past `settledTo`, by its start. */
  readonly unsettled: Map<number, number>;
  /** No attempt and no check will read anything before this offset. */
  droppedTo: number;
  /** The starts of the last settled works, which are kept for the check of a later one's failure. */
  readonly lookBackStarts: number[];
  /**
   * The cuts that have not passed a check, by their offsets, each with the work before it once that is
   * committed.
   */
  readonly uncheckedCuts: Map<number, Committed | undefined>;
  /** Set while a `check` has not been answered. */
  checking?: readonly Cut[];
  lastCheck?: { readonly atMs: number; readonly workedMs: number };
  readonly openedMs: number;
  /** Everything before this offset has been released. */
  releasedTo: number;
  /** The works whose output is being written. */
  releasing?: readonly Committed[];
  headerProbe: 'unneeded' | 'pending' | 'done';
  readonly counts: Counts;
  /** The --ok-exit status of the last work that had no result. */
  noResult?: number;
  hadResult: boolean;
  /** Some of its works have come from a cache. */
  hasReused?: boolean;
}

/** See late-cuts.ts. In the first and the last step, an effect has not been answered. */
interface LateCut {
  readonly step: 'trying' | 'offered' | 'reshaping';
  readonly offer?: SplitOffer;
  readonly isAfterResize: boolean;
  readonly isForLead: boolean;
}

/** The earliest of a job's ranges that has failed for good: see fault.ts. */
export interface Fault {
  readonly range: Range;
  readonly attempts: number;
  failure: Failure;
  detail: FailureDetail;
  /** Set where the command exited by itself. Its output has then been kept, as the job's last word. */
  readonly exit?: Exit;
  awaitsLastRun: boolean;
}

export interface FailedAttempt {
  readonly attempt: Attempt;
  readonly failure: Failure;
}

interface Counts {
  /** Input bytes that are committed, rejected records included. */
  bytes: number;
  works: number;
  retries: number;
  rejected: number;
  rejectedInARow: number;
  /** Works that succeeded on some record, and not on the header alone. */
  successes: number;
  /** The time that those have taken in this run, and their bytes. */
  workedMs: number;
  workedBytes: number;
}

export interface AbortedJob extends JobBase {
  readonly phase: 'aborted';
  readonly status: HaltStatus;
}

/** The job has nothing more to release, and its output is being finished and closed. */
export interface EndingJob extends JobBase {
  readonly phase: 'ending';
  /** Its status can still change from `done` to one of the others. */
  tally: Tally;
  cancelRequested: boolean;
}

export type StopReason = { kind: 'timedOut'; afterMs: number } | { kind: 'resplit' } | { kind: 'abandoned' };

/** One worker's run on one work. */
export interface Attempt {
  readonly id: number;
  readonly job: OpenJob;
  readonly work: Work;
  readonly slot: number;
  /** For as long as it can be taken back. */
  isLead: boolean;
  /** When the plan emitted `start`. */
  readonly assignedMs: number;
  /** How many attempts were running in slots then, this one included. */
  readonly concurrencyAtStart: number;
  /** Only one was allowed to. */
  readonly hadOnlySlot: boolean;
  /** Its work is a suspect, and had a witness before this attempt began. */
  readonly hadWitness: boolean;
  /** When a worker took the work, moved on by any time that the worker was blocked on gangsaw. */
  startedMs?: number;
  /** Under a rate, the work's records, until the worker is seen to have taken them. */
  untakenRecords?: number;
  firstRecordEnd: number;
  progress: Progress;
  /** When the worker last read or wrote. It is Infinity once a stall has been reported. */
  lastProgressMs: number;
  lastTickMs?: number;
  trim: 'possible' | 'requested' | 'impossible';
  /** After a change of the worker count, when the attempt is stopped if it has not made room by then. */
  resizeDeadlineMs?: number;
  /** Set once the attempt has been told to stop. However it ends then, its output is dropped. */
  stopReason?: StopReason;
  /** Set once it has failed with an ordinary status, where its output could be the job's last word. */
  exit?: Exit;
  wasKilledFromOutside?: boolean;
  /** Set where this stands for one part of the attempt `id`. It is the number of that part's output. */
  readonly output?: number;
}

export interface Exit {
  /** The offset that the command had read up to. */
  readonly readTo: number;
  /** The command had read all of its range, and so might have done otherwise with more. */
  readonly wasAtEnd: boolean;
}

/** What a job keeps from one state to the next. */
export function identityOf({ key, rules, turn }: Job): JobBase {
  return { key, rules, turn };
}

/** Whether no earlier job has yet to write to this job's output. */
export function isFirstInTurn(job: Job): boolean {
  return job.turn.previous === undefined;
}

export function holdsSeveralRecords({ job, work, firstRecordEnd }: Attempt): boolean {
  return job.shape.divisible && mayBeCut(work) && firstRecordEnd < work.end;
}

/** Whether the job's fault has made a work needless. The header probe serves all works but the first. */
export function liesPastFault({ fault }: OpenJob, work: Work): boolean {
  if (!fault || work.kind === 'lastRun') return false;
  return work.kind === 'headerProbe' ? fault.range.start === 0 : work.start > fault.range.start;
}
