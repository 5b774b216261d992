// What a user should know of a job's plan. Of the jobs with the same thing to say, only the first says it.
import { holdingOf, type JobPlan } from '../../commands/job-plan.js';
import { describeVerdict } from '../../commands/wording/verdict-text.js';
import type { Notice } from '../../model/events.js';
import type { ContainerName } from '../../model/format.js';
import { inputName } from '../../model/stdin.js';
import { excerpt } from '../../model/text.js';
import { containerNamedBy } from '../../output/conversion/conversion.js';
import type { Destination } from '../../output/destination.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { Context } from '../engine/context.js';
import { inputNameOf, type Task } from '../task.js';

const ANSWER_FOR_EACH_FILE =
  'each file gets an answer of its own, one after another; --as-one gives one for them all';
const REPORT_FOR_EACH_WORK =
  'the command reports totals on stderr, and each work will print its own, for its part of the input';

/** Tells of what is unusual about the works to come. */
export function noteWorks({ notice }: Context, task: Task, plan: JobPlan, { division }: CommandSpec): void {
  const note = (level: Notice['level'], text: string): void =>
    notice(level, `${inputName(inputNameOf(task))}: ${text}`, text);
  const verdict = plan.isSplit ? plan.trial?.verdict : undefined;
  if (verdict?.kind === 'splits' && verdict.reportsTotals) note('info', REPORT_FOR_EACH_WORK);
  const [log] = holdingOf(plan)?.rules.named.find(([, rule]) => rule.kind === 'log') ?? [];
  if (log !== undefined)
    note('info', `${inputName(log)} is taken for a log, and gets each work's own lines in turn`);
  if (verdict?.kind === 'none') {
    const premise = plan.trialRequest?.triesMerge ? 'the merge suits it' : 'it treats each record by itself';
    const condition = `the output is right only if ${premise}`;
    note('warning', `split as you asked, with no evidence: ${describeVerdict(verdict)}; ${condition}`);
  }
  if (plan.serialReason === undefined) return;
  const stage = division?.serial[0]?.name ?? 'the last stages';
  note('info', `running ${stage} once, after the works: ${plan.serialReason}`);
}

/** Under --each, a table of one column looks the same with a header as without. */
export function noteUnusedHeader({ notice }: Context, task: Task, names: readonly string[]): void {
  if (names.length !== 1) return;
  const text = `${excerpt(names[0]!)} is taken for the header, and is not run; --header 0 would run it`;
  notice('info', `${inputName(inputNameOf(task))}: ${text}`, text);
}

/** For a job that follows another in its output: says that their answers are not combined. */
export function noteAnswerForEachFile(
  { notice }: Context,
  task: Task,
  plan: JobPlan,
  spec: CommandSpec,
): void {
  // A mapper's answers are combined by its reducer.
  const isUsersCommand = spec.worker.streaming === undefined;
  const couldBeOne = task.output.kind === 'shared' && !task.options.asOne && !task.options.paired;
  if (plan.givesOneAnswer && isUsersCommand && couldBeOne)
    notice('info', ANSWER_FOR_EACH_FILE, ANSWER_FOR_EACH_FILE);
}

/** For a job that shares its output, and prints a whole file. A reader may see only one of several. */
export function noteUnjoinedFiles(
  { notice }: Context,
  { path = '' }: Destination,
  name: ContainerName,
): void {
  if (containerNamedBy(path) !== undefined) return;
  const fact = 'each input gives a whole file, and these only follow one another';
  notice('warning', `${fact}; -o NAME.${name} would join them`, 'unjoined files');
}
