import { availableParallelism } from 'node:os';
import type { ClusterOptions } from '../model/cluster-options.js';
import { usageError } from '../model/errors.js';
import type { JobId } from '../model/events.js';
import { RETRY_DELAY_MS_DEFAULT } from '../model/limits.js';
import { isUrl } from '../model/url.js';
import type { KnownInputs } from '../output/directory/output-directory.js';
import { FORMAT_NAMES, descriptorNamed, type RecordOptions } from '../records/formats.js';
import { parseDelay, parseDuration, parseRate, parseSize, type Rate } from '../model/units.js';
import type { Program } from '../model/worker.js';
import { cpuAllowance } from '../posix/cpu-allowance.js';
import { workerCountError } from '../protocol/directives.js';

/** Bytes, or text such as `64k` or `8M`. */
export type Size = number | string;
/** Milliseconds, or text such as `500ms`, `30s` or `2m`. */
export type Duration = number | string;

/**
 * What runs, and how its output is put together. With no command, script or module, the built-in count runs.
 */
export interface CommandOptions {
  /** A program and its arguments, run with no shell. */
  command?: readonly string[];
  /** A bash script. */
  script?: string;
  /** The command or script speaks the persistent protocol. */
  persistent?: boolean;
  /** Run the command or script once for each record, which its placeholders stand for. */
  each?: boolean;
  /** The path of a Python or JavaScript module, whose function takes one record. */
  module?: string;
  /** Exit statuses that mean "no result". Default: 1 for the greps. */
  okExit?: readonly number[];
  /** `concat`, `sum`, or a shell command. Giving one overrides the table of known commands. */
  merge?: string;
  /** Lines to strip from the top of every work's output but the first. */
  outputHeader?: number;
}

/** How works are cut and supervised. */
export interface WorkOptions extends RecordOptions {
  /** The command treats each record by itself: split it without a trial. */
  split?: boolean;
  /** Read all the paths as one input, with a shared header once. */
  asOne?: boolean;
  /** Fixed works of this size. Default: adaptive. */
  rangeSize?: Size;
  /** Fixed works of this many records, after the header. */
  batch?: number;
  /** Further attempts for a failed range. Default: 2, or 0 under `each`. */
  retries?: number;
  /** The wait before a range's second retry, doubled for each later one. Default: 2s. */
  retryDelay?: Duration;
  /** The most records given to workers, such as `40/s` or `500/m`. A number is for a second. */
  rate?: number | string;
  /** On a cluster, run the job on this host. */
  local?: boolean;
  /** The time limit for one attempt. */
  timeout?: Duration;
  /** Tell each worker the whole-file number of its first line. */
  lineNumbers?: boolean;
  /**
   * A directory that keeps finished works, to be reused while their records and their command are unchanged.
   */
  cache?: string;
  /** Past this size, the cache's least recently used works go. Default: 10G. */
  cacheSize?: Size;
}

export type JobOptions = CommandOptions & WorkOptions;

export interface SubmitOptions extends JobOptions {
  /** Names the job in events. Default: a number that counts from 1. */
  id?: JobId;
  /** A file for this job alone. */
  output?: string;
}

/** What holds for all of a manager's jobs. */
export interface RunOptions extends ClusterOptions {
  /** Default: all cores and at least 4, within any CPU quota. On a cluster, all its slots. */
  workers?: number;
  /** Release each work's output when it is done, in any order. */
  unordered?: boolean;
  /** The limit on finished output that waits for its turn. Default: 1G. */
  buffer?: Size;
  /**
   * A file or an open descriptor that takes every job's output, in order.
   * Default: each job's own `output` stream.
   */
  output?: string | number;
  /** A directory that gets an output for each input, under the input's path below the working directory. */
  outputDir?: string;
  /** @internal All that `outputDir` will have outputs for. */
  outputDirInputs?: KnownInputs;
  /** Carry on from an output file's journal. */
  resume?: boolean;
  /**
   * With `resume` or `cache`, keep what is done though the command's script, files or variables have changed.
   */
  allowChanged?: boolean;
  /** A file for the records that the command fails on. */
  rejects?: string;
  /** @internal Lets the command line keep its progress line out of the output's way. */
  aroundWrite?: (write: () => Promise<void>, buffers: readonly Buffer[]) => Promise<void>;
  /** Stops every job and worker. */
  signal?: AbortSignal;
}

