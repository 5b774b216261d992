import { constants } from 'node:os';
import type { Failure } from '../model/failure.js';
import type { Outcome } from '../model/ports.js';
import { signalInStatus } from '../model/shells.js';

const { SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU } = constants.signals;
/** These come from outside. A crash, such as SIGSEGV, is the command's own answer to its records. */
const KILLING_SIGNALS = [SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU];

/** The signal that has ended a worker, or the command that its shell ran. */
export function signalOf(failure: Failure): number | undefined {
  if (failure.kind === 'signalled') return failure.signal;
  return failure.kind === 'exited' ? signalInStatus(failure.code) : undefined;
}

/** Whether a failure tells of the machine, and not of what the command does with its records. */
export function isKill(failure: Failure): boolean {
  const signal = signalOf(failure);
  if (signal !== undefined) return KILLING_SIGNALS.includes(signal);
  return ['couldNotFork', 'agentLost', 'clusterInterrupted'].includes(failure.kind);
}

/** Whether an attempt was killed, and not by its confinement for something that it did. */
export function wasKilledFromOutside(outcome: Outcome): boolean {
  if (outcome.kind !== 'failed' || !isKill(outcome.failure)) return false;
  const { readsOnce, cannotConfine, network, exceeded } = outcome.effects ?? {};
  return (readsOnce ?? cannotConfine ?? network ?? exceeded) === undefined;
}
