import type { Manager } from '../manager/manager.js';
import { steadyMs } from '../model/time.js';

/** A run that ends this many jobs so soon after its start is one of many small files. */
const QUICK_JOBS = { count: 16, withinMs: 400 };
const PAUSE_MS = 3000;

/**
 * Over its first thousands of small jobs, V8's optimising compiler takes a quarter of the manager's CPU, for
 * code that is spread too thinly to repay it. So such a run goes without it for a few seconds.
 */
export function pauseOptimiserForSmallJobs(manager: Manager): void {
  let endedJobs = 0;
  manager.on('event', ({ event }) => {
    if (event !== 'job-ended') return;
    endedJobs++;
    if (endedJobs !== QUICK_JOBS.count || steadyMs() > QUICK_JOBS.withinMs) return;
    const { setFlagsFromString } = process.getBuiltinModule('node:v8');
    setFlagsFromString('--no-opt');
    setTimeout(setFlagsFromString, PAUSE_MS, '--opt').unref();
  });
}
