import { failureOf } from '../../model/failure.js';
import { invariant } from '../../model/invariant.js';
import { steadyMs } from '../../model/time.js';
import type { EffectOf } from '../../plan/effects.js';
import { cannotFallBack } from '../messages/failure-text.js';
import type { DrivenJob } from './driven-job.js';

/**
 * Checks some of a job's cuts, and tells the plan. Where one fails, the job's next opening is its fall-back.
 */
export async function checkCuts(job: DrivenJob, effect: EffectOf<'check'>): Promise<void> {
  const { context, id, key, notices } = job;
  const { checks, output, journal, input } = job.requiredSetup;
  invariant(checks, 'a check for a job that has none');
  const startedMs = steadyMs();
  const { skipped, runs, reason, near, lastingEffect } = await checks.check(effect, output);
  const seconds = Math.round(steadyMs() - startedMs) / 1000;
  context.emit({ event: 'cuts-checked', id, cuts: effect.cuts.length, skipped, runs, seconds, reason });
  notices.lastingEffect ??= lastingEffect;
  if (reason === undefined) {
    journal?.recordPassedCuts(effect.cuts.map(({ left }) => left.end));
  } else {
    journal?.recordFailedCheck({ reason, lastingEffect: notices.lastingEffect });
    job.fallBack = { reason, near, expectedMs: input.source.size / (effect.bytesPerMs ?? 0) };
  }
  const failure = reason === undefined ? undefined : failureOf(cannotFallBack(reason, obstacleOf(job)));
  context.loop.post({ kind: 'checked', job: key, failure, hasLastingEffect: lastingEffect !== undefined });
}

/**
 * Why the plan would not let the job fall back. A lasting effect gets a notice of its own, which names it.
 */
function obstacleOf({ rules }: DrivenJob): string {
  if (rules.rate) return 'that could not keep to --rate';
  return rules.retries === 0 ? '--retries 0 lets no record run twice' : 'that would repeat what it has done';
}
