import { NO_EVIDENCE, decide } from '../commands/decide.js';
import { needsCutChecks, type JobPlan } from '../commands/job-plan.js';
import { mergeTrialOf, type InputFacts } from '../commands/split-plan.js';
import { InputSampler } from '../input/sampler.js';
import { commandSpecOf } from '../manager/command/command-spec.js';
import type { JobHost } from '../manager/job-host.js';
import type { JobOptions } from '../manager/options.js';
import { factsOf, wayOf, waysOf, type CommandWays } from '../manager/planning/planned-command.js';
import { readRecords } from '../manager/setup/format-for.js';
import { openSourceOf } from '../manager/setup/open-input.js';
import type { PathInput } from '../manager/task.js';
import { runTrial, subjectOf } from '../manager/trial/job-trial.js';
import { GangsawError, reasonOf, usageError } from '../model/errors.js';
import type { Source } from '../model/source.js';
import { publicPath } from '../model/url.js';
import type { Finding } from '../trial/trial.js';
import { checkRealCuts, type RealCuts } from './real-cuts.js';

const CHECK_SAMPLE = { records: 1009, recordsMs: 2000 };

export type CheckResult = CheckFinding & {
  /** The command is a pipeline whose later stages can run once, after the works. */
  readonly hasDivisions?: boolean;
};

type CheckFinding =
  /** The table, or the input, has settled it, and the command was not run. */
  | { readonly kind: 'known' }
  | { readonly kind: 'oneWork'; readonly reason: string }
  /** `mendingMerge` is a --merge under which the outputs agree, where they do not without one. */
  | {
      readonly kind: 'tried';
      readonly finding: Finding;
      readonly mendingMerge?: string;
      readonly cuts?: RealCuts;
    }
  /** The user gave --merge. */
  | { readonly kind: 'merged'; readonly finding: Finding };

type CheckedJob = Parameters<typeof subjectOf>[0];

/**
 * Tries a command as a job's trial does, on a larger sample, and then on some real cuts. Every run is
 * confined.
 */
export async function check(host: JobHost, file: PathInput, options: JobOptions): Promise<CheckResult> {
  const spec = await commandSpecOf(options);
  if (spec.worker.kind !== 'filter')
    throw usageError('check takes a filter: a module or a persistent worker is always split');
  const { path } = file;
  const name = publicPath(path);
  let source: Source | undefined;
  try {
    const resources = { guard: host.temp, spill: host.store.spill };
    source = await openSourceOf({ input: file, options }, spec, resources);
    const input = await readRecords(path, source, { options, spec, resources, hasRejects: false });
    const facts = factsOf(input, source.isCompressedFile);
    source = input.source;
    // A check has its trial whatever the flags say.
    const command = { ...(await waysOf(spec, options)), isSplitAsAsked: false, hasBatches: false };
    const plan = decide(command, facts, NO_EVIDENCE);
    const job = { path: name, options, input, task: { input: file }, signal: new AbortController().signal };
    const finding = await checkPlan(host, job, command, facts, plan);
    if (host.stopped) throw host.stopped.reason;
    return { ...finding, hasDivisions: plan.isSplit && command.ways.some(({ division }) => division) };
  } catch (error) {
    throw host.stopped ? host.stopped.reason : new GangsawError(`${name}: ${reasonOf(error)}`);
  } finally {
    source?.close();
  }
}

/** `plan` is the one that a job would start with. */
async function checkPlan(
  host: JobHost,
  job: CheckedJob,
  command: CommandWays,
  facts: InputFacts,
  plan: JobPlan,
): Promise<CheckFinding> {
  const { whole } = command;
  if (plan.oneWorkReason !== undefined) return { kind: 'oneWork', reason: plan.oneWorkReason };
  const sampler = await InputSampler.of(job.input);
  const tryMerge = (): Promise<Finding> => {
    // Under any --merge, each work runs the command as it was typed.
    const fixedWay = { splitRequest: { ...whole.splitRequest, merge: 'concat' } };
    const merged = decide(command, facts, { ...NO_EVIDENCE, fixedWay });
    return runTrial(host, subjectOf(job, merged, whole, mergeTrialOf(whole)), sampler, CHECK_SAMPLE);
  };
  if (job.options.merge !== undefined) return { kind: 'merged', finding: await tryMerge() };
  if (!plan.trialRequest) return { kind: 'known' };
  const way = wayOf(command, plan.division) ?? whole;
  const finding = await runTrial(host, subjectOf(job, plan, way), sampler, CHECK_SAMPLE);
  const trials = new Map([[plan.division, { verdict: finding.verdict, holding: finding.holding }]]);
  const tried = decide(command, facts, { ...NO_EVIDENCE, trials, fixedWay: way });
  if (needsCutChecks(tried))
    return { kind: 'tried', finding, cuts: await checkRealCuts(host, subjectOf(job, tried, way), finding) };
  const { kind } = finding.verdict;
  if (kind !== 'differs' && kind !== 'printsOneAnswer') return { kind: 'tried', finding };
  return { kind: 'tried', finding, mendingMerge: (await tryMerge()).merge };
}
