// Notices for a command that gives one answer for all of its input, such as a count or a sorted list.
import type { SplitPlan } from '../../commands/split-plan.js';
import { describeReason, type Veto } from '../../commands/wording/reasons.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { Context } from '../engine/context.js';
import type { JobOptions } from '../options.js';
import type { Task } from '../task.js';

const ANSWER_FOR_EACH_FILE =
  'each file gets an answer of its own, one after another; --as-one (asOne in a flow) gives one for them all';

/** Says once for a run that several files' answers follow each other in one output, and are not combined. */
export function noteAnswerForEachFile(
  { notice }: Pick<Context, 'notice'>,
  { task, jobIndex }: { readonly task: Task; readonly jobIndex: number },
  { worker }: CommandSpec,
  plan: SplitPlan,
): void {
  const followsAnotherFile = task.input.kind === 'path' && task.output.kind === 'shared' && jobIndex > 0;
  // A mapper's answers are combined by its reducer.
  const isUsersCommand = worker.streaming === undefined;
  const couldBeOne = !task.options.asOne && !task.options.paired;
  if (followsAnotherFile && isUsersCommand && couldBeOne && givesOneAnswer(plan))
    notice('info', ANSWER_FOR_EACH_FILE, ANSWER_FOR_EACH_FILE);
}

/** Why the job runs as one work, in words. Unset where it is split. */
export function oneWorkReasonOf(plan: SplitPlan, { batch, merge }: JobOptions): string | undefined {
  if (!plan.oneWork) return undefined;
  const reason = describeReason(plan.oneWork);
  const mayWantBatches = batch !== undefined && merge === undefined && givesOneAnswer(plan);
  return mayWantBatches ? `${reason}. For an answer to each batch, give --merge concat` : reason;
}

/** Whether the plan knows that the outputs for two inputs, joined, are not the output for both. */
function givesOneAnswer({ merge, oneWork }: SplitPlan): boolean {
  if (oneWork?.kind === 'vetoed') return isAboutAnswer(oneWork.veto);
  if (merge.kind !== 'concat') return true;
  return oneWork?.kind === 'tried' && ['differs', 'printsOneAnswer'].includes(oneWork.verdict.kind);
}

/** The other vetoes are about a command's files, or about where its records end. */
function isAboutAnswer(veto: Veto): boolean {
  if (veto.kind === 'use')
    return veto.objection.kind !== 'fileOperand' && veto.objection.kind !== 'printsToFile';
  return ['mergeInsideScript', 'mergeInInnerShell', 'mergeWithPlaceholders', 'testsGrepStatus'].includes(
    veto.kind,
  );
}
