import type { Edges } from './edges.js';
import type { Failure } from './failure.js';
import type { Footprint } from './footprint.js';
import type { Format } from './format.js';
import type { Item } from './item.js';
import type { Range } from './range.js';
import type { RunnerTraits } from './runner-traits.js';
import type { FeedSource, SharedCopy, Source } from './source.js';
import type { SideEffects } from './verdict.js';
import type { StreamingReport, Worker } from './worker.js';

/** Takes an attempt's output with no copy: the caller reads into `room()`, and tells `grew` how much came. */
export interface Collector {
  readonly size: number;
  room(): Buffer;
  grew(bytes: number): void;
  /** The whole blocks that `room` will give next, from the present one on. Unset where memory is short. */
  roomsAhead?(count: number): Buffer[] | undefined;
  append(bytes: Buffer): void;
  /** Takes ownership of a copy of all the bytes so far. */
  attachCopy(copy: SharedCopy): void;
}

/** Everything that a runner needs for one attempt. */
export interface AttemptRequest<Bytes extends FeedSource = Source> {
  readonly slot: number;
  readonly attempt: number;
  readonly worker: Worker;
  readonly path: string;
  readonly source: Bytes;
  readonly range: Range;
  /** Where the work starts in the input, if `range` is only that of the worker's stdin. */
  readonly position?: number;
  /** The header that goes in front of the range. Empty for a job's first work, whose range begins with it. */
  readonly header: Buffer;
  readonly layout: Layout;
  /** The whole-file number of the range's first line, where that was asked for. */
  readonly line?: number;
  /** Under --each. The range is then empty, since the record reaches its command in this way. */
  readonly item?: Item;
  readonly timeoutMs?: number;
  readonly output: Collector;
  /** The first record boundary at or past `offset` that leaves the work at least one record. */
  boundary(offset: number): Promise<number>;
}

/** What the shipped workers need to tell records apart. */
export interface Layout {
  readonly format: Format;
  /** Where the file's header ends. */
  readonly headerEnd: number;
  /** The name that gives the format, where the path does not, as that of the file in a zip. */
  readonly contentName?: string;
}

export type Outcome =
  | {
      kind: 'done';
      /** The --ok-exit status, where the worker exited with one. */
      noResult?: number;
      /** The offset that a filter had read up to, where it left some of its range. */
      unreadFrom?: number;
      /** The status of a program that has failed on the input, inside a script that succeeded. */
      hiddenStatus?: number;
      /** A grep in the command has said that it held a match back, as it does for binary data. */
      sawBinary?: boolean;
      /** What a filter's tap has seen. */
      tapped?: Edges;
      /** What a confined or held worker has done besides printing. */
      effects?: SideEffects;
      startupMs?: number;
      report?: StreamingReport;
      /** A lead's files follow its output. */
      hasFiles?: boolean;
      /** Set for a watched worker, on a system that can watch. */
      footprint?: Footprint;
      /** No worker has run: the output is an earlier run's. */
      reused?: Reused;
    }
  | {
      kind: 'failed';
      failure: Failure;
      effects?: SideEffects;
      footprint?: Footprint;
      /** Set where a filter has exited by itself, or a module's host has sent a report. */
      hasWholeOutput?: true;
      /** The size of that report, with which the output ends: see protocol/record-report.ts. */
      reportBytes?: number;
      /** For a filter: the offset that it had read up to, where it left some of its range. */
      unreadFrom?: number;
    }
  /** The worker died before it took any of the work. */
  | { kind: 'diedOnStart'; failure: Failure }
  /** No worker saw the work: there was no descriptor, process or agent for it. */
  | { kind: 'deferred'; shortage?: string }
  /** A lead has met what cannot be held, and left no trace. `mayYetSplit`: a held work could get by that. */
  | { kind: 'cutOff'; mayYetSplit: boolean };

export interface Reused {
  /** Those at the work's ends that an earlier run has checked, between these very works. */
  readonly passedCuts: readonly number[];
  /** How long the work took when it was run. */
  readonly tookMs?: number;
}

export const CUT_OFF: Outcome = { kind: 'cutOff', mayYetSplit: false };

