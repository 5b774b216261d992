import type { JobPlan, TrialFinding } from '../../commands/job-plan.js';
import { describeVerdict } from '../../commands/wording/verdict-text.js';
import type { Input } from '../../input/input.js';
import type { JobId } from '../../model/events.js';
import type { Runner } from '../../model/ports.js';
import { yieldsToWorkers, type Pace, type Verdict } from '../../model/verdict.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import { SampleRuns } from '../../trial/sample-runs.js';
import type { JobCache } from '../cache/job-cache.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { CommandVersion } from '../command/command-version.js';
import type { Context } from '../engine/context.js';
import { asOfNow, type JobReads } from '../setup/job-reads.js';
import { inputNameOf, type Task } from '../task.js';
import { JobChecks } from './job-checks.js';
import { sampleRunnerFor, subjectOf, tryForJob, type JobFinding, type TrialSubject } from './job-trial.js';
import { storeBaseline, storedBaselineIn } from './stored-baseline.js';

export interface TriedJob {
  readonly id: JobId;
  readonly task: Task;
  readonly input: Input;
  readonly runner: Runner;
  readonly commandVersion: CommandVersion;
  readonly reads: JobReads | undefined;
  readonly cache: JobCache | undefined;
  /** Gives a signal that aborts when the job's input is closed. */
  readonly inputSignal: () => AbortSignal;
  /** Called before the job begins to wait for a trial. */
  readonly onTrial: (job: Pick<TriedJob, 'runner' | 'input'>) => void;
}

/** One job's trials, and the checks of its cuts that follow from them. */
export class JobTrials {
  readonly #context: Context;
  readonly #job: TriedJob;
  readonly #findings = new Map<JobPlan['division'], JobFinding>();

  constructor(context: Context, job: TriedJob) {
    this.#context = context;
    this.#job = job;
  }

  /** `plan` awaits this trial, and `spec` is its way to run the command. */
  async try(plan: JobPlan, spec: CommandSpec, isBesideLead: boolean = false): Promise<TrialFinding> {
    const { id, commandVersion, onTrial, reads, cache } = this.#job;
    onTrial(this.#job);
    const version = JSON.stringify(commandVersion.digests);
    const subject = { ...this.#subject(plan, spec), yields: isBesideLead, notesReads: reads !== undefined };
    const found = await tryForJob(this.#context, id, subject, version, cache);
    this.#findings.set(plan.division, found);
    const { verdict, lastingEffect, holding, footprint } = found.finding;
    if (footprint) reads?.noteFootprint(found.isOwn ? footprint : asOfNow(footprint));
    return holding ? { verdict, holding } : { verdict, lastingEffect };
  }

  /** Unset unless this run has tried the plan's way. */
  paceOf({ division }: JobPlan): Pace | undefined {
    return this.#findings.get(division)?.finding.pace;
  }

  /** How much the command is known to get through in about a second. */
  timelyBytesOf({ division }: JobPlan): number | undefined {
    const finding = this.#findings.get(division)?.finding;
    return finding?.isRepeated ? finding.longestInputBytes : undefined;
  }

  /** The works of a run that was split untried can be kept only if a trial finds no fault with that. */
  async confirmUntried(plan: JobPlan, spec: CommandSpec, journal: JobJournal): Promise<TrialFinding> {
    const { verdict, holding } = await this.try(plan, spec);
    const lastingEffect = this.#findings.get(plan.division)?.finding.lastingEffect;
    if (!verdict || yieldsToWorkers(verdict)) return { verdict, lastingEffect };
    // The plan stays untried: a verdict could change what the stored works' outputs lose for the header.
    const needsHolding = holding !== undefined && (holding.opensInput || this.#replacesFiles(plan));
    if (!needsHolding && allowsUntriedSplit(verdict, this.#job.input.header.length > 0))
      return { lastingEffect };
    const why = needsHolding ? "the command's works would share its files" : describeVerdict(verdict);
    const fault = `it was split with no trial, and ${why}`;
    throw journal.refusal(`${fault}; --split would carry on all the same`);
  }

  /** `plan` is split on a trial's word: this run's, or that of the run which `journal` is from. */
  checksFor(
    plan: JobPlan,
    spec: CommandSpec,
    whole: CommandSpec,
    journal: JobJournal | undefined,
  ): JobChecks {
    const { sampleHost } = this.#context;
    const subject = this.#subject(plan, spec);
    const found = this.#findings.get(plan.division);
    const { baseline, takesAnyOrder = false } = found?.finding ?? {};
    if (journal && baseline) storeBaseline(journal, subject, baseline);
    const worker = spec.serial && whole.worker.kind === 'filter' ? whole.worker : undefined;
    return new JobChecks(subject, {
      runSample: sampleRunnerFor(sampleHost, subject),
      guard: sampleHost.temp,
      runWhole: worker && sampleRunnerFor(sampleHost, { ...subject, worker }),
      baseline: baseline ?? (journal && storedBaselineIn(journal, subject)),
      triesRareRecords: takesAnyOrder && found?.isOwn === false && !subject.request.isAnalysed,
      onObjection: found?.overrule,
      areWorksHeld: plan.trial?.holding !== undefined,
    });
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

  #subject(plan: JobPlan, spec: CommandSpec): TrialSubject {
    const { task, input, inputSignal } = this.#job;
    const job = { path: inputNameOf(task), options: task.options, input, task, signal: inputSignal() };
    return subjectOf(job, plan, spec);
  }

  /** An append is the first lasting effect of a command whose works only add to a file. */
  #replacesFiles({ division }: JobPlan): boolean {
    const { holding, lastingEffect } = this.#findings.get(division)?.finding ?? {};
    return (holding?.rules.named.length ?? 0) > 0 && lastingEffect === undefined;
  }
}

/** With no trial, every work gets the format's header, and loses only what the command prints for that. */
function allowsUntriedSplit(verdict: Verdict, hasHeader: boolean): boolean {
  // A command that cannot be run fails the job by itself.
  if (verdict.kind === 'none') return verdict.why.kind === 'cannotRun';
  if (verdict.kind !== 'splits' || verdict.extraHeaderRecords > 0 || verdict.trailer) return false;
  return hasHeader || !verdict.outputHeaderLines;
}
