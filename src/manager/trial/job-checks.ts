import { holdingOf } from '../../commands/job-plan.js';
import { describeVerdict } from '../../commands/wording/verdict-text.js';
import type { Range } from '../../model/range.js';
import type { CutObjection, LastingEffect } from '../../model/verdict.js';
import type { JobOutput } from '../../output/job-output.js';
import type { EffectOf } from '../../plan/effects.js';
import type { RunSample } from '../../trial/ports.js';
import { DEFAULT_LIMITS } from '../../trial/sample-runs.js';
import { stagedStdinOf } from '../setup/holding.js';
import { checkedJobOf, type CheckedCommand } from './checked-job.js';
import { CutChecks } from './cut-checks.js';
import type { TrialSubject } from './job-trial.js';

/** A run that is cut off sends the job back to its start, so a busy machine must never cause that. */
const PATIENCE = { ofTrialLimits: 3, ofBudget: 60 };

export interface JobChecksOptions extends CheckedCommand {
  /** Set for a pipeline with serial stages: runs all of it, confined. */
  readonly runWhole?: RunSample;
  /** Each work then tells of its own effects, and those on files do not last. */
  readonly areWorksHeld: boolean;
  /** Tells the run's later jobs. */
  readonly onObjection?: (objection: CutObjection) => Promise<void>;
}

export interface JobCheckResult {
  readonly skipped: number;
  readonly runs: number;
  /** Why the job cannot stay split, in words, and the records that have shown it. */
  readonly reason?: string;
  readonly near?: Range;
  /** The first that any check's run has shown. */
  readonly lastingEffect?: LastingEffect;
}

/** The checks of a running job's cuts, and what else their runs show of the command. */
export class JobChecks {
  readonly cuts: CutChecks;
  readonly #subject: TrialSubject;
  readonly #options: JobChecksOptions;
  #runs = 0;
  #budgetMs = 0;
  #lastingEffect: LastingEffect | undefined;

  constructor(subject: TrialSubject, options: JobChecksOptions) {
    this.#subject = subject;
    this.#options = options;
    this.cuts = new CutChecks(
      checkedJobOf(subject, {
        ...options,
        runSample: this.#watched(options.runSample, !options.areWorksHeld),
      }),
    );
  }

  async check(effect: EffectOf<'check'>, output: JobOutput): Promise<JobCheckResult> {
    this.#runs = 0;
    this.#budgetMs = Math.max(this.#budgetMs, effect.budgetMs);
    this.cuts.noteRestored(effect.cuts, (id) => output.viewRestored(id));
    const { skipped, objection, near } = await this.cuts.check(effect);
    if (objection && objection.kind !== 'diesAtCut') await this.#options.onObjection?.(objection);
    if (objection && output.hasReleased) await this.rehearseSerialStages();
    const reason = objection && describeVerdict(objection);
    return { skipped, runs: this.#runs, reason, near, lastingEffect: this.#lastingEffect };
  }

  /** They have had some of the output, and no trial has shown what they do with it. */
  async rehearseSerialStages(): Promise<LastingEffect | undefined> {
    const { runWhole, baseline } = this.#options;
    if (!runWhole) return undefined;
    const input = baseline?.input ?? this.#subject.input.sample;
    const position = { start: 0, line: 1, slot: 0 };
    const { plan, worker } = this.#subject;
    const stagedStdin = holdingOf(plan)?.opensInput ? stagedStdinOf(worker) : undefined;
    await this.#watched(
      runWhole,
      true,
    )({ input, position, ...DEFAULT_LIMITS, seesOwnChanges: true, stagedStdin }).result;
    return this.#lastingEffect;
  }

  #watched(runSample: RunSample, notesEffects: boolean): RunSample {
    return (request) => {
      const stretched = (ms: number): number =>
        PATIENCE.ofTrialLimits * ms + PATIENCE.ofBudget * this.#budgetMs;
      const { limitMs, readingMsMax = limitMs } = request;
      const run = runSample({
        ...request,
        limitMs: stretched(limitMs),
        readingMsMax: stretched(readingMsMax),
      });
      this.#runs++;
      const result = run.result.then((ended) => {
        if (notesEffects) this.#lastingEffect ??= ended.effects.lasting;
        return ended;
      });
      return { result, limitTo: (ms) => run.limitTo(ms) };
    };
  }
}