export type ManagerOptions = JobOptions & RunOptions;

export function defaultWorkers(): number {
  return Math.min(Math.max(4, availableParallelism()), cpuAllowance());
}

/**
 * Whether these options make sense only for a job that is split. That decides where a trial gives no verdict.
 */
export function asksForWorkers(run: RunOptions, job: JobOptions): boolean {
  return [run.workers, run.cluster, run.rejects, job.rangeSize, job.batch, job.rate, job.groupBy].some(
    (option) => option !== undefined,
  );
}

export function bytesOf(size: Size | undefined): number | undefined {
  return size === undefined ? undefined : parseSize(String(size));
}

export function msOf(duration: Duration | undefined): number | undefined {
  return duration === undefined
    ? undefined
    : parseDuration(typeof duration === 'number' ? `${duration}ms` : duration);
}

export function rateOf({ rate }: WorkOptions): Rate | undefined {
  return rate === undefined ? undefined : parseRate(String(rate));
}

export function chosenRetryDelayOf({ retryDelay }: WorkOptions): WorkOptions['retryDelay'] {
  return retryDelay ?? (process.env.GANGSAW_RETRY_DELAY || undefined);
}

export function retryDelayMsOf(options: WorkOptions): number {
  const delay = chosenRetryDelayOf(options) ?? RETRY_DELAY_MS_DEFAULT;
  return parseDelay(typeof delay === 'number' ? `${delay}ms` : delay);
}

export function checkWorkers(workers: number): number {
  const error = workerCountError(workers);
  if (error !== undefined) throw usageError(error);
  return workers;
}

/**
 * A job's options over the manager's.
 * A job with a command of its own takes nothing from the manager's command.
 */
export function overlay(manager: JobOptions, job: JobOptions): JobOptions {
  const given = Object.fromEntries(Object.entries(job).filter(([, value]) => value !== undefined));
  const noCommand: Required<{ [Name in keyof CommandOptions]: unknown }> = {
    command: undefined,
    script: undefined,
    persistent: undefined,
    each: undefined,
    module: undefined,
    okExit: undefined,
    merge: undefined,
    outputHeader: undefined,
  };
  const inherited = isCount(job) ? manager : { ...manager, ...(noCommand as CommandOptions) };
  return { ...inherited, ...given };
}

/** Whether the options name no command, so that the built-in count runs. */
export function isCount({ command, script, module }: CommandOptions): boolean {
  return command === undefined && script === undefined && module === undefined;
}

/** The cache's directory, for a job that uses one. The built-in count is quicker than any. */
export function cacheOf(options: JobOptions, { shipped }: Pick<Program, 'shipped'>): string | undefined {
  return shipped?.name === 'count' ? undefined : options.cache;
}

/** Throws for options that could never work. The messages use the command line's names. */
export function checkJobOptions(options: JobOptions): void {
  const { command, script, module } = options;
  refuseIf(
    [command, script, module].filter((form) => form !== undefined).length > 1,
    'give only one of -- COMMAND, -c and --module',
  );
  refuseIf(
    command !== undefined && (!Array.isArray(command) || !command[0]),
    'the command must be a program and its arguments',
  );
  refuseIf(
    [...(command ?? []), script ?? ''].some((word) => typeof word !== 'string' || word.includes('\0')),
    'a command is made of strings with no NUL in them',
  );
  refuseIf(script?.trim() === '', '-c needs a script');
  refuseIf(options.persistent && isCount(options), '--persistent needs a command: --persistent -- COMMAND');
  refuseIf(
    options.merge !== undefined && (isCount(options) || options.merge.trim() === ''),
    '--merge needs a command whose outputs it merges, and is concat, sum or a shell command',
  );
  refuseIf(
    options.okExit?.some((code) => !Number.isInteger(code) || code < 0 || code > 255),
    '--ok-exit takes statuses from 0 to 255',
  );
  if (options.each) checkEachOptions(options);
  checkRecordOptions(options);
  checkWholeNumber(options.retries, 0, '--retries');
  checkWholeNumber(options.outputHeader, 0, '--output-header');
  checkWholeNumber(options.batch, 1, '--batch');
  refuseIf(
    options.batch !== undefined && options.rangeSize !== undefined,
    'give only one of --batch and --range-size',
  );
  refuseIf(options.cache === '' || isUrl(options.cache ?? ''), '--cache needs a directory on this host');
  refuseIf(options.cacheSize !== undefined && options.cache === undefined, '--cache-size needs --cache DIR');
  bytesOf(options.cacheSize);
  bytesOf(options.rangeSize);
  msOf(options.timeout);
  rateOf(options);
  retryDelayMsOf(options);
}

