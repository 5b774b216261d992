import type { JobPlan } from '../commands/job-plan.js';
import { usageError } from '../model/errors.js';
import type { JobId } from '../model/events.js';
import type { Identity } from '../model/identity.js';
import type { AttemptListener } from '../model/ports.js';
import type { Source } from '../model/source.js';
import { formatCount } from '../model/units.js';
import { publicPath } from '../model/url.js';
import type { StreamingReport } from '../model/worker.js';
import type { Destination } from '../output/destination.js';
import type { OutputDirectory, Shard } from '../output/directory/output-directory.js';
import type { CommandSpec } from './command/command-spec.js';
import type { JobOptions } from './options.js';

/**
 * A job as the engine takes it. `Manager.submit` makes one of a path; map/reduce and flows make their own.
 */
export interface Task {
  readonly input: TaskInput;
  readonly output: TaskOutput;
  readonly id?: JobId;
  readonly options: JobOptions;
  /** Called when the job opens, so that a job that waits in the queue costs little. */
  readonly spec: () => Promise<CommandSpec>;
  /** Set where the job's summary is its output. `zeroCounts` stand in it if the job never opens. */
  readonly summaryAsOutput?: { readonly zeroCounts: Readonly<Record<string, number>> };
  /** Set for the job that runs a trial's sample. It is in no event, notice or total, and has no id. */
  readonly sampleListener?: Pick<AttemptListener, 'ended'> & { started(hasRead: () => boolean): void };
  /** For --dry-run: it is shown the job's plan, and the job is then cancelled before any work. */
  readonly inspect?: (plan: JobPlan, commandLines?: AsyncIterable<string>) => Promise<void>;
  /** Called before each attempt. It throws where the input has been given up, which fails the job. */
  readonly requireInput?: () => void;
  /** Hears each line that a worker writes to descriptor 3. */
  readonly onMessage?: (message: string) => void;
  /** Hears the counters of each committed attempt, and of the run on the header alone. */
  readonly onReport?: (report: StreamingReport, read: 'records' | 'headerAgain' | 'headerAlone') => void;
  /** Hears which files of data the output depends on, whenever more is known of that. */
  readonly onReads?: (reads: NonNullable<Identity['reads']>) => void;
  /** Says that the job falls back, so that the reports so far are void. */
  readonly onStartOver?: () => void;
  /** Gives the bytes that the workers are to read in place of the input's own. The result closes `source`. */
  readonly adaptSource?: (source: Source) => Promise<Source>;
}

/** A file, a URL, or `-` for stdin. */
export interface PathInput {
  readonly kind: 'path';
  readonly path: string;
  /** Set under `--as-one`: all the paths that are read as one, of which `path` is the first. */
  readonly joined?: readonly string[];
  /** Set under `--paired`: the second file. */
  readonly mate?: string;
}

export type TaskInput =
  | PathInput
  /** Bytes that a feature makes, such as a partition of a shuffle. */
  | {
      readonly kind: 'generated';
      readonly name: string;
      readonly open: () => Source | Promise<Source>;
      /** Tells a journal whether the bytes are those of an earlier run. */
      readonly version: string | undefined;
      /** Set where the bytes are this many lines, which may be cut apart. Otherwise they are one work. */
      readonly lines?: number;
    };

/** How an output file is opened. */
export interface FileSettings {
  /** Default: as the manager was told. */
  readonly resume?: boolean;
  /** An input whose compression the output keeps, unless its own name asks for one. */
  readonly packedLike?: string;
  /** Set for an output in `--output-dir`. */
  readonly shard?: Shard;
}

export type TaskOutput =
  /** Shared with other jobs, which write in the order they were submitted, or each when it is done. */
  | { readonly kind: 'shared'; readonly destination: Destination; readonly order: 'submitted' | 'done' }
  /** A file for this job alone. */
  | ({
      readonly kind: 'file';
      readonly path: string;
      /** Whether a failed job leaves its partial output behind, for a resume. */
      readonly keepsPartial: boolean;
    } & FileSettings)
  /** The job's own `output` stream. */
  | { readonly kind: 'stream' };

/** What a task's input is called in messages and events. It holds none of a URL's secrets. */
export function inputNameOf({ input }: Task): string {
  if (input.kind === 'generated') return input.name;
  const others = (input.joined?.length ?? 1) - 1;
  return others === 0 ? publicPath(input.path) : `${publicPath(input.path)} and ${formatCount(others)} more`;
}

/** The inputs of the jobs that a list of paths makes. */
export function pathInputsOf(paths: readonly string[], { asOne, paired }: JobOptions): PathInput[] {
  if (paired) return pairsOf(paths);
  const [first] = paths;
  if (asOne && first !== undefined) return [{ kind: 'path', path: first, joined: paths }];
  return paths.map((path) => ({ kind: 'path', path }));
}

function pairsOf(paths: readonly string[]): PathInput[] {
  if (paths.length % 2 !== 0)
    throw usageError(`--paired takes files two at a time, and ${publicPath(paths.at(-1) ?? '')} has no mate`);
  const firsts = paths.filter((_, index) => index % 2 === 0);
  return firsts.map((path, index) => ({ kind: 'path', path, mate: paths[2 * index + 1] }));
}

export function pathsReadBy(input: TaskInput): readonly string[] {
  if (input.kind === 'generated') return [];
  return input.mate === undefined ? (input.joined ?? [input.path]) : [input.path, input.mate];
}

/** A shared output whose jobs write in the order they were submitted. */
export function inOrderTo(destination: Destination): TaskOutput {
  return { kind: 'shared', destination, order: 'submitted' };
}

/** An input's own output in an output directory. */
export function shardOutput(directory: OutputDirectory, input: PathInput, resume?: boolean): TaskOutput {
  const shard = directory.shardFor(pathsReadBy(input));
  return { kind: 'file', path: shard.path, keepsPartial: true, resume, packedLike: input.path, shard };
}
