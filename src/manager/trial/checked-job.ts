// What the checks of a job's cuts are made from: the plan, and what its trial has left.
import { setTimeout as sleep } from 'node:timers/promises';
import { holdingOf } from '../../commands/job-plan.js';
import { InputSampler } from '../../input/sampler.js';
import { MAIN_OUTPUT } from '../../model/edges.js';
import { NO_FILES, hasFiles, ruleFor, type FileRules } from '../../model/held-files.js';
import { RETRIES_DEFAULT } from '../../model/limits.js';
import type { Guard } from '../../posix/processes/guard.js';
import { CutJudge, type CutJudgeOptions, type CutWindows } from '../../trial/cut-judge.js';
import type { OutputRule, Side } from '../../trial/cut-outputs.js';
import type { RunSample } from '../../trial/ports.js';
import { DEFAULT_LIMITS } from '../../trial/sample-runs.js';
import { bytesOf } from '../../trial/sample.js';
import type { Baseline } from '../../trial/trial.js';
import { stagedStdinOf } from '../setup/holding.js';
import type { CheckedJob } from './cut-checks.js';
import type { TrialSubject } from './job-trial.js';

const SAMPLED = { rare: 32, common: 11 };

export interface CheckedCommand {
  readonly runSample: RunSample;
  readonly guard: Guard;
  readonly baseline: Baseline | undefined;
  /** The trial was on another input, and the command can be given this one's rare records in any order. */
  readonly triesRareRecords: boolean;
}

/** `subject.plan` is split on its trial's word. */
export function checkedJobOf(subject: TrialSubject, command: CheckedCommand): CheckedJob {
  const { input, spec, request, options, worker } = subject;
  const numbersLines = options.lineNumbers === true;
  return {
    input,
    judge: new CutJudge(judgeOptionsOf(subject, command)),
    layout: { further: worker.files?.further ?? [], hasHeldFiles: hasFiles(rulesOf(subject)) },
    hidesTriedOutput: request.part !== undefined && spec.division?.hidesLeadingOutput !== false,
    setsFirstLineApart: spec.laterWorker !== undefined,
    numbersLines,
    guard: command.guard,
    rareRecords: command.triesRareRecords && !numbersLines ? () => rareRecordsOf(subject) : undefined,
  };
}

export function judgeOptionsOf(
  subject: TrialSubject,
  { runSample, baseline }: CheckedCommand,
): CutJudgeOptions {
  const { input, plan, options, worker } = subject;
  const { isRepeated } = plan.header;
  // A command may fail on purpose in its first attempt.
  const attempt = (options.retries ?? RETRIES_DEFAULT) + 1;
  const { seesOwnChanges = true, opensInput } = holdingOf(plan) ?? {};
  const view = { seesOwnChanges, stagedStdin: opensInput ? stagedStdinOf(worker) : undefined };
  const joined = rulesOf(subject).named.filter(([, { kind }]) => kind === 'joined');
  return {
    baseline,
    pause: (ms) => sleep(ms),
    names: [MAIN_OUTPUT, ...(worker.files?.further ?? []), ...joined.map(([name]) => name)],
    ruleOf: (name) => outputRuleOf(subject, name),
    run: (bytes, position) =>
      runSample({ input: bytes, position: { ...position, attempt }, ...DEFAULT_LIMITS, ...view }).result,
    inputOf: (records) => {
      if (!isRepeated) return records;
      const bytes = Buffer.concat([input.header, records]);
      return input.frame?.close(bytes) ?? bytes;
    },
  };
}

function rulesOf({ plan }: TrialSubject): FileRules {
  return holdingOf(plan)?.rules ?? NO_FILES;
}

/** Unset for an output that is not compared. A constant file is compared when it is joined. */
function outputRuleOf(subject: TrialSubject, name: string): OutputRule | undefined {
  const { outputLines = 0, trailer, furtherLines, furtherTrailers } = subject.plan.header;
  if (name === MAIN_OUTPUT) return { headerLines: outputLines, trailer };
  if (subject.worker.files?.further.includes(name)) {
    const headerLines = furtherLines?.[name];
    return headerLines === undefined ? undefined : { headerLines, trailer: furtherTrailers?.[name] };
  }
  const rule = ruleFor(rulesOf(subject), name);
  if (rule?.kind === 'same') return rule.digest === undefined ? { headerLines: 0 } : undefined;
  return rule?.kind === 'joined' ? rule : undefined;
}

/** The rare records twice, and then once more after some common ones, whose output they must not change. */
async function rareRecordsOf({ input }: TrialSubject): Promise<CutWindows | undefined> {
  const sampler = await InputSampler.of(input);
  const rare = (await sampler.rare(SAMPLED.rare)).filter(({ offset }) => offset >= input.header.length);
  if (rare.length === 0) return undefined;
  const common = await sampler.spread(SAMPLED.common, 0);
  const sideOf = (bytes: Buffer): Side => ({
    start: input.header.length,
    bytes,
    workBytes: bytes.length,
    hasSucceeded: false,
  });
  return { left: sideOf(bytesOf([...rare, ...rare])), right: sideOf(bytesOf([...common, ...rare])) };
}
