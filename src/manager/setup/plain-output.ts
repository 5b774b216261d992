// Where the output of a run on the whole input may go out before that run has ended.
import type { JobPlan } from '../../commands/job-plan.js';
import type { Destination } from '../../output/destination.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { Context } from '../engine/context.js';
import type { Task } from '../task.js';
import { isMerged } from './shape.js';

interface PlacedJob {
  readonly task: Task;
  readonly destination: Destination;
  readonly jobIndex: number;
}

/** Whether what such a run prints is the job's output as it is, and no other job's can come before it. */
export function printsAsItIs(
  { unordered }: Context,
  { task, destination, jobIndex }: PlacedJob,
  plan: JobPlan,
  spec: CommandSpec,
): boolean {
  const { worker } = spec;
  const isPlainFilter = worker.kind === 'filter' && !worker.shipped && !worker.files && !worker.streaming;
  const isFirst = jobIndex === 0 && !unordered;
  const isPathToStream = task.input.kind === 'path' && destination.path === undefined;
  return isPathToStream && isPlainFilter && isFirst && !isMerged(plan, spec);
}

/** A work that may yet be cut must keep its output for a check, and a fall-back must compare its own. */
export function mayWriteThrough(context: Context, job: PlacedJob, plan: JobPlan, spec: CommandSpec): boolean {
  const staysOneWork = !plan.isSplit && plan.mayBeCutLater === undefined && !plan.isFallBack;
  return staysOneWork && printsAsItIs(context, job, plan, spec);
}