/** Whether the attempt's output is whole, and so must be handed over. */
export function hasOutput(outcome: Outcome): outcome is Extract<Outcome, { kind: 'done' | 'failed' }> {
  return outcome.kind === 'done' || (outcome.kind === 'failed' && outcome.hasWholeOutput === true);
}

export interface Progress {
  /** Bytes of the range that the worker has read. */
  readonly consumed: number;
  readonly produced: number;
  /** The worker is blocked on gangsaw: its input has no more yet, or nobody is taking its stderr. */
  readonly waiting?: boolean;
  /** From the attempt's start to its first read, once that has been seen. */
  readonly startupMs?: number;
  /** For a lead that has opened its input: how far it has read there, from 0 to 1. */
  readonly readShare?: number;
  /** A lead has changed files. */
  readonly holdsFiles?: boolean;
  /** Some of a lead's lines have been printed. Another run might not give the same. */
  readonly hasPrinted?: boolean;
}

/** Receives an attempt's events from its runner. `ended` comes exactly once, and last. */
export interface AttemptListener {
  started(pid: number | null, agent?: string): void;
  trimmed(end: number): void;
  /** A line that the worker wrote to descriptor 3. */
  posted(message: string): void;
  /** Takes a filter's stderr, in whole lines, in place of the runner's listener. It may follow `ended`. */
  readonly stderr?: (lines: Buffer) => void;
  /** A lead is about to use the network. True lets it go on, as the serial run that cannot be taken back. */
  readonly letsLeadGo?: () => boolean;
  ended(outcome: Outcome): void;
}

export interface Attempt {
  progress(): Progress;
  /** Ends the work early, keeping about this share of what is unread. `trimmed` gives the new end. */
  trim?(keepShare: number): void;
  /** For a lead: how many cores it has kept busy so far. */
  coresUsed?(): number;
  /** Gives the work back if its worker is still starting. */
  withdraw?(): void;
  /** `ask` sends SIGTERM, and SIGKILL after a grace. `force` kills at once. `ended` follows either way. */
  stop(how: 'ask' | 'force'): void;
}

/** What `Runner.start` returns for an attempt whose end it has already reported. */
export const ENDED_ATTEMPT: Attempt = { progress: () => ({ consumed: 0, produced: 0 }), stop: () => {} };

/** Receives the events of a runner's workers. */
export interface WorkerListener {
  spawned(slot: number, pid: number): void;
  /** `idle`: the worker was ready, and had no work whose outcome would report the death. */
  died(slot: number, pid: number, failure: Failure, idle: boolean): void;
  /** A worker's stderr, in whole lines. */
  stderr(lines: Buffer): void;
  notice(text: string): void;
}

/** Also receives the events of the runner itself. */
export interface RunnerListener extends WorkerListener {
  /** How many attempts the runner has room for, where that is not the manager's choice. */
  capacity(slots: number): void;
  /** The runner is to take no new jobs. Returns whether the accepted ones have all ended. */
  closing(why: Error): boolean;
  /** The runner can run nothing more. */
  broke(error: unknown): void;
}

/** Runs attempts, here or on other hosts. It decides nothing, and never retries or respawns unasked. */
export interface Runner {
  readonly traits: RunnerTraits;
  /** Runs the jobs that are to stay on this host, where this runner would send them away. */
  readonly local?: Runner;
  /** Returns the worker as requests must name it. It is called once for each job. */
  prepare(worker: Worker): Promise<Worker>;
  start(request: AttemptRequest, listener: AttemptListener): Attempt;
  /**
   * Tells a runner that launches agents that a job's input is open.
   * The function that it returns is called when the input closes.
   */
  addDemand?(countRecords: (enough: number) => Promise<number>): () => void;
  /** Starts the slot's persistent worker again. Unset, as `retire` is, where the slots are not the plan's. */
  respawn?(slot: number): void;
  /** Ends the slot's persistent worker, which is no longer needed. */
  retire?(slot: number): void;
  /** Resolves once every worker has gone. */
  close(how: 'finish' | 'ask' | 'force'): Promise<void>;
}
