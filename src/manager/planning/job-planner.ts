import { NO_EVIDENCE, decide, type Evidence, type TrialAnswer } from '../../commands/decide.js';
import { awaitsTrial, needsCutChecks, type EarlierPlan, type JobPlan } from '../../commands/job-plan.js';
import { areAlikeFor, type InputFacts } from '../../commands/split-plan.js';
import { describeLastingEffect } from '../../commands/wording/verdict-text.js';
import { MiB } from '../../model/limits.js';
import { totalLengthOf } from '../../model/range.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import type { PlannedSpec } from '../command/command-spec.js';
import type { Context } from '../engine/context.js';
import { bytesOf, type JobOptions } from '../options.js';
import type { JobChecks } from '../trial/job-checks.js';
import type { JobTrials, TriedJob } from '../trial/job-trials.js';
import { wayOf, type CommandWays } from './planned-command.js';

/** For an input this small, with no slot to spare, dividing a pipeline gains nothing. */
const UNDIVIDED_BYTES_MAX = 4 * MiB;
/** A larger input is cut even for one worker. */
const UNCUT_BYTES_MAX = 64 * MiB;

export interface PlannedJob extends TriedJob {
  readonly ways: CommandWays;
  readonly facts: InputFacts;
  readonly journal: JobJournal | undefined;
  /** The scheduler has no slot to spare for a second work of this job. */
  readonly mayRunUncut: boolean;
  /** It has a slot for a lead, and one for a trial beside that. */
  readonly mayLead: boolean;
}

/** Each command's latest plan that rests on no trial. It serves the next input of the same kind. */
const untriedPlans = new WeakMap<CommandWays, { facts: InputFacts; isBrief: boolean; plan: JobPlan }>();

/** Gathers the evidence that `decide` asks for, until one job has a plan. */
export class JobPlanner {
  /** Unset until a plan has needed a trial, or rests on an earlier run's. */
  trials: JobTrials | undefined;
  readonly #context: Context;
  readonly #job: PlannedJob;

  constructor(context: Context, job: PlannedJob) {
    this.#context = context;
    this.#job = job;
  }

