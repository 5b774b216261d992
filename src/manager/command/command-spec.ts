import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { analyseCommand } from '../../commands/analyse.js';
import type { Division } from '../../commands/division/divide.js';
import { namesTmpdir, type CommandAnalysis, type NulHandling } from '../../commands/pipeline.js';
import { mayHavePlaceholder } from '../../commands/placeholders/placeholder.js';
import type { CommandWithFiles } from '../../commands/placeholders/replace.js';
import {
  planSplit,
  type HeaderRule,
  type PlannedMerge,
  type SplitRequest,
} from '../../commands/split-plan.js';
import type { RecordKind } from '../../commands/splitting.js';
import { GangsawError, STATUS, reasonOf, usageError } from '../../model/errors.js';
import { shellQuote } from '../../model/text.js';
import type { ShippedProgram, Worker } from '../../model/worker.js';
import { CountMerge } from '../../output/merges/count.js';
import type { Merge, MergeContext } from '../../output/merges/merge.js';
import type { SpoolLimit } from '../../output/spool.js';
import type { JobShape } from '../../plan/facts.js';
import { INSTALLED_PROGRAMS } from '../../posix/processes/installed-programs.js';
import { isCount, type CommandOptions, type JobOptions, type RunOptions } from '../options.js';
import type { Runnable } from './command-files.js';
import { loadTableMerge } from './load-merge.js';
import { hostOf } from './module-host.js';

/** Everything that follows from a job's command, before its input is seen. */
export interface CommandSpec {
  readonly worker: Worker;
  /** What the works after the first run, where that is not `worker`. */
  readonly laterWorker?: Worker;
  /** Set where the works run only a part of the command. */
  readonly division?: Division;
  /** What each job's split plan is made from. Unset for a worker that gangsaw chose itself. */
  readonly splitRequest?: SplitRequest;
  /** How works are sized. Default: by the worker's kind. */
  readonly style?: JobShape['style'];
  /** Starts the merge of a job's outputs. Unset, they are joined in order. */
  readonly merge?: (context: MergeContext) => Merge;
  /** The most that one work may print, where the merge has a limit. */
  readonly outputLimit?: SpoolLimit;
  readonly header: HeaderRule;
  /** How many lines of header each work prints, where that is known. */
  readonly outputHeader?: number;
  /** The same for each `{out:FILE}`, where a trial has found it. */
  readonly furtherHeaders?: Readonly<Record<string, number>>;
  /** `--batch` with `--merge concat`: what it prints for the header alone may be an answer, and no header. */
  readonly answersEachBatch?: boolean;
  /** Each work's output has a lead that may name its columns: see output/column-names.ts. */
  readonly announcesColumns?: boolean;
  /** The records that the command is known to read. */
  readonly reads?: RecordKind;
  readonly nulHandling?: NulHandling;
  /** A work may succeed without reading all its input, as `head` does under --merge. */
  readonly allowsUnread?: boolean;
  /** Names the command in a journal. */
  readonly identity: Readonly<Record<string, string>>;
  /** The command as its user gave it, for finding its files. Default: the module that `identity` names. */
  readonly runs?: Runnable;
}

const COUNT: ShippedProgram = {
  name: 'count',
  nodeFlags: ['--v8-pool-size=1'],
  startsAtOnce: true,
  ignoresLocale: true,
};

export async function commandSpecOf(options: JobOptions): Promise<CommandSpec> {
  const { command, script, module } = options;
  if (module !== undefined) return moduleSpec(module, options);
  if (command !== undefined) return programSpec(command, command, options);
  if (script !== undefined) return programSpec(['bash', '-c', script], ['-c', script], options);
  return {
    worker: { kind: 'persistent', shipped: COUNT, argv: [] },
    style: 'quick',
    merge: () => new CountMerge(),
    header: 'first',
    identity: { 'the command': 'the built-in count' },
  };
}

/** The built-in count prints nothing but each job's summary. */
export function summaryAsOutputOf(
  options: CommandOptions,
): { zeroCounts: Record<string, number> } | undefined {
  return isCount(options) ? { zeroCounts: { lines: 0, words: 0 } } : undefined;
}

export function splitRequestOf({ splitRequest, header }: CommandSpec): SplitRequest {
  return splitRequest ?? { command: { kind: 'builtIn', header } };
}

/** The same command, run as one work with no merge. `caller` names who asked, in the job's notice. */
export function asOneWork(spec: CommandSpec, caller: string): CommandSpec {
  return {
    ...spec,
    merge: undefined,
    outputLimit: undefined,
    splitRequest: { ...splitRequestOf(spec), oneWorkFor: caller },
  };
}

async function moduleSpec(path: string, options: JobOptions): Promise<CommandSpec> {
  const shipped = hostOf('module', path);
  const isPython = shipped.language === 'python';
  const argv = isPython && options.batch !== undefined ? [String(options.batch)] : [];
  return {
    ...(await splitFieldsOf({ kind: 'module' }, options)),
    worker: { kind: 'persistent', shipped, argv, module: resolve(path) },
    announcesColumns: isPython,
    identity: { 'the module': await moduleIdentity(path) },
  };
}

