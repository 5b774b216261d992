import { readFile } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { analyseCommand } from '../../commands/analyse.js';
import type { Division } from '../../commands/division/divide.js';
import { namesTmpdir, type CommandAnalysis } from '../../commands/pipeline.js';
import { mayHavePlaceholder } from '../../commands/placeholders/placeholder.js';
import type { CommandWithFiles } from '../../commands/placeholders/replace.js';
import { isVouchedFor, planSplit, type HeaderRule, type SplitRequest } from '../../commands/split-plan.js';
import type { RecordKind } from '../../commands/splitting.js';
import { digestOfText } from '../../input/changes/file-digest.js';
import { GangsawError, STATUS, reasonOf, usageError } from '../../model/errors.js';
import { shellQuote } from '../../model/text.js';
import type { ShippedProgram, Worker } from '../../model/worker.js';
import { CountMerge } from '../../output/merges/count.js';
import type { Merge, MergeContext, SerialStages } from '../../output/merges/merge.js';
import type { JobShape } from '../../plan/facts.js';
import { INSTALLED_PROGRAMS } from '../../posix/processes/installed-programs.js';
import { isCount, type CommandOptions, type JobOptions, type RunOptions } from '../options.js';
import type { Runnable } from './command-files.js';
import type { EachCommand } from './each-command.js';
import { filterWorkerOf } from './filter-worker.js';
import { hostOf } from './module-host.js';

/** Everything that follows from a job's command, before its input is seen. */
export interface CommandSpec {
  readonly worker: Worker;
  /** What the works after the first run, where that is not `worker`. */
  readonly laterWorker?: Worker;
  /** Set where the works run only a part of the command. */
  readonly division?: Division;
  /** The stages that then run once, after the works. */
  readonly serial?: SerialStages;
  /** What each job's plan is made from. Unset for a worker that gangsaw chose itself. */
  readonly splitRequest?: SplitRequest;
  /** How works are sized. Default: by the plan's merge, and the worker's kind. */
  readonly style?: JobShape['style'];
  /** Starts a feature's own merge, which takes the place of the plan's, or wraps it. */
  readonly ownMerge?: (context: MergeContext, planned: Merge | undefined) => Merge;
  /** The table's rule, by which the input is read. A trial may give the plan another. */
  readonly header: HeaderRule;
  /** How many lines of header each work prints, by the table or the user's word. */
  readonly outputHeader?: number;
  /** `--batch` with `--merge concat`: what it prints for the header alone may be an answer, and no header. */
  readonly answersEachBatch?: boolean;
  /** Each work's output has a lead that may name its columns: see output/column-names.ts. */
  readonly announcesColumns?: boolean;
  /** The records that the command is known to read. */
  readonly reads?: RecordKind;
  /** Set under --each. */
  readonly each?: EachCommand;
  /** A work may succeed without reading all its input, as `head` does under --merge. */
  readonly allowsUnread?: boolean;
  /** Names the command in a journal. */
  readonly identity: Readonly<Record<string, string>>;
  /** The command as its user gave it, for finding its files. Default: the module that `identity` names. */
  readonly runs?: Runnable;
}

export type PlannedSpec = CommandSpec & { readonly splitRequest: SplitRequest };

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
    ownMerge: () => new CountMerge(),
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
  return { ...spec, splitRequest: { ...splitRequestOf(spec), oneWorkFor: caller } };
}

async function moduleSpec(path: string, options: JobOptions): Promise<CommandSpec> {
  const shipped = hostOf('module', path);
  const isPython = shipped.language === 'python';
  const argv = isPython && options.batch !== undefined ? [String(options.batch)] : [];
  return {
    ...splitFieldsOf({ kind: 'module' }, options),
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
  if (options.each) {
    const { eachCommandOf } = await import('./each-command.js');
    return {
      ...(await eachCommandOf(argv, options)),
      header: 'context',
      runs: { command: options.command, script: options.script },
      identity: { 'the command': `--each ${commandLine}` },
    };
  }
  const withFiles = mayHavePlaceholder(argv)
    ? (await import('../../commands/placeholders/replace.js')).withPlaceholdersReplaced(argv)
    : undefined;
  if (withFiles)
    return { ...(await filesSpec(withFiles, options)), identity: { 'the command': commandLine } };
  if (options.persistent) {
    return {
      ...splitFieldsOf({ kind: 'persistent' }, options),
      worker: { kind: 'persistent', argv },
      identity: { 'the command': `--persistent ${commandLine}` },
    };
  }
  const analysis = await analyseCommand(argv, INSTALLED_PROGRAMS);
  const worker = await filterWorkerOf(argv, options, analysis);
  const hasScratch = options.merge === undefined && onlySortUsesTmpdir(analysis);
  return {
    ...splitFieldsOf({ kind: 'filter', analysis }, options),
    worker: hasScratch ? { ...worker, scratch: 'TMPDIR' } : worker,
    identity: { 'the command': commandLine },
  };
}

/** Such a command can be given a TMPDIR of its own, which is removed even if the sort is killed. */
function onlySortUsesTmpdir(analysis: CommandAnalysis): boolean {
  const { merge, veto, pipeline } = analysis;
  return merge.kind === 'sorted' && !veto && !!pipeline && !namesTmpdir(pipeline) && isVouchedFor(analysis);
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
  const worker = await filterWorkerOf(argv, options, analysis);
  return { ...splitFieldsOf({ kind: 'filter', analysis }, options), worker: { ...worker, files } };
}

function splitFieldsOf(
  command: SplitRequest['command'],
  options: JobOptions,
): Omit<CommandSpec, 'worker' | 'identity'> {
  const { merge, outputHeader } = options;
  return {
    ...readingFieldsOf({ command, merge, outputHeader }),
    answersEachBatch: merge === 'concat' && options.batch !== undefined,
    allowsUnread: merge !== undefined,
    runs: { command: options.command, script: options.script, module: options.module, merge },
  };
}

/** The part of a spec that says how its input is to be read. */
export function readingFieldsOf(
  splitRequest: SplitRequest,
): Pick<PlannedSpec, 'splitRequest' | 'header' | 'outputHeader' | 'reads'> {
  const { header, outputHeader, reads } = planSplit(splitRequest);
  return { splitRequest, header, outputHeader, reads };
}

/** A module is its own command, so a change to it is a change of command. */
export async function moduleIdentity(path: string): Promise<string> {
  try {
    return `code with the digest ${digestOfText(await promisify(readFile)(path))}`;
  } catch (error) {
    throw new GangsawError(`cannot read the module ${path}: ${reasonOf(error)}`, STATUS.notFound);
  }
}
