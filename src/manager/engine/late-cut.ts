import { holdingOf, usesOwnFiles, type JobPlan, type TrialFinding } from '../../commands/job-plan.js';
import { invariant } from '../../model/invariant.js';
import type { Verdict } from '../../model/verdict.js';
import type { EffectOf } from '../../plan/effects.js';
import { coresAvailable } from '../../posix/cpu-allowance.js';
import type { LaterPlan } from '../setup/job-setup.js';
import { pacingOf } from '../setup/pacing.js';
import type { DrivenJob } from './driven-job.js';
import { isFramed } from './framing.js';
import type { InputLifetime } from './input-lifetime.js';
import type { JobAttempts } from './job-attempts.js';
import { wantsWorks } from './lead-ending.js';

/** These show that a command does what no lead may. */
const UNHOLDABLE = new Set<Verdict['kind']>(['changesInPlace', 'cannotHold', 'readsOnce']);

const SPEED_UP_MIN = 1.2;

/** Tries a job that began as one work, and gives it a new setup if the plan takes the split. */
export class LateCut {
  readonly #job: DrivenJob;
  readonly #input: InputLifetime;
  readonly #attempts: JobAttempts;
  #offered: LaterPlan | undefined;

  constructor(job: DrivenJob, input: InputLifetime, attempts: JobAttempts) {
    this.#attempts = attempts;
    this.#job = job;
    this.#input = input;
  }

  async try({ isForLead }: EffectOf<'try'>): Promise<void> {
    const job = this.#job;
    const { replan, input, runner, journal } = job.requiredSetup;
    invariant(replan, 'a trial for a job that can have none');
    const later = await replan(isForLead);
    if (this.#input.isClosing || job.isCancelled) return;
    const speedUpMax = wantsWorks(job) ? Infinity : coresAvailable() / this.#attempts.coresUsed();
    const keepsLead = couldHaveBeenFirstWork(later.plan) && !isFramed({ input, plan: later.plan, runner });
    const oneWorkReason = later.plan.isSplit
      ? this.#reasonToStayWhole(isForLead, keepsLead, speedUpMax)
      : undefined;
    const plan: JobPlan =
      oneWorkReason === undefined
        ? later.plan
        : { ...later.plan, isSplit: false, oneWorkReason, mayBeCutLater: 'whenResized' };
    this.#offered = later;
    job.notices.planned(plan);
    job.context.loop.post({
      kind: 'tried',
      job: job.key,
      offer: plan.isSplit ? { keepsLead, pace: later.pace, speedUpMax } : undefined,
      mayBeCutLater: plan.mayBeCutLater,
      foreseesObstacle: foreseesObstacle(plan.trial ?? {}, journal !== undefined),
      hasLastingEffect: plan.trial?.lastingEffect !== undefined,
    });
  }

  async reshape(): Promise<void> {
    const job = this.#job;
    const earlier = job.requiredSetup;
    invariant(this.#offered, 'a split that was not offered');
    const setup = await this.#offered.setUp();
    const pacing = await pacingOf(setup, undefined);
    // The job's one work may have ended in the meantime.
    if (this.#input.isClosing || job.isCancelled || job.hasKeptLead || !earlier.output.isEmpty) {
      earlier.journal?.recordPlan(earlier.plan);
      job.context.loop.post({ kind: 'reshaped', job: job.key });
      return setup.output.close();
    }
    job.setup = setup;
    job.context.loop.answer({ kind: 'reshaped', job: job.key, shape: { ...setup.shape, ...pacing } });
    await earlier.output.close();
  }

  /** For a job that could be split. */
  #reasonToStayWhole(isForLead: boolean, keepsLead: boolean, speedUpMax: number): string | undefined {
    const advice = '; -j N would split it all the same';
    const { hasKeptLead, requiredSetup } = this.#job;
    if (requiredSetup.earlyLines?.bytes && (hasKeptLead || !keepsLead))
      return 'its first lines are printed already; GANGSAW_LEAD=0 would wait for the trial, and split it';
    if (isForLead && this.#attempts.hasRunUnconfined)
      return `the command has done what cannot be held${advice}`;
    return speedUpMax < SPEED_UP_MIN ? `the command keeps all the cores busy by itself${advice}` : undefined;
  }
}

/** A lead runs the whole command, on the real input, and has no rules for joining its files. */
function couldHaveBeenFirstWork(plan: JobPlan): boolean {
  const holding = holdingOf(plan);
  return plan.division === undefined && holding !== undefined && !usesOwnFiles(holding);
}

function foreseesObstacle({ verdict, lastingEffect }: TrialFinding, hasJournal: boolean): boolean {
  if (hasJournal && lastingEffect) return true;
  if (verdict?.kind === 'none') return verdict.why.kind === 'needsNetwork';
  return verdict !== undefined && UNHOLDABLE.has(verdict.kind);
}
