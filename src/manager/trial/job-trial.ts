import type { JobPlan } from '../../commands/job-plan.js';
import type { TrialRequest } from '../../commands/split-plan.js';
import type { Input } from '../../input/input.js';
import { InputSampler } from '../../input/sampler.js';
import type { JobId } from '../../model/events.js';
import { invariant } from '../../model/invariant.js';
import type { FilterWorker, StreamingReport } from '../../model/worker.js';
import { countNewlines } from '../../records/newlines.js';
import type { HeaderChoice } from '../../trial/header-rules.js';
import type { RunSample } from '../../trial/ports.js';
import { SampleRuns } from '../../trial/sample-runs.js';
import { Trial, type Finding, type TrialOptions } from '../../trial/trial.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { Context } from '../engine/context.js';
import type { JobOptions } from '../options.js';
import { SampleCheck, type SampleCheckOptions } from './sample-check.js';
import { sampleRunner, type SampleHost } from './sample-jobs.js';
import { JobSampleMerger } from './sample-merger.js';
import { reportedTrial } from './trial-events.js';

const JOB_SAMPLE: TrialOptions['size'] = { records: 101, recordsMs: 150 };

/** One command on one input. */
export interface TrialSubject {
  readonly path: string;
  readonly options: JobOptions;
  readonly input: Input;
  /** The plan that the trial is to bear out. */
  readonly plan: JobPlan;
  readonly spec: CommandSpec;
  readonly request: TrialRequest;
  /** The command's worker, before a runner has prepared it. */
  readonly worker: FilterWorker;
  /** Aborts when the input is closed. */
  readonly signal: AbortSignal;
}

export function subjectOf(
  job: Pick<TrialSubject, 'path' | 'options' | 'input' | 'signal'>,
  plan: JobPlan,
  spec: CommandSpec,
  request: TrialRequest | undefined = plan.trialRequest,
): TrialSubject {
  const { worker } = spec;
  invariant(request && worker.kind === 'filter', 'a trial of a plan that wants none');
  return { ...job, plan, spec, request, worker };
}

/**
 * Tries the command for one job, unless another job's trial answers for it. `version` changes with its
 * scripts.
 */
export async function tryForJob(
  context: Context,
  id: JobId,
  subject: TrialSubject,
  version: string,
): Promise<{ finding: Finding; isOwn: boolean }> {
  const { input, options, request } = subject;
  const sampler = await InputSampler.of(input);
  const { argv, env } = workerToTry(subject);
  const headerLines = countNewlines(input.header);
  const choices = [headerChoiceOf(subject), options.outputHeader, options.lineNumbers, options.okExit];
  const key = JSON.stringify([
    argv,
    env,
    version,
    input.format,
    headerLines,
    request.isAnalysed,
    choices,
    options.merge,
  ]);
  const tried = { bytes: input.source.available, comments: sampler.comments };
  return context.trials.findingFor(key, tried, () =>
    reportedTrial(context.emit, id, () => runTrial(context.sampleHost, subject, sampler, JOB_SAMPLE)),
  );
}

export function runTrial(
  host: SampleHost,
  subject: TrialSubject,
  sampler: InputSampler,
  size: TrialOptions['size'],
): Promise<Finding> {
  const { options, request } = subject;
  return new Trial({
    sampler,
    size,
    runSample: runnerFor(host, subject, subject.signal),
    merger: request.triesMerge ? new JobSampleMerger(host, subject, options.merge) : undefined,
    headerChoice: headerChoiceOf(subject),
    outputHeader: options.outputHeader,
    isAnalysed: request.isAnalysed,
    numbersLines: options.lineNumbers === true,
  }).run();
}

/** `signal` aborts when the job is cancelled. The check outlasts the job's input. */
export function sampleCheckFor(
  host: SampleHost,
  subject: TrialSubject,
  signal: AbortSignal,
  options: Omit<SampleCheckOptions, 'runSample'>,
): SampleCheck {
  return new SampleCheck({ ...options, runSample: runnerFor(host, subject, signal) });
}

/** What a mapper counts for the header alone, if it can be run on that. */
export async function reportForHeader(
  host: SampleHost,
  subject: TrialSubject,
): Promise<StreamingReport | undefined> {
  const runs = new SampleRuns(runnerFor(host, subject, subject.signal));
  const { report } = await runs.start(subject.input.header).result;
  return report;
}

function runnerFor(host: SampleHost, subject: TrialSubject, signal: AbortSignal): RunSample {
  const { path, options } = subject;
  return sampleRunner(
    host,
    { worker: workerToTry(subject), path, numbersLines: options.lineNumbers === true, local: options.local },
    signal,
  );
}

function workerToTry({ worker, request }: TrialSubject): FilterWorker {
  const { part } = request;
  return part ? { ...worker, argv: part.argv, okExit: part.okExit } : worker;
}

function headerChoiceOf({ options, request }: TrialSubject): HeaderChoice {
  if (request.treatsHeaderAsData) return 'none';
  return options.header !== undefined || request.isAnalysed ? 'given' : 'open';
}
