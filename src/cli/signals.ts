import { constants } from 'node:os';
import { Guard } from '../posix/processes/guard.js';
import { stopWorkersWithThisProcess } from '../posix/processes/job-control.js';
import { ignoreSighup, wasSighupIgnored } from '../posix/processes/nohup.js';

const terminatingSignals = new Set<NodeJS.Signals>(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT']);

/** Thrown through the program so that it can clean up, and then die by the signal. */
export class Interrupted extends Error {
  readonly signal: NodeJS.Signals;

  constructor(signal: NodeJS.Signals) {
    super(signal);
    this.signal = signal;
  }
}

/** Under `nohup`, has this process and its workers ignore SIGHUP. Call before `forwardSignals`. */
export function honourNohup(): void {
  if (!wasSighupIgnored()) {
    delete process.env.GANGSAW_NOHUP;
    return;
  }
  ignoreSighup();
  terminatingSignals.delete('SIGHUP');
  // For the shipped workers, which are Node programs too.
  process.env.GANGSAW_NOHUP = '1';
}

/**
 * Workers are in process groups of their own, so the terminal's signals reach them only through this process.
 */
export function forwardSignals(onInterrupted: (reason: Interrupted) => void): void {
  for (const signal of terminatingSignals) {
    process.on(signal, () => {
      // SIGQUIT would have every worker dump core.
      Guard.terminationSignal = constants.signals[signal === 'SIGQUIT' ? 'SIGTERM' : signal];
      onInterrupted(new Interrupted(signal));
    });
  }
  stopWorkersWithThisProcess();
}

export function stopForwarding(): void {
  for (const signal of terminatingSignals) process.removeAllListeners(signal);
}

/** Ends this process by the signal, so that a shell stops its loop or script as it would for any program. */
export function dieBy(signal: NodeJS.Signals): void {
  // Node ignores SIGPIPE. Removing a listener is what puts a signal's default action back.
  process.on(signal, () => {});
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
}
