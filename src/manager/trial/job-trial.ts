import type { JobPlan } from '../../commands/job-plan.js';
import type { TrialRequest } from '../../commands/split-plan.js';
import type { Input } from '../../input/input.js';
import { InputSampler } from '../../input/sampler.js';
import type { JobId } from '../../model/events.js';
import type { Footprint } from '../../model/footprint.js';
import { invariant } from '../../model/invariant.js';
import type { Objection } from '../../model/verdict.js';
import type { FilterWorker } from '../../model/worker.js';
import { countNewlines } from '../../records/newlines.js';
import type { HeaderChoice } from '../../trial/header-rules.js';
import type { RunSample } from '../../trial/ports.js';
import { Trial, type Finding, type TrialOptions } from '../../trial/trial.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { Context } from '../engine/context.js';
import type { JobOptions } from '../options.js';
import { stageableOf, type StagedJob } from '../setup/holding.js';
import { sampleRunner, type SampleCommand, type SampleHost } from './sample-jobs.js';
import { JobSampleMerger } from './sample-merger.js';
import type { TriedInput } from './shared-trials.js';
import { reportedTrial } from './trial-events.js';

const JOB_SAMPLE: TrialOptions['size'] = { records: 101, recordsMs: 150 };

/** One command on one input. */
export interface TrialSubject {
  readonly path: string;
  readonly options: JobOptions;
  readonly input: Input;
  readonly task: StagedJob['task'];
  /** The plan that the trial is to bear out. */
  readonly plan: JobPlan;
  readonly spec: CommandSpec;
  readonly request: TrialRequest;
  /** What the trial runs, before a runner has prepared it. */
  readonly worker: FilterWorker;
  /** Ends the samples' runs. */
  readonly signal: AbortSignal;
  /** They run beside the job's lead. */
  readonly yields?: boolean;
  /** The finding is to say which files they have read. */
  readonly notesReads?: boolean;
}

export interface JobFinding {
  readonly finding: Finding;
  /** Whether the samples were from this job's input. */
  readonly isOwn: boolean;
  /** Replaces the finding, for the jobs that are still to ask for it. */
  readonly overrule: (objection: Objection) => Promise<void>;
}

/** Keeps findings from one run to the next. */
export interface StoredTrials {
  findingFor(key: string, input: TriedInput): Promise<Finding | undefined>;
  keepFinding(key: string, tried: TriedInput, finding: Finding): Promise<void>;
}

export function subjectOf(
  job: Pick<TrialSubject, 'path' | 'options' | 'input' | 'task' | 'signal'>,
  plan: JobPlan,
  spec: CommandSpec,
  request: TrialRequest | undefined = plan.trialRequest,
): TrialSubject {
  const { worker } = spec;
  invariant(request && worker.kind === 'filter', 'a trial of a plan that wants none');
  const { argv, okExit } = request.part ?? worker;
  return { ...job, plan, spec, request, worker: { ...worker, argv, okExit } };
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
  stored: StoredTrials | undefined,
): Promise<JobFinding> {
  const { input, options, request } = subject;
  const sampler = await InputSampler.of(input);
  const { argv, env } = subject.worker;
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
  const tried = { bytes: input.source.available, comments: sampler.comments, path: subject.path };
  const overrule = async (objection: Objection): Promise<void> => {
    const finding = context.trials.overrule(key, tried, objection);
    await stored?.keepFinding(key, tried, finding);
  };
  const earlier = await stored?.findingFor(key, tried);
  if (earlier) return { finding: earlier, isOwn: false, overrule };
  const found = await context.trials.findingFor(key, tried, () =>
    reportedTrial(context.emit, id, () => runTrial(context.sampleHost, subject, sampler, JOB_SAMPLE)),
  );
  if (found.isOwn) await stored?.keepFinding(key, tried, found.finding);
  return { ...found, overrule };
}

export async function runTrial(
  host: SampleHost,
  subject: TrialSubject,
  sampler: InputSampler,
  size: TrialOptions['size'],
): Promise<Finding> {
  const { options, request, worker } = subject;
  const firstStdin = worker.files?.hasIn ? 'nothing' : 'work';
  const footprints: Footprint[] = [];
  const onFootprint = subject.notesReads
    ? (footprint: Footprint) => void footprints.push(footprint)
    : undefined;
  const finding = await new Trial({
    stagedStdin: stageableOf(subject, worker) && firstStdin,
    sampler,
    size,
    runSample: sampleRunnerFor(host, subject, onFootprint),
    merger: request.triesMerge ? new JobSampleMerger(host, subject, options.merge) : undefined,
    headerChoice: headerChoiceOf(subject),
    outputHeader: options.outputHeader,
    isAnalysed: request.isAnalysed,
    numbersLines: options.lineNumbers === true,
  }).run();
  const reads = footprints.flatMap((footprint) => footprint.reads);
  const written = new Set(footprints.flatMap((footprint) => footprint.written));
  return {
    ...finding,
    footprint: {
      reads: [...new Map(reads.map((read) => [read.name, read])).values()],
      written: [...written],
    },
  };
}

export function sampleRunnerFor(
  host: SampleHost,
  subject: TrialSubject,
  onFootprint?: SampleCommand['onFootprint'],
): RunSample {
  const { worker, path, options, signal, yields } = subject;
  return sampleRunner(
    host,
    {
      worker,
      path,
      numbersLines: options.lineNumbers === true,
      local: options.local,
      yields,
      onFootprint,
      stageable: stageableOf(subject, worker),
      container: subject.input.container,
    },
    signal,
  );
}

function headerChoiceOf({ options, request, input }: TrialSubject): HeaderChoice {
  if (input.container) return 'given';
  if (request.treatsHeaderAsData) return 'none';
  return options.header !== undefined || request.isAnalysed ? 'given' : 'open';
}
