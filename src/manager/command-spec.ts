import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { knowCommand, type Knowledge, type NulHandling } from '../commands/knowledge.js';
import { GangsawError, STATUS, reasonOf } from '../model/errors.js';
import { shellQuote } from '../model/text.js';
import type { ShippedProgram, Worker } from '../model/worker.js';
import { CountMerge } from '../output/merges/count.js';
import type { Merge, MergeContext } from '../output/merges/merge.js';
import type { JobShape } from '../plan/facts.js';
import type { Runnable } from './command-files.js';
import type { CommandOptions } from './options.js';

/** Everything that follows from a job's command, before its input is seen. */
export interface CommandSpec {
  readonly worker: Worker;
  /** Default: by the worker's kind. */
  readonly style?: JobShape['style'];
  /** The use that needs the whole input. */
  readonly whole?: string;
  readonly needs?: Knowledge['needs'];
  readonly merge?: (context: MergeContext) => Merge;
  /** Who gets the header. `first`: the first work. `stripped`: all, and the output has it once. `context`: all, and the worker sees to that. */
  readonly header: 'first' | 'stripped' | 'context';
  readonly outputHeader?: number;
  /** Why a header in every work would give a wrong answer, if it would. */
  readonly losesHeader?: string;
  readonly nulHandling?: NulHandling;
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

const NOTHING_KNOWN: Knowledge = { needs: [], linewise: false, okExit: [] };

export async function commandSpecOf(options: CommandOptions): Promise<CommandSpec> {
  const { command, script, module, persistent, merge, outputHeader } = options;
  const runs = { command, script, module, merge };
  const given = { runs, merge: await mergeNamed(merge), allowsUnread: merge !== undefined };
  if (module !== undefined) {
    const worker: Worker = {
      kind: 'persistent',
      shipped: { name: 'module' },
      argv: [],
      module: resolve(module),
    };
    return { ...given, worker, header: 'context', identity: { 'the module': await moduleIdentity(module) } };
  }
  if (command === undefined && script === undefined) {
    const worker: Worker = { kind: 'persistent', shipped: COUNT, argv: [] };
    return {
      worker,
      style: 'quick',
      merge: () => new CountMerge(),
      header: 'first',
      identity: { 'the command': 'the built-in count' },
    };
  }
  const argv = command ?? ['bash', '-c', script!];
  const identity = {
    'the command': `${persistent ? '--persistent ' : ''}${(command ?? ['-c', script!]).map(shellQuote).join(' ')}`,
  };
  const known = persistent ? NOTHING_KNOWN : await knowCommand(argv);
  const worker: Worker = persistent ? { kind: 'persistent', argv } : await filterOf(options, known.okExit);
  const recipe = {
    worker,
    identity,
    runs,
    header: known.linewise && outputHeader === undefined ? 'first' : 'stripped',
    outputHeader: outputHeader ?? known.outputHeader,
  } as const;
  if (merge !== undefined) return { ...recipe, ...given };
  if (known.whole !== undefined) return { ...recipe, whole: known.whole };
  if (known.merge?.kind !== 'sorted')
    return {
      ...recipe,
      needs: known.needs,
      nulHandling: known.nulHandling,
      losesHeader: known.losesHeader,
      merge: await mergeNamed(known.merge?.kind),
    };
  const { SortedMerge } = await import('../output/merges/sorted.js');
  const sortArgv = known.merge.argv;
  return {
    ...recipe,
    needs: known.needs,
    nulHandling: known.nulHandling,
    losesHeader: known.losesHeader,
    style: 'sort',
    merge: (context) => new SortedMerge(sortArgv, context),
  };
}

export async function filterOf(
  { command, script, okExit }: CommandOptions,
  knownOkExit: readonly number[] = [],
): Promise<Extract<Worker, { kind: 'filter' }>> {
  if (command) return { kind: 'filter', argv: command, okExit: okExit ?? knownOkExit };
  const argv = ['bash', '-c', script!];
  const topLevel = { keepsLastStatus: okExit !== undefined };
  if (okExit) return { kind: 'filter', argv, topLevel, okExit };
  const { endsInGrep } = await import('../commands/checks/top-level-rules.js');
  return { kind: 'filter', argv, topLevel, okExit: endsInGrep(script!) ? [1] : [] };
}

/** A module is its own command, so a change to it is a change of command. */
export async function moduleIdentity(path: string): Promise<string> {
  const { createHash } = await import('node:crypto');
  try {
    return `code with the digest ${createHash('sha256').update(readFileSync(path)).digest('hex').slice(0, 16)}`;
  } catch (error) {
    throw new GangsawError(`cannot read the module ${path}: ${reasonOf(error)}`, STATUS.notFound);
  }
}

async function mergeNamed(name: string | undefined): Promise<CommandSpec['merge']> {
  if (name === undefined || name === 'concat') return undefined;
  if (name === 'sum') {
    const { SumMerge } = await import('../output/merges/sum.js');
    return () => new SumMerge();
  }
  const [{ CommandMerge }, program] = await Promise.all([
    import('../output/merges/command.js'),
    filterOf({ script: name }),
  ]);
  return (context) => new CommandMerge(program, context);
}
