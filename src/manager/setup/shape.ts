import { planSplit, type SplitPlan, type TrialOutcome } from '../../commands/split-plan.js';
import type { Input } from '../../input/input.js';
import type { RunnerTraits } from '../../model/runner-traits.js';
import { keyOf } from '../../model/worker.js';
import type { JobShape } from '../../plan/facts.js';
import { descriptorOf, terminatorOf } from '../../records/formats.js';
import { splitRequestOf, type CommandSpec } from '../command/command-spec.js';
import { takesArrays } from './format-for.js';

/** A job's split plan. `isCompressed` says that `input` is a compressed file's decompressed bytes. */
export function splitPlanOf(
  spec: CommandSpec,
  input: Input,
  isCompressed: boolean,
  trial?: TrialOutcome,
): SplitPlan {
  return planSplit(
    splitRequestOf(spec),
    {
      content: descriptorOf(input.format).content,
      terminator: terminatorOf(input.format),
      hasHeader: input.header.length > 0,
      isCompressed,
      indivisible: input.indivisible,
      sample: input.sample,
    },
    trial,
  );
}

/** Whether the header goes to the later works too. */
export function repeatsHeader(spec: CommandSpec, input: Input): boolean {
  const needsFrame = descriptorOf(input.format).framing !== undefined && takesArrays(spec);
  return input.header.length > 0 && (spec.header !== 'first' || needsFrame);
}

/** What the scheduler needs to know of a job. */
export function shapeOf(
  spec: CommandSpec,
  input: Input,
  divisible: boolean,
  runner: RunnerTraits,
): Omit<JobShape, 'size'> {
  const { worker } = spec;
  return {
    divisible,
    headerEnd: divisible ? input.header.length : 0,
    probesHeader:
      divisible &&
      repeatsHeader(spec, input) &&
      spec.header === 'stripped' &&
      spec.outputHeader === undefined,
    workerKey: keyOf(worker),
    style: spec.style ?? (worker.kind === 'persistent' ? 'persistent' : 'filter'),
    runner,
    allowsUnread: spec.allowsUnread === true,
    merged: spec.merge !== undefined,
    mayHaveLastingEffect: worker.kind === 'filter' && !worker.shipped && !isVouchedFor(spec),
    lastWord: lastWordOf(spec),
  };
}

function isVouchedFor({ splitRequest }: CommandSpec): boolean {
  if (splitRequest?.command.kind !== 'filter') return false;
  return splitRequest.command.analysis.stages.every(({ verdict }) => verdict.kind === 'vouched');
}

/** No serial run says what a sample, a phase of a map/reduce or a merge of the user's prints on failing. */
function lastWordOf({ worker, splitRequest }: CommandSpec): JobShape['lastWord'] {
  if (worker.kind !== 'filter' || worker.shipped || worker.confined || worker.streaming) return undefined;
  if (splitRequest?.merge === undefined) return 'ofInput';
  return splitRequest.merge === 'concat' ? 'ofRange' : undefined;
}
