import type { Manager } from '../manager/manager.js';
import { steadyMs } from '../model/time.js';

/** A run that ends this many jobs so soon after its start is one of many small files. */
const QUICK_JOBS = { count: 16, withinMs: 400 };
const PAUSE_MS = 1500;

/**
 * Over its first thousands of small jobs, V8's optimising compiler takes a quarter of the manager's CPU, for
 * code that is spread too thinly to repay it. So such a run goes without it for a moment.
 */
export function pauseOptimiserForSmallJobs(manager: Manager): void {
  let endedJobs = 0;
  const setFlag = (flag: string): void => process.getBuiltinModule('node:v8').setFlagsFromString(flag);
  manager.on('event', (event) => {
    if (event.event !== 'job-ended' || event.bytes === 0) return;
    endedJobs++;
    if (endedJobs !== QUICK_JOBS.count || steadyMs() > QUICK_JOBS.withinMs) return;
    setFlag('--no-opt');
    setTimeout(setFlag, PAUSE_MS, '--opt').unref();
  });
}