  /** The job's first plan in this run. */
  async plan(): Promise<JobPlan> {
    const { journal, task, ways, facts } = this.#job;
    const fallBackReason = journal && fallBackReasonIn(journal, task.options);
    if (fallBackReason !== undefined) return this.fallBack(fallBackReason);
    if (journal?.restored.works.length) return this.#resume(journal);
    const isBrief = this.#isBrief;
    const known = untriedPlans.get(ways);
    if (known?.isBrief === isBrief && areAlikeFor(ways.whole.splitRequest, known.facts, facts))
      return known.plan;
    let isUntried = true;
    const plan = await this.#decide(
      undefined,
      { asksForWorkers: this.#context.asksForWorkers(task.options) },
      async (awaiting) => {
        isUntried = false;
        // A stream's second record may be long in coming, and a lead need not wait for that.
        if (this.#job.input.source.size === Infinity && (await this.#mayLead())) return 'leads';
        if (await this.#canNeverBeCut()) return 'nothingToCut';
        if (this.#mayPutTrialOff()) return 'putOff';
        return (await this.#mayLead()) ? 'leads' : this.#try(awaiting);
      },
    );
    if (isUntried) untriedPlans.set(ways, { facts, isBrief, plan });
    return plan;
  }

  /** For a job that has begun as one work, and is now to be cut. */
  replan(earlier: EarlierPlan): Promise<JobPlan> {
    const asksForWorkers = this.#context.asksForWorkers(this.#job.task.options);
    return this.#decide(earlier, { asksForWorkers, isCutLate: true }, (plan) => this.#try(plan));
  }

  /** For a job that has begun with a lead, which leaves every way open. */
  replanForLead(): Promise<JobPlan> {
    const asksForWorkers = this.#context.asksForWorkers(this.#job.task.options);
    return this.#decide(undefined, { asksForWorkers }, async (plan) =>
      (await this.#canNeverBeCut()) ? 'nothingToCut' : this.#try(plan, true),
    );
  }

  /** For a job of which a cut has failed its check. */
  fallBack(fallBackReason: string): JobPlan {
    return decide(this.#job.ways, this.#job.facts, { ...NO_EVIDENCE, fallBackReason });
  }

  /** Unset where the plan's cuts need no checks. */
  async checksFor(plan: JobPlan): Promise<JobChecks | undefined> {
    const { ways, journal } = this.#job;
    if (!needsCutChecks(plan)) return undefined;
    const trials = await this.#loadTrials();
    return trials.checksFor(plan, this.specOf(plan), ways.whole, journal);
  }

  specOf({ division }: EarlierPlan): PlannedSpec {
    const spec = wayOf(this.#job.ways, division);
    if (spec) return spec;
    // Only a plan from a journal can name a division that the command does not have.
    throw this.#job.journal?.refusal('its pipeline was divided in a way that no longer applies');
  }

  async #decide(
    earlier: EarlierPlan | undefined,
    known: Pick<Evidence, 'asksForWorkers' | 'isCutLate'>,
    answerFor: (plan: JobPlan) => Promise<TrialAnswer>,
  ): Promise<JobPlan> {
    const { ways, facts } = this.#job;
    const trials = new Map<JobPlan['division'], TrialAnswer>();
    if (earlier?.trial) trials.set(earlier.division, earlier.trial);
    const fixedWay = earlier && this.specOf(earlier);
    const evidence = { trials, fixedWay, isBrief: this.#isBrief, ...known };
    for (;;) {
      const plan = decide(ways, facts, evidence);
      if (!awaitsTrial(plan)) return plan;
      trials.set(plan.division, await answerFor(plan));
    }
  }

  async #resume(journal: JobJournal): Promise<JobPlan> {
    const { works, size, plan: earlier = {} } = journal.restored;
    const wasOneWork = works.length === 1 && totalLengthOf(works) === size;
    return this.#decide(earlier, { asksForWorkers: true }, async (plan) => {
      if (wasOneWork) return 'nothingToCut';
      const trials = await this.#loadTrials();
      return trials.confirmUntried(plan, this.specOf(plan), journal);
    });
  }

  async #try(plan: JobPlan, isBesideLead: boolean = false): Promise<TrialAnswer> {
    const trials = await this.#loadTrials();
    return trials.try(plan, this.specOf(plan), isBesideLead);
  }

  async #loadTrials(): Promise<JobTrials> {
    const { JobTrials } = await import('../trial/job-trials.js');
    this.trials ??= new JobTrials(this.#context, this.#job);
    return this.trials;
  }

  async #canNeverBeCut(): Promise<boolean> {
    const { input, task } = this.#job;
    const rangeBytes = bytesOf(task.options.rangeSize);
    if (rangeBytes !== undefined && rangeBytes >= input.source.size && !this.#isCutByFailures()) return true;
    const firstRecordEnd = await input.cutter.next(input.header.length, input.header.length + 1);
    await input.source.reach(firstRecordEnd + 1);
    return firstRecordEnd >= input.source.size;
  }

  get #isBrief(): boolean {
    return this.#staysOneWork(UNDIVIDED_BYTES_MAX);
  }

  #mayPutTrialOff(): boolean {
    return this.#staysOneWork(UNCUT_BYTES_MAX) && !this.#job.runner.traits.workBounds;
  }

  /** A lead is the serial run, on this host. Some options ask for other works than that from the start. */
  async #mayLead(): Promise<boolean> {
    const { mayLead, task, runner, ways } = this.#job;
    const isRunAsAsked = this.#isCutAsAsked || this.#isCutByFailures() || task.options.retries === 0;
    if (!mayLead || isRunAsAsked || runner.traits.hostsMayDiffer) return false;
    return (await import('../setup/lead.js')).canLead(ways.whole.worker);
  }

  get #isCutAsAsked(): boolean {
    const { rangeSize, batch } = this.#job.task.options;
    return (rangeSize ?? batch) !== undefined;
  }

  /** Whether nothing calls for a second work yet. A journal wants works that end now and then. */
  #staysOneWork(bytesMax: number): boolean {
    const { input, journal, mayRunUncut } = this.#job;
    return (
      mayRunUncut &&
      input.source.size <= bytesMax &&
      !this.#isCutAsAsked &&
      !journal &&
      !this.#isCutByFailures()
    );
  }

  #isCutByFailures(): boolean {
    return this.#context.rejects !== undefined || this.#job.task.options.timeout !== undefined;
  }
}

/** An earlier run's fall-back stands. But until the serial run is done, --split accepts the works. */
function fallBackReasonIn(journal: JobJournal, { split, retries }: JobOptions): string | undefined {
  const { failedCheck, restored } = journal;
  if (!failedCheck || restored.plan?.isFallBack) return failedCheck?.reason;
  if (split || restored.counts !== undefined) return undefined;
  const { reason, lastingEffect } = failedCheck;
  if (retries === 0 || (retries === undefined && lastingEffect)) {
    const effect = lastingEffect ? `, and ${describeLastingEffect(lastingEffect)}` : '';
    throw journal.refusal(`${reason}${effect}; --retries 1 would let it start over as one work`);
  }
  return reason;
}
