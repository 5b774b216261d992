import type { EarlierPlan, JobPlan, TrialFinding } from '../../commands/job-plan.js';
import { describeVerdict } from '../../commands/wording/verdict-text.js';
import type { Input } from '../../input/input.js';
import type { JobId } from '../../model/events.js';
import type { Runner } from '../../model/ports.js';
import { yieldsToWorkers, type Verdict } from '../../model/verdict.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import type { OutputCheck } from '../../output/output-check.js';
import type { StoredSample } from '../../protocol/journal-entries.js';
import { SampleRuns } from '../../trial/sample-runs.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { CommandVersion } from '../command/command-version.js';
import type { Context } from '../engine/context.js';
import { inputNameOf, type Task } from '../task.js';
import { sampleRunnerFor, subjectOf, tryForJob, type TrialSubject } from './job-trial.js';
import { SampleCheck } from './sample-check.js';
import { sampleFrom, storedFormOf, type TriedSample } from './stored-sample.js';

export type TrialEnd = 'inputClosed' | 'cancelled';

export interface TriedJob {
  readonly id: JobId;
  readonly task: Task;
  readonly input: Input;
  readonly runner: Runner;
  readonly commandVersion: CommandVersion;
  /** Gives a signal that aborts when the job's input is closed, or when the job is cancelled. */
  readonly signalFor: (end: TrialEnd) => AbortSignal;
  /** Called before the job begins to wait for a trial. */
  readonly onTrial: (job: Pick<TriedJob, 'runner' | 'input'>) => void;
}

/** One job's trials, and the samples against which its real output is then checked. */
export class JobTrials {
  readonly #context: Context;
  readonly #job: TriedJob;
  readonly #samples = new Map<JobPlan['division'], TriedSample>();

  constructor(context: Context, job: TriedJob) {
    this.#context = context;
    this.#job = job;
  }

  /** `plan` awaits this trial, and `spec` is its way to run the command. */
  async try(plan: JobPlan, spec: CommandSpec): Promise<TrialFinding> {
    const { id, commandVersion, onTrial } = this.#job;
    onTrial(this.#job);
    const version = JSON.stringify(commandVersion.digests);
    const { finding, isOwn } = await tryForJob(this.#context, id, this.#subject(plan, spec), version);
    const { verdict, lastingEffect, evidence } = finding;
    if (evidence) this.#samples.set(plan.division, { evidence, isOwnSample: isOwn });
    return { verdict, lastingEffect, splittableCommand: await this.#splittableCommand(verdict) };
  }

  /** The works of a run that was split untried can be kept only if a trial finds no fault with that. */
  async confirmUntried(plan: JobPlan, spec: CommandSpec, journal: JobJournal): Promise<TrialFinding> {
    const { verdict, lastingEffect } = await this.try(plan, spec);
    this.#samples.clear();
    if (!verdict || yieldsToWorkers(verdict)) return { verdict, lastingEffect };
    if (allowsUntriedSplit(verdict, this.#job.input.header.length > 0)) return { lastingEffect };
    const fault = `it was split with no trial, and ${describeVerdict(verdict)}`;
    throw journal.refusal(`${fault}; --split would carry on all the same`);
  }

  restore({ division }: EarlierPlan, sample: StoredSample): void {
    this.#samples.set(division, sampleFrom(sample));
  }

  /** What a journal is to keep beside the plan. */
  storedSampleOf({ division }: JobPlan): StoredSample | undefined {
    const sample = this.#samples.get(division);
    return sample && storedFormOf(sample);
  }

  /** `isResumed` says that an earlier run has seen some of the output. */
  checkFor(plan: JobPlan, spec: CommandSpec, isResumed: boolean): OutputCheck | undefined {
    const sample = this.#samples.get(plan.division);
    // Before a merge, the trial has seen other stages' output than the works print.
    if (!sample || !plan.isSplit || !plan.trialRequest || plan.trialRequest.part) return undefined;
    // The check outlasts the job's input.
    const runSample = sampleRunnerFor(this.#context.sampleHost, this.#subject(plan, spec, 'cancelled'));
    return new SampleCheck({ runSample, seesAllInOrder: !this.#context.unordered && !isResumed, ...sample });
  }

  /** Every work of a mapper counts the header again, and the totals must be told by how much. */
  async reportHeaderCounters(plan: JobPlan, spec: CommandSpec): Promise<void> {
    const { onReport } = this.#job.task;
    const isTriedWithHeader = plan.trialRequest && plan.trial?.verdict?.kind === 'splits';
    if (!onReport || !isTriedWithHeader || !plan.header.mayBePrinted) return;
    const runs = new SampleRuns(sampleRunnerFor(this.#context.sampleHost, this.#subject(plan, spec)));
    const { report } = await runs.start(this.#job.input.header).result;
    if (report) onReport(report, 'headerAlone');
  }

  #subject(plan: JobPlan, spec: CommandSpec, until: TrialEnd = 'inputClosed'): TrialSubject {
    const { task, input, signalFor } = this.#job;
    const job = { path: inputNameOf(task), options: task.options, input, signal: signalFor(until) };
    return subjectOf(job, plan, spec);
  }

  async #splittableCommand(verdict: Verdict): Promise<string | undefined> {
    if (verdict.kind !== 'overwrites' || verdict.ignoresInput) return undefined;
    const { commandWithPlaceholders } = await import('../../commands/placeholders/suggest.js');
    return commandWithPlaceholders(this.#job.task.options, verdict.replaced ?? []);
  }
}

/** With no trial, every work gets the format's header, and loses only what the command prints for that. */
function allowsUntriedSplit(verdict: Verdict, hasHeader: boolean): boolean {
  // A command that cannot be run fails the job by itself.
  if (verdict.kind === 'none') return verdict.why.kind === 'cannotRun';
  if (verdict.kind !== 'splits' || verdict.extraHeaderRecords > 0) return false;
  return hasHeader || !verdict.outputHeaderLines;
}
