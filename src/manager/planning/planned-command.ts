// What `decide` is told of a job's command and its input.
import type { PlannedCommand } from '../../commands/decide.js';
import type { InputFacts } from '../../commands/split-plan.js';
import type { Input } from '../../input/input.js';
import { descriptorOf, terminatorOf } from '../../records/formats.js';
import { splitRequestOf, type CommandSpec, type PlannedSpec } from '../command/command-spec.js';
import type { DivisibleCommand } from '../command/division-specs.js';
import type { JobOptions } from '../options.js';

export interface CommandWays extends PlannedCommand {
  readonly whole: PlannedSpec;
  readonly ways: readonly PlannedSpec[];
}

export async function waysOf(spec: CommandSpec, options: JobOptions): Promise<CommandWays> {
  // A spec that is passed on as it is finds its divisions again, in its next job.
  const whole = spec.splitRequest ? (spec as PlannedSpec) : { ...spec, splitRequest: splitRequestOf(spec) };
  const divisible = divisibleCommandOf(whole, options);
  const ways = divisible
    ? await (await import('../command/division-specs.js')).specsToTry(divisible)
    : [whole];
  return { whole, ways, isSplitAsAsked: options.split === true, hasBatches: options.batch !== undefined };
}

/** The way that has this key in a plan. */
export function wayOf({ whole, ways }: CommandWays, key: string | undefined): PlannedSpec | undefined {
  return key === undefined ? whole : ways.find(({ division }) => division?.key === key);
}

/** `isCompressed` says that `input` is a compressed file's decompressed bytes. */
export function factsOf(input: Input, isCompressed: boolean): InputFacts {
  return {
    content: descriptorOf(input.format).content,
    isFastq: input.format.kind === 'fastq',
    terminator: terminatorOf(input.format),
    hasHeader: input.header.length > 0,
    isCompressed,
    indivisible: input.indivisible,
    sample: input.sample,
  };
}

/** Unset where the user or a feature has said how the command is to be run, or there is nothing to divide. */
function divisibleCommandOf(whole: PlannedSpec, options: JobOptions): DivisibleCommand | undefined {
  const request = whole.splitRequest;
  const isUsersOwn = (options.command ?? options.script) !== undefined;
  if (!isUsersOwn || request.command.kind !== 'filter') return undefined;
  // A placeholder stands for a file of one work, which a serial stage does not have.
  if (whole.worker.kind !== 'filter' || whole.worker.files) return undefined;
  const { analysis } = request.command;
  const { pipeline, veto, merge } = analysis;
  if (!pipeline || request.merge !== undefined || request.oneWorkFor !== undefined) return undefined;
  const hasNoBetterWay = pipeline.stages.length === 1 && !veto && merge.kind !== 'sorted';
  return hasNoBetterWay ? undefined : { whole, analysis, pipeline, options };
}
