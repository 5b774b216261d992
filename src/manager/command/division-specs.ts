import { scriptFilterOf } from '../../commands/checks/script-filter.js';
import { divisionsOf, type Division } from '../../commands/division/divide.js';
import type { CommandAnalysis, PlainPipeline } from '../../commands/pipeline.js';
import { shellCallOf } from '../../commands/shell/shell-call.js';
import { isVouchedFor, type SplitRequest } from '../../commands/split-plan.js';
import type { FilterWorker } from '../../model/worker.js';
import type { SerialStages } from '../../output/merges/merge.js';
import type { CommandOptions, JobOptions } from '../options.js';
import { readingFieldsOf, type PlannedSpec } from './command-spec.js';
import { filterWorkerOf } from './filter-worker.js';

const specsByWhole = new WeakMap<PlannedSpec, Promise<PlannedSpec[]>>();

/** A command that can be divided between works, a merge and serial stages. */
export interface DivisibleCommand {
  /** The spec of the command as it was typed. */
  readonly whole: PlannedSpec;
  readonly analysis: CommandAnalysis;
  readonly pipeline: PlainPipeline;
  readonly options: JobOptions;
}

/** The specs that a job is to try in turn, until one lets it be split. `whole` may be among them. */
export function specsToTry(command: DivisibleCommand): Promise<PlannedSpec[]> {
  const specs = specsByWhole.get(command.whole) ?? makeSpecs(command);
  specsByWhole.set(command.whole, specs);
  return specs;
}

async function makeSpecs(command: DivisibleCommand): Promise<PlannedSpec[]> {
  const { whole, analysis, pipeline, options } = command;
  const divisions = divisionsOf(pipeline, !options.split).filter(({ isWhole }) => !isWhole);
  const specs = await Promise.all(divisions.map((division) => specOf(command, division)));
  if (analysis.veto) return specs;
  const hasMergingDivision =
    analysis.merge.kind !== 'concat' && divisions.some(({ merged }) => merged.length > 0);
  // Such a division has its leading stages tried alone, and may count in place of sorting.
  const gainsByDividing = hasMergingDivision && (!isVouchedFor(analysis) || divisions[0]?.usesTally);
  return gainsByDividing ? specs : [whole, ...specs];
}

async function specOf(command: DivisibleCommand, division: Division): Promise<PlannedSpec> {
  const { whole, options } = command;
  const { analysis, firstScript, laterScript, usesTally, hasTap } = division;
  // --ok-exit judges the pipeline's last stage.
  const okExit = division.serialScript === undefined && division.worksGiveStatus ? options.okExit : undefined;
  const sorts = analysis.merge.kind === 'sorted' || analysis.merge.kind === 'counted';
  const workerFor = async (script: string): Promise<FilterWorker> => ({
    ...(await filterOf(script, options, okExit)),
    usesTally,
    hasTap,
    scratch: sorts || hasTap ? 'GANGSAW_SCRATCH' : undefined,
  });
  const tried = division.needsBareOutput ? await filterOf(division.trialScript, options) : undefined;
  const splitRequest: SplitRequest = {
    command: { kind: 'filter', analysis, division: { tried, needsVerdict: division.needsVerdict } },
    outputHeader: options.outputHeader,
  };
  return {
    ...whole,
    ...readingFieldsOf(splitRequest),
    division,
    worker: await workerFor(firstScript),
    laterWorker: laterScript === firstScript ? undefined : await workerFor(laterScript),
    serial: await serialStagesOf(division, options),
    allowsUnread: division.endsEarly,
  };
}

async function serialStagesOf(
  { merged, serial, serialScript, analysis }: Division,
  options: CommandOptions,
): Promise<SerialStages | undefined> {
  if (serialScript === undefined) return undefined;
  const worker = await filterOf(serialScript, options, options.okExit);
  const stages = analysis.merge.kind === 'totals' ? [...merged, ...serial] : serial;
  return { worker, text: stages.map(({ text }) => text).join(' | ') };
}

/** A part of the pipeline runs in the user's own shell, under the same rules as the whole would. */
async function filterOf(
  script: string,
  { command }: CommandOptions,
  okExit?: readonly number[],
): Promise<FilterWorker> {
  const call = command && shellCallOf(command);
  if (!command || call?.from !== 'argument') return scriptFilterOf(script, okExit);
  return filterWorkerOf(command.with(call.scriptIndex, script), { command, okExit });
}
