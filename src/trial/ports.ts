import type { HeldFile } from '../model/held-files.js';
import type { SideEffects } from '../model/verdict.js';
import type { StagedInput, StreamingReport } from '../model/worker.js';

/** One whole record, with its terminator; or several that no cut may part. */
export interface SampledRecord {
  readonly offset: number;
  readonly bytes: Buffer;
  /** It was chosen for being unlike the others. */
  readonly isRare?: boolean;
}

/** Takes records from a job's input. */
export interface Sampler {
  /** The format's header, or the one that --header names. */
  readonly header: Buffer;
  /** The records after it that could be a header too: a block of comments, and a few more. */
  readonly leading: readonly SampledRecord[];
  /** How many of them are comments. */
  readonly comments: number;
  /** The input's size. Infinity for a stream that has not ended. */
  readonly inputBytes: number;
  /** Each "record" is a group of `--group-by`, which must come only once in a sample, and in its order. */
  readonly isGrouped?: boolean;
  /** Each "record" is two mates. An aligner takes equal neighbours for further reads of one fragment. */
  readonly isPaired?: boolean;
  /** The input's format demands sorted records. */
  readonly isSorted?: boolean;
  /** Set where a header and records are a whole input only after this, as a JSON array needs its bracket. */
  readonly closeFrame?: (start: Buffer) => Buffer;
  /**
   * Up to `count` records from all over the input, in order, and none of the leading ones unless there are no
   * others. Each `draw` gives other records, where the input has enough.
   */
  spread(count: number, draw: number): Promise<SampledRecord[]>;
  /** Up to `count` records after the leading ones, each of which has a trait that few others have. */
  rare(count: number): Promise<SampledRecord[]>;
  /** The input's last record, if that is within reach. */
  last(): Promise<SampledRecord | undefined>;
  /** Up to `count` records that follow the leading ones. */
  stretch(count: number): Promise<SampledRecord[]>;
}

/** Some whole records that stand together in the input. */
export interface Window {
  readonly start: number;
  /** The number of their first line, where the command is told it. */
  readonly line?: number;
  readonly bytes: Buffer;
}

/** Where in the input a sample pretends to lie, for the GANGSAW_ variables. */
export interface SamplePosition {
  readonly start: number;
  readonly line: number;
  readonly slot: number;
  /** By default, the first. */
  readonly attempt?: number;
}

export interface SampleRequest {
  readonly input: Buffer;
  readonly position: SamplePosition;
  readonly limitMs: number;
  /** A second limit, which counts from when the command first reads its stdin. */
  readonly readingMsMax?: number;
  /** The command finds the files that it seems to have written. That makes every look at a file slower. */
  readonly seesOwnChanges: boolean;
  /** Set where it is to find the sample under the input's name, if it can. It says what stdin has then. */
  readonly stagedStdin?: StagedInput['stdin'];
}

export interface SampleFile {
  /** `declared` is an `{out:FILE}`. */
  readonly kind: HeldFile['kind'] | 'declared';
  /** Unpacked, if the command has packed a file of its own. */
  readonly bytes: Buffer;
}

export interface SampleResult {
  readonly ending:
    /** With `hidesFailure`, a program of the script has failed. */
    | { readonly kind: 'succeeded'; readonly leftInputUnread: boolean; readonly hidesFailure?: boolean }
    | { readonly kind: 'failed'; readonly cause: string; readonly isRetryable: boolean }
    /** By a signal from outside, which may be the trial's own. */
    | { readonly kind: 'killed'; readonly cause: string };
  /** Decompressed, if the command compresses it. Of a container, it is a line for each record. */
  readonly output: Buffer;
  readonly isCompressed: boolean;
  /** The output, or one of the files, is a container. */
  readonly hasContainer?: boolean;
  /** What it has left, and what it has removed, by name. */
  readonly files: ReadonlyMap<string, SampleFile>;
  readonly removed: readonly string[];
  readonly effects: SideEffects;
  /** The counters of a map/reduce script. */
  readonly report?: StreamingReport;
  readonly ms: number;
}

export interface SampleRun {
  readonly result: Promise<SampleResult>;
  /** Lowers the run's time limit, which counts from when its process starts. */
  limitTo(ms: number): void;
}

/** Runs the command, confined, as soon as a slot is free. */
export type RunSample = (request: SampleRequest) => SampleRun;

/** What a command has printed for the two parts of a sample, and for the input's header alone. */
export interface PartOutputs {
  readonly first: Buffer;
  readonly second: Buffer;
  readonly headerOutput: Buffer;
}

/** Puts outputs together as a job with --merge does. `join` and `sum` throw where that job would fail. */
export interface SampleMerger {
  /** The --merge to try. Unset, one is sought. */
  readonly given: string | undefined;
  /** Whether the job runs the command on its header alone. */
  readonly probesHeader: boolean;
  join(outputs: PartOutputs): Buffer;
  sum(outputs: PartOutputs): Buffer;
  runnerFor(script: string): Promise<RunSample>;
}
