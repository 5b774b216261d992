import { constants } from 'node:os';
import type { Failure } from '../../model/failure.js';
import type { SampleResult, SampleRun } from '../../trial/ports.js';
import { wasKilled } from '../../trial/sample-runs.js';

const RUNS_MAX = 3;
/** A shell exits with this plus the number of the signal that ended its command. */
const SIGNAL_STATUS_BASE = 128;
const { SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU } = constants.signals;
/** These come from outside. A crash, such as SIGSEGV, is the command's own answer to its records. */
const KILLING_SIGNALS = [SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU];

/** Whether a failure tells of the machine, and not of what the command does with a sample. */
export function isKill(failure: Failure): boolean {
  if (failure.kind === 'signalled') return KILLING_SIGNALS.includes(failure.signal);
  if (failure.kind === 'exited') return KILLING_SIGNALS.includes(failure.code - SIGNAL_STATUS_BASE);
  return ['couldNotFork', 'agentLost', 'clusterInterrupted'].includes(failure.kind);
}

/** Asks for a sample again while its run is killed. Each run is a job of its own, with its own clock. */
export function repeatedIfKilled(start: () => SampleRun): SampleRun {
  let run = start();
  let limitMs = Infinity;
  async function lastResult(): Promise<SampleResult> {
    for (let runs = 1; ; runs++) {
      const result = await run.result;
      if (!wasKilled(result) || runs === RUNS_MAX) return result;
      run = start();
      run.limitTo(limitMs);
    }
  }
  return {
    result: lastResult(),
    limitTo: (ms) => {
      limitMs = Math.min(limitMs, ms);
      run.limitTo(ms);
    },
  };
}
