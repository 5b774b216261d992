import { describeVerdict } from '../../commands/wording/verdict-text.js';
import { failureOf, type Failure } from '../../model/failure.js';
import { invariant } from '../../model/invariant.js';
import type { Range } from '../../model/range.js';
import { steadyMs } from '../../model/time.js';
import type { SideEffects } from '../../model/verdict.js';
import type { EffectOf } from '../../plan/effects.js';
import { cannotFallBack } from '../messages/failure-text.js';
import type { FallBack } from '../messages/job-notices.js';
import type { DrivenJob } from './driven-job.js';

/**
 * Checks some of a job's cuts, and tells the plan. Where one fails, the job's next opening is its fall-back.
 */
export async function checkCuts(job: DrivenJob, effect: EffectOf<'check'>): Promise<void> {
  const { context, id, key, notices } = job;
  const { checks, output, journal, input, cachedWorks } = job.requiredSetup;
  invariant(checks, 'a check for a job that has none');
  const startedMs = steadyMs();
  const { skipped, runs, reason, near, lastingEffect } = await checks.check(effect, output);
  const seconds = Math.round(steadyMs() - startedMs) / 1000;
  context.emit({ event: 'cuts-checked', id, cuts: effect.cuts.length, skipped, runs, seconds, reason });
  notices.lastingEffect ??= lastingEffect;
  if (reason === undefined) journal?.recordPassedCuts(effect.cuts.map(({ left }) => left.end));
  if (reason === undefined) cachedWorks?.notePassed(effect.cuts);
  const expectedMs = input.source.size / (effect.bytesPerMs ?? 0);
  const failure = reason === undefined ? undefined : prepareFallBack(job, { reason, near, expectedMs });
  context.loop.post({ kind: 'checked', job: key, failure, hasLastingEffect: lastingEffect !== undefined });
}

/** Tells the plan what a held work has shown, if that is anything. */
export function reportObserved(
  job: DrivenJob,
  { obstacle, lasting }: Pick<SideEffects, 'obstacle' | 'lasting'>,
  near?: Range,
): void {
  if (!obstacle && !lasting) return;
  job.notices.lastingEffect ??= lasting;
  const failure =
    obstacle &&
    prepareFallBack(job, { reason: describeVerdict(obstacle), near, expectedMs: NaN, isFromWork: true });
  job.context.loop.post({ kind: 'observed', job: job.key, failure, hasLastingEffect: lasting !== undefined });
}

/** Gives the failure with which the job ends, if the plan does not let it fall back. */
function prepareFallBack(job: DrivenJob, fallBack: FallBack): Failure {
  job.fallBack ??= fallBack;
  const { reason } = job.fallBack;
  job.requiredSetup.journal?.recordFailedCheck({ reason, lastingEffect: job.notices.lastingEffect });
  return failureOf(cannotFallBack(reason, obstacleOf(job)));
}

/**
 * Why the plan would not let the job fall back. A lasting effect gets a notice of its own, which names it.
 */
function obstacleOf({ rules }: DrivenJob): string {
  if (rules.rate) return 'that could not keep to --rate';
  return rules.retries === 0 ? '--retries 0 lets no record run twice' : 'that would repeat what it has done';
}
