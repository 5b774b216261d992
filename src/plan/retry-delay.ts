import type { Attempt, OpenJob } from './job.js';
import type { State } from './state.js';
import { dueWorksAmongSuspects, hasSuspects } from './suspects.js';
import type { Work } from './work.js';

/** Doubling stops here, or at --retry-delay if that is longer. */
const DELAY_MS_MAX = 300_000;
/** A delay is longer by up to this share, so that works that failed together are not retried together. */
const JITTER = 0.5;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** How long the attempt's range waits after this, its `failures`th failure. The first retry is at once. */
export function retryDelayMs({ id, job, exit, assignedMs }: Attempt, failures: number): number {
  const { retryDelayMs: baseMs = 0 } = job.rules;
  if (failures < 2 || baseMs === 0) return 0;
  // A command that uses no network, and has failed where that would show, has no service to wait for.
  const hasFailedConfined = job.hasPassedRehearsal === false || job.shape.holding !== undefined;
  const failsByItself = exit !== undefined && hasFailedConfined && !job.hasLastingEffect;
  if (failsByItself && job.rules.hasDefaultRetryDelay) return 0;
  const delayMs = Math.min(baseMs * 2 ** (failures - 2), Math.max(baseMs, DELAY_MS_MAX));
  // The plan has no random numbers. Multiples of the golden ratio spread as evenly as any sequence can.
  const chance = (id * GOLDEN_RATIO + assignedMs) % 1;
  return delayMs * (1 + JITTER * chance);
}

/**
 * The job's first work that is not waiting out a delay. Each one that is keeps a slot empty, so that a
 * service that refuses calls gets fewer, and a command that always fails does not run through its input.
 */
export function firstDueWork(state: State, job: OpenJob): Work | undefined {
  if (hasSuspects(job)) return dueWorksAmongSuspects(state, job).next().value;
  if (state.nowMs >= job.lastRetryAtMs) return job.waiting[0];
  const due: Work[] = [];
  for (const work of job.waiting) {
    if (work.retryAtMs !== undefined && work.retryAtMs > state.nowMs) state.wakeBy(work.retryAtMs);
    else due.push(work);
  }
  const delayedWorks = job.waiting.length - due.length;
  const hasRoom = job.running.size + delayedWorks < state.concurrency;
  return hasRoom ? due[0] : due.find(({ retryAtMs }) => retryAtMs !== undefined);
}
