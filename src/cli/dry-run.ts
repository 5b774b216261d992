import type { StagePlan } from '../commands/division/describe.js';
import { holdingOf, type JobPlan } from '../commands/job-plan.js';
import { describeFiles } from '../commands/wording/file-text.js';
import { describeVerdict } from '../commands/wording/verdict-text.js';
import { commandSpecOf } from '../manager/command/command-spec.js';
import type { Job } from '../manager/job.js';
import type { Manager } from '../manager/manager.js';
import type { JobOptions } from '../manager/options.js';
import { pathInputsOf } from '../manager/task.js';
import { inputName } from '../model/stdin.js';
import { printable } from '../model/text.js';
import { collecting } from '../output/collecting.js';
import { print } from './print.js';

/** A longer stage is not lined up with the others. */
const STAGE_COLUMNS_MAX = 40;

/** Opens each file as its job would, with a trial where that needs one, and prints its plan or commands. */
export async function printSplitPlans(
  manager: Manager,
  files: readonly string[],
  options: JobOptions,
): Promise<void> {
  const spec = await commandSpecOf(options);
  const trials: string[] = [];
  manager.on('event', (event) => {
    if (event.event === 'trial-ended') trials.push(`  a trial: ${event.reason}`);
  });
  for (const input of pathInputsOf(files, options)) {
    const job: Job = manager.host.submit({
      input,
      output: { kind: 'shared', destination: collecting().destination, order: 'done' },
      options,
      spec: () => Promise.resolve(spec),
      inspect: async (plan, commandLines) => {
        if (commandLines) {
          for await (const line of commandLines) print(`${line.replace(/[^\t\n]+/g, printable)}\n`);
          return;
        }
        const lines = [
          ...planLines(job.path, plan, options),
          ...fileLines(job.path, plan),
          ...trials.splice(0),
        ];
        print(`${lines.map(printable).join('\n')}\n`);
      },
    });
    await job.summary;
  }
}

function planLines(path: string, plan: JobPlan, options: JobOptions): string[] {
  const { isSplit, oneWorkReason, stages, trial } = plan;
  const name = inputName(path);
  const untoldReason =
    trial?.verdict?.kind === 'none' ? describeVerdict(trial.verdict) : 'there is nothing to cut';
  if (!isSplit) return [`${name}: one work: ${oneWorkReason ?? untoldReason}`];
  if (options.merge !== undefined) return [`${name}: split, and merged as --merge says`];
  if (stages.length === 0) return [`${name}: split, since its worker takes one record at a time`];
  return [`${name}: split${options.split ? ', with no trial' : ''}`, ...table(stages)];
}

function fileLines(path: string, plan: JobPlan): string[] {
  const holding = holdingOf(plan);
  return holding ? describeFiles(inputName(path), holding, plan.header).map((line) => `  ${line}`) : [];
}

function table(stages: readonly StagePlan[]): string[] {
  // A stage may span lines, or hold a terminal's control codes.
  const shown = (text: string): string => text.replace(/\p{Cc}+/gu, ' ');
  const width = Math.min(STAGE_COLUMNS_MAX, Math.max(...stages.map(({ text }) => shown(text).length)));
  return stages.map(
    ({ place, text, reason }) => `  ${place.padEnd(8)}  ${shown(text).padEnd(width)}  ${reason}`,
  );
}
