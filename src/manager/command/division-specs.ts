import { analyseCommand } from '../../commands/analyse.js';
import { divisionsOf, type Division } from '../../commands/division/divide.js';
import type { CommandAnalysis, PlainPipeline } from '../../commands/pipeline.js';
import { shellCallOf } from '../../commands/shell/shell-call.js';
import { planSplit, type SplitRequest } from '../../commands/split-plan.js';
import type { FilterWorker } from '../../model/worker.js';
import { SerialMerge } from '../../output/merges/serial.js';
import type { CommandOptions } from '../options.js';
import { scriptFilterOf, type CommandSpec } from './command-spec.js';
import { loadTableMerge, type StartMerge } from './load-merge.js';

const specsByWhole = new WeakMap<CommandSpec, Promise<CommandSpec[]>>();

/** A command that can be divided between works, a merge and serial stages. */
export interface DivisibleCommand {
  /** The spec of the command as it was typed. */
  readonly whole: CommandSpec;
  readonly analysis: CommandAnalysis;
  readonly pipeline: PlainPipeline;
  readonly options: CommandOptions;
}

/** The specs that a job is to try in turn, until one lets it be split. `whole` may be among them. */
export function specsToTry(command: DivisibleCommand): Promise<CommandSpec[]> {
  const specs = specsByWhole.get(command.whole) ?? makeSpecs(command);
  specsByWhole.set(command.whole, specs);
  return specs;
}

async function makeSpecs(command: DivisibleCommand): Promise<CommandSpec[]> {
  const { whole, analysis, pipeline } = command;
  const divisions = divisionsOf(pipeline).filter(({ isWhole }) => !isWhole);
  const specs = await Promise.all(divisions.map((division) => specOf(command, division)));
  // A division with a merge of its own has its leading stages tried alone, and may count in place of sorting.
  const isBettered = analysis.merge.kind !== 'concat' && divisions.some(({ merged }) => merged.length > 0);
  const isAsGood =
    analysis.stages.every(({ verdict }) => verdict.kind === 'vouched') && !divisions[0]?.usesTally;
  return analysis.veto || (isBettered && !isAsGood) ? specs : [whole, ...specs];
}

async function specOf(command: DivisibleCommand, division: Division): Promise<CommandSpec> {
  const { whole, options } = command;
  const { analysis, firstScript, laterScript, usesTally } = division;
  // --ok-exit judges the pipeline's last stage.
  const okExit = division.serialScript === undefined && division.worksGiveStatus ? options.okExit : undefined;
  const sorts = analysis.merge.kind === 'sorted' || analysis.merge.kind === 'counted';
  const workerFor = async (script: string): Promise<FilterWorker> => ({
    ...(await filterOf(script, options, okExit)),
    usesTally,
    scratch: sorts ? 'GANGSAW_SCRATCH' : undefined,
  });
  const tried = division.needsBareOutput ? await filterOf(division.trialScript, options) : undefined;
  const splitRequest: SplitRequest = {
    command: { kind: 'filter', analysis, division: { tried, needsVerdict: division.needsVerdict } },
    outputHeader: options.outputHeader,
  };
  const { header, outputHeader, reads, nulHandling } = planSplit(splitRequest);
  return {
    ...whole,
    division,
    splitRequest,
    worker: await workerFor(firstScript),
    laterWorker: laterScript === firstScript ? undefined : await workerFor(laterScript),
    style: sorts ? 'sort' : undefined,
    merge: await mergeOf(division, options),
    header,
    outputHeader,
    reads,
    nulHandling,
    allowsUnread: division.endsEarly,
  };
}

async function mergeOf(division: Division, options: CommandOptions): Promise<StartMerge | undefined> {
  const { analysis, serial, serialScript } = division;
  const startMerge = await loadTableMerge(analysis.merge);
  if (serialScript === undefined) return startMerge;
  const worker = await filterOf(serialScript, options, options.okExit);
  const stages = { worker, text: serial.map(({ text }) => text).join(' | ') };
  return (context) => new SerialMerge(startMerge?.(context), stages, context);
}

/** A part of the pipeline runs in the user's own shell, under the same rules as the whole would. */
async function filterOf(
  script: string,
  { command }: CommandOptions,
  okExit?: readonly number[],
): Promise<FilterWorker> {
  const call = command && shellCallOf(command);
  if (!command || call?.from !== 'argument') return scriptFilterOf(script, okExit);
  const argv = command.with(call.scriptIndex, script);
  return { kind: 'filter', argv, okExit: okExit ?? (await analyseCommand(argv)).okExit };
}