/** `typed` is the command as it stood on gangsaw's command line. */
async function programSpec(
  argv: readonly string[],
  typed: readonly string[],
  options: CommandOptions,
): Promise<CommandSpec> {
  const commandLine = typed.map(shellQuote).join(' ');
  const withFiles = mayHavePlaceholder(argv)
    ? (await import('../../commands/placeholders/replace.js')).withPlaceholdersReplaced(argv)
    : undefined;
  if (withFiles)
    return { ...(await filesSpec(withFiles, options)), identity: { 'the command': commandLine } };
  if (options.persistent) {
    return {
      ...(await splitFieldsOf({ kind: 'persistent' }, options)),
      worker: { kind: 'persistent', argv },
      identity: { 'the command': `--persistent ${commandLine}` },
    };
  }
  const analysis = await analyseCommand(argv, INSTALLED_PROGRAMS);
  const { command, script = '', okExit } = options;
  const worker = command
    ? { kind: 'filter' as const, argv, okExit: okExit ?? analysis.okExit }
    : await scriptFilterOf(script, okExit);
  const hasScratch = options.merge === undefined && onlySortUsesTmpdir(analysis);
  return {
    ...(await splitFieldsOf({ kind: 'filter', analysis }, options)),
    worker: hasScratch ? { ...worker, scratch: 'TMPDIR' } : worker,
    identity: { 'the command': commandLine },
  };
}

/** Such a command can be given a TMPDIR of its own, which is removed even if the sort is killed. */
function onlySortUsesTmpdir({ merge, veto, stages, pipeline }: CommandAnalysis): boolean {
  if (merge.kind !== 'sorted' || veto || !pipeline || namesTmpdir(pipeline)) return false;
  return stages.every(({ verdict }) => verdict.kind === 'vouched');
}

/** For a command with placeholders. */
async function filesSpec(
  withFiles: CommandWithFiles,
  options: CommandOptions & Pick<RunOptions, 'outputDir'>,
): Promise<Omit<CommandSpec, 'identity'>> {
  const { argv, files } = withFiles;
  if (options.persistent) throw usageError('--persistent takes no placeholders: its works come on stdin');
  if (options.outputDir !== undefined && files.further.length > 0)
    throw usageError('{out:FILE} is one file for all inputs, so it cannot be used with --output-dir');
  const { analyseWithFiles } = await import('../../commands/placeholders/analyse.js');
  const analysis = await analyseWithFiles(withFiles, INSTALLED_PROGRAMS);
  const worker = options.command
    ? { kind: 'filter' as const, argv, okExit: options.okExit ?? analysis.okExit }
    : await scriptFilterOf(argv.at(-1) ?? '', options.okExit);
  return { ...(await splitFieldsOf({ kind: 'filter', analysis }, options)), worker: { ...worker, files } };
}

/** The part of a spec that follows from the split plan, as far as that can be made without an input. */
async function splitFieldsOf(
  command: SplitRequest['command'],
  options: JobOptions,
): Promise<Omit<CommandSpec, 'worker' | 'identity'>> {
  const { merge, outputHeader } = options;
  const splitRequest = { command, merge, outputHeader };
  const plan = planSplit(splitRequest);
  return {
    splitRequest,
    style: plan.merge.kind === 'sorted' ? 'sort' : undefined,
    merge: await loadMerge(plan.merge, options.retries),
    outputLimit:
      merge === 'sum' ? (await import('../../output/merges/sum.js')).SUMMED_OUTPUT_LIMIT : undefined,
    header: plan.header,
    outputHeader: plan.outputHeader,
    answersEachBatch: merge === 'concat' && options.batch !== undefined,
    reads: plan.reads,
    nulHandling: plan.nulHandling,
    allowsUnread: merge !== undefined,
    runs: { command: options.command, script: options.script, module: options.module, merge },
  };
}

/** The worker for a `-c` script. Where the user gives `okExit`, it judges the script's last command. */
export async function scriptFilterOf(
  script: string,
  okExit?: readonly number[],
): Promise<Extract<Worker, { kind: 'filter' }>> {
  const argv = ['bash', '-c', script];
  const topLevel = { keepsLastStatus: okExit !== undefined };
  if (okExit) return { kind: 'filter', argv, topLevel, okExit };
  const { endsInGrep } = await import('../../commands/checks/top-level-rules.js');
  return { kind: 'filter', argv, topLevel, okExit: endsInGrep(script) ? [1] : [] };
}

/** A module is its own command, so a change to it is a change of command. */
export async function moduleIdentity(path: string): Promise<string> {
  const { createHash } = await import('node:crypto');
  try {
    const digest = createHash('sha256').update(readFileSync(path)).digest('hex');
    return `code with the digest ${digest.slice(0, 16)}`;
  } catch (error) {
    throw new GangsawError(`cannot read the module ${path}: ${reasonOf(error)}`, STATUS.notFound);
  }
}

async function loadMerge(merge: PlannedMerge, retries: number | undefined): Promise<CommandSpec['merge']> {
  if (merge.kind !== 'script') return loadTableMerge(merge);
  const { CommandMerge } = await import('../../output/merges/command.js');
  const program = await scriptFilterOf(merge.script);
  return (context) => new CommandMerge(program, context, retries);
}
