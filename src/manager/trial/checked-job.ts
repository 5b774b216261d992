// What the checks of a job's cuts are made from: the plan, and what its trial has left.
import { setTimeout as sleep } from 'node:timers/promises';
import { InputSampler } from '../../input/sampler.js';
import { RETRIES_DEFAULT } from '../../model/limits.js';
import type { Guard } from '../../posix/processes/guard.js';
import { CutJudge, type CutJudgeOptions, type CutWindows } from '../../trial/cut-judge.js';
import type { Side } from '../../trial/cut-outputs.js';
import type { RunSample } from '../../trial/ports.js';
import { DEFAULT_LIMITS } from '../../trial/sample-runs.js';
import { bytesOf } from '../../trial/sample.js';
import type { Baseline } from '../../trial/trial.js';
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
    furtherOutputs: worker.files?.further.length ?? 0,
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
  const { isRepeated, outputLines, furtherLines } = plan.header;
  // A command may fail on purpose in its first attempt.
  const attempt = (options.retries ?? RETRIES_DEFAULT) + 1;
  const seesOwnChanges = baseline?.seesOwnChanges ?? true;
  return {
    baseline,
    pause: (ms) => sleep(ms),
    headerLines: [outputLines ?? 0, ...(worker.files?.further ?? []).map((file) => furtherLines?.[file])],
    run: (bytes, position) =>
      runSample({ input: bytes, position: { ...position, attempt }, ...DEFAULT_LIMITS, seesOwnChanges })
        .result,
    inputOf: (records) => {
      if (!isRepeated) return records;
      const bytes = Buffer.concat([input.header, records]);
      return input.frame?.close(bytes) ?? bytes;
    },
  };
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