function checkEachOptions(options: JobOptions): void {
  refuseIf((options.command ?? options.script) === undefined, '--each needs -- COMMAND or -c SCRIPT');
  const { persistent, merge, outputHeader, batch, rangeSize, groupBy, paired } = options;
  const others = {
    '--persistent': persistent,
    '--merge': merge,
    '--output-header': outputHeader,
    '--batch': batch,
    '--range-size': rangeSize,
    '--group-by': groupBy,
    '--paired': paired,
  };
  for (const [flag, value] of Object.entries(others))
    refuseIf(value !== undefined && value !== false, `give only one of --each and ${flag}`);
}

function checkRecordOptions(options: WorkOptions): void {
  const { format, delimiter, linesPerRecord, separator, escape, recordStart, groupBy, paired } = options;
  refuseIf(
    format !== undefined && !FORMAT_NAMES.includes(format),
    `--format must be one of ${FORMAT_NAMES.join(', ')}`,
  );
  refuseIf((options.as ?? 'jsonl') !== 'jsonl', '--as must be jsonl');
  refuseIf(
    options.as !== undefined && ((format ?? 'parquet') !== 'parquet' || delimiter !== undefined),
    '--as jsonl is for Parquet; leave out --format, -0 and --delimiter',
  );
  refuseIf(delimiter?.length === 0, '--delimiter must not be empty');
  refuseIf(
    (format ?? 'lines') !== 'lines' && (delimiter !== undefined || linesPerRecord !== undefined),
    `--format ${format} has its own record ends; leave out -0, --delimiter and --lines-per-record`,
  );
  refuseIf(
    separator !== undefined && !/^[\t -!#-~]$/.test(separator),
    '--separator must be one ASCII character other than a quote',
  );
  refuseIf(
    escape !== undefined && (!/^[!-~]$/.test(escape) || escape === separator),
    '--escape must be one ASCII character other than the separator',
  );
  const content = format && descriptorNamed(format).content;
  refuseIf(
    escape !== undefined &&
      ((content ?? 'table') !== 'table' || delimiter !== undefined || linesPerRecord !== undefined),
    '--escape is for the rows of CSV and TSV',
  );
  refuseIf(recordStart === '', '--record-start needs a pattern');
  refuseIf(
    groupBy !== undefined && /^\s*(0*|-\d+|\d+\.\d+)\s*$/.test(String(groupBy)),
    "--group-by takes a field's number, from 1, or a column's name",
  );
  refuseIf(
    (content === 'raw' || content === 'elements') && (recordStart !== undefined || paired === true),
    `--format ${format} has no lines; leave out --record-start and --paired`,
  );
  refuseIf(content === 'raw' && groupBy !== undefined, `--format ${format} has no fields for --group-by`);
  refuseIf(paired === true && options.asOne === true, 'give only one of --paired and --as-one');
  refuseIf(paired === true && recordStart !== undefined, 'give only one of --paired and --record-start');
  checkWholeNumber(options.header, 0, '--header');
  checkWholeNumber(linesPerRecord, 1, '--lines-per-record');
}

function refuseIf(isWrong: boolean | undefined, message: string): void {
  if (isWrong) throw usageError(message);
}

function checkWholeNumber(value: number | undefined, least: number, flag: string): void {
  if (value === undefined) return;
  const isValid = Number.isSafeInteger(value) && value >= least;
  refuseIf(!isValid, `${flag} must be a whole number, ${least} or more`);
}
