import type { TrialRequest } from '../../commands/split-plan.js';
import { describeVerdict } from '../../commands/wording/verdict-text.js';
import type { JobId, Notice } from '../../model/events.js';
import { MiB } from '../../model/limits.js';
import { totalLengthOf } from '../../model/range.js';
import { inputName } from '../../model/stdin.js';
import { yieldsToWorkers, type NoVerdict, type Verdict } from '../../model/verdict.js';
import type { FilterWorker } from '../../model/worker.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import type { OutputCheck } from '../../output/output-check.js';
import type { Context } from '../engine/context.js';
import { noteAnswerForEachFile, oneWorkReasonOf } from '../messages/one-answer.js';
import { bytesOf } from '../options.js';
import { splitSetup, type JobSetup } from '../setup/job-setup.js';
import { splitPlanOf } from '../setup/shape.js';
import { inputNameOf, type Task } from '../task.js';
import { reportForHeader, sampleCheckFor, tryForJob, type TrialSubject } from './job-trial.js';
import { noteOf, resultOf, type TrialNote, type TrialResult } from './trial-note.js';

/** A larger input is cut even for one worker. */
const UNCUT_BYTES_MAX = 64 * MiB;
const REPORT_FOR_EACH_WORK =
  'the command reports totals on stderr, and each work will print its own, for its part of the input';

export interface TrialJob {
  readonly id: JobId;
  readonly task: Task;
  /** The job's index among those that write to its destination. */
  readonly jobIndex: number;
  /** The command's worker, before the runner has prepared it. */
  readonly worker: FilterWorker;
  /** Unset under --split. */
  readonly request: TrialRequest | undefined;
  /** The plan has no slot to spare for a second work of this job. */
  readonly mayRunUncut: boolean;
  /** Gives a signal that aborts when the job's input is closed, or when the job is cancelled. */
  readonly signalFor: (when: 'inputClosed' | 'cancelled') => AbortSignal;
  /** Called before the job begins to wait for a trial. */
  readonly onTrial: (setup: JobSetup) => void;
}

/** Settles how a job is split whose command the table cannot vouch for. `setup` is the job's as one work. */
export class TriedSetup {
  readonly #context: Context;
  readonly #job: TrialJob;
  readonly #setup: JobSetup;

  constructor(context: Context, job: TrialJob, setup: JobSetup) {
    this.#context = context;
    this.#job = job;
    this.#setup = setup;
  }

  /** The job's setup after its trial, or as one work with the trial put off until the job is to be cut. */
  async settle(): Promise<JobSetup> {
    const { request } = this.#job;
    const { journal } = this.#setup;
    if (journal?.restored.works.length) return this.#resume(journal);
    if (!request) return this.#apply({});
    if (await this.#canNeverBeCut()) return this.#setup;
    if (!this.#mayPutOff()) return this.#apply(await this.#try(request));
    const cutLater = async (): Promise<JobSetup> => this.#apply(await this.#try(request));
    return { ...this.#setup, cutLater, shape: { ...this.#setup.shape, mayBeCutLater: 'whenSlotsAreIdle' } };
  }

  /** The rest of a job must be split by the rule that its first part was. */
  async #resume(journal: JobJournal): Promise<JobSetup> {
    const { input } = this.#setup;
    const { request } = this.#job;
    const wasOneWork = journal.restored.works.length === 1 && this.#isDone();
    const note = journal.trialNote as TrialNote | undefined;
    if (note) return this.#apply(resultOf(note), true);
    if (wasOneWork) return this.#setup;
    // A journal with no note is of a job that was split untried. Its works can be kept only if the trial
    // finds no fault with that.
    const { verdict, lastingEffect } = request ? await this.#try(request) : {};
    if (verdict && verdict.kind !== 'none' && !isSplitAsUntried(verdict, input.header.length > 0)) {
      const fault = `it was split with no trial, and ${describeVerdict(verdict)}`;
      throw journal.refusal(`${fault}; --split would carry on all the same`);
    }
    if (verdict?.kind === 'none') this.#noteSplitWithoutEvidence(verdict);
    return this.#apply({ lastingEffect });
  }

  /** Whether earlier runs have left nothing to do. */
  #isDone(): boolean {
    const restored = this.#setup.journal?.restored;
    return restored !== undefined && totalLengthOf(restored.works) === restored.size;
  }

  async #canNeverBeCut(): Promise<boolean> {
    const { input } = this.#setup;
    const rangeBytes = bytesOf(this.#job.task.options.rangeSize);
    if (rangeBytes !== undefined && rangeBytes >= input.source.size && !this.#isCutByFailures()) return true;
    const firstRecordEnd = await input.cutter.next(input.header.length, input.header.length + 1);
    await input.source.reach(firstRecordEnd + 1);
    return firstRecordEnd >= input.source.size;
  }

  /** A journal wants works that end now and then, so a job with one is cut whatever the slots. */
  #mayPutOff(): boolean {
    const { input, journal, runner } = this.#setup;
    const { rangeSize, batch } = this.#job.task.options;
    const isCutAnyway = (rangeSize ?? batch) !== undefined || input.source.size > UNCUT_BYTES_MAX;
    return (
      this.#job.mayRunUncut &&
      !isCutAnyway &&
      !this.#isCutByFailures() &&
      !journal &&
      !runner.traits.workBounds
    );
  }

  #isCutByFailures(): boolean {
    return this.#context.rejects !== undefined || this.#job.task.options.timeout !== undefined;
  }

  #try(request: TrialRequest): Promise<TrialResult> {
    this.#job.onTrial(this.#setup);
    const version = JSON.stringify(this.#setup.commandVersion.digests);
    return tryForJob(this.#context, this.#job.id, this.#subject(request), version);
  }

  #subject(request: TrialRequest): TrialSubject {
    const { task, worker, signalFor } = this.#job;
    return {
      path: inputNameOf(task),
      options: task.options,
      input: this.#setup.input,
      spec: this.#setup.spec,
      request,
      worker,
      signal: signalFor('inputClosed'),
    };
  }

  async #apply(result: TrialResult, isResumed: boolean = false): Promise<JobSetup> {
    if (!isResumed) this.#setup.journal?.recordTrial(noteOf(result));
    return { ...(await this.#setupFor(result, isResumed)), lastingEffect: result.lastingEffect };
  }

  async #setupFor(result: TrialResult, isResumed: boolean): Promise<JobSetup> {
    const { spec, input } = this.#setup;
    const { verdict } = result;
    const asksForWorkers = isResumed || this.#context.asksForWorkers(this.#job.task.options);
    const plan = splitPlanOf(spec, input, false, verdict ? { verdict, asksForWorkers } : 'skipped');
    noteAnswerForEachFile(this.#context, this.#job, spec, plan);
    const reason = oneWorkReasonOf(plan, this.#job.task.options);
    if (reason !== undefined)
      return this.#asOneWork(result, (await this.#placeholderAdvice(verdict)) ?? reason);
    if (verdict?.kind === 'none') this.#noteSplitWithoutEvidence(verdict);
    if (verdict?.kind === 'splits') {
      if (verdict.reportsTotals) this.#noteOnce('info', REPORT_FOR_EACH_WORK);
      await input.extendHeader(verdict.extraHeaderRecords);
      if (verdict.repeatsHeader && input.header.length > 0) await this.#reportHeaderCounters();
    }
    const furtherHeaders = verdict?.kind === 'splits' ? verdict.furtherHeaderLines : undefined;
    return splitSetup(this.#setup, { ...plan, furtherHeaders }, this.#checkFor(result));
  }

  #noteSplitWithoutEvidence(verdict: NoVerdict): void {
    const premise = this.#job.request?.triesMerge ? 'the merge suits it' : 'it treats each record by itself';
    const condition = `the output is right only if ${premise}`;
    this.#noteOnce(
      'warning',
      `split as you asked, with no evidence: ${describeVerdict(verdict)}; ${condition}`,
    );
  }

  /** Tells of the works to come. Of the jobs that have the same thing to say, only the first says it. */
  #noteOnce(level: Notice['level'], text: string): void {
    if (this.#isDone()) return;
    this.#context.notice(level, `${inputName(inputNameOf(this.#job.task))}: ${text}`, text);
  }

  /** The reason for one work, where `{out:FILE}` in place of an argument would remove it. */
  async #placeholderAdvice(verdict: Verdict | undefined): Promise<string | undefined> {
    if (verdict?.kind !== 'overwrites' || verdict.ignoresInput) return undefined;
    const { commandWithPlaceholders } = await import('../../commands/placeholders/suggest.js');
    const command = commandWithPlaceholders(this.#job.task.options, verdict.replaced ?? []);
    return command && `${describeVerdict(verdict)}; to split it, give ${command}`;
  }

  /** Every work of a mapper counts the header again, and the totals must be told by how much. */
  async #reportHeaderCounters(): Promise<void> {
    const { task, request } = this.#job;
    if (!task.onReport || !request) return;
    const report = await reportForHeader(this.#context.sampleHost, this.#subject(request));
    if (report) task.onReport(report, 'headerAlone');
  }

  /** Where there is no verdict, a worker count that comes later still splits the job. */
  #asOneWork(result: TrialResult, reason: string): JobSetup {
    const { verdict } = result;
    // The job's own failure says that better.
    if (verdict?.kind === 'none' && verdict.why.kind === 'cannotRun') return this.#setup;
    if (!verdict || !yieldsToWorkers(verdict)) return { ...this.#setup, oneWorkReason: reason };
    const shape = { ...this.#setup.shape, mayBeCutLater: 'whenResized' as const };
    return { ...this.#setup, oneWorkReason: reason, shape, cutLater: () => this.#apply(result) };
  }

  #checkFor({ evidence, isOwnSample = false }: TrialResult): OutputCheck | undefined {
    const { request, signalFor } = this.#job;
    // Before a merge, the trial has seen other stages' output than the works print.
    if (!evidence || !request || request.part) return undefined;
    const seesAllInOrder = !this.#context.unordered && !this.#setup.journal?.restored.works.length;
    const options = { evidence, isOwnSample, seesAllInOrder };
    return sampleCheckFor(this.#context.sampleHost, this.#subject(request), signalFor('cancelled'), options);
  }
}

/** With no trial, every work gets the format's header, and loses only what the command prints for that. */
function isSplitAsUntried(verdict: Verdict, hasHeader: boolean): boolean {
  if (verdict.kind !== 'splits' || verdict.extraHeaderRecords > 0) return false;
  return hasHeader || !verdict.outputHeaderLines;
}
