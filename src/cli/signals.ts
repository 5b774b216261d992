import { constants } from 'node:os';
import { Guard } from '../posix/guard.js';

const ENDING = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;

/** Thrown through the program so that it can clean up, and then die by the signal. */
export class Interrupted extends Error {
  readonly signal: NodeJS.Signals;

  constructor(signal: NodeJS.Signals) {
    super(signal);
    this.signal = signal;
  }
}

/** Workers are in groups of their own, so the terminal's signals reach them only through us. */
export function forwardSignals(onEnding: (reason: Interrupted) => void): void {
  for (const signal of ENDING) {
    process.on(signal, () => {
      Guard.askSignal = constants.signals[signal === 'SIGQUIT' ? 'SIGTERM' : signal];
      onEnding(new Interrupted(signal));
    });
  }
  process.on('SIGTSTP', () => {
    Guard.signalAll(constants.signals.SIGSTOP);
    process.kill(process.pid, 'SIGSTOP');
  });
  process.on('SIGCONT', () => Guard.signalAll(constants.signals.SIGCONT));
}

export function stopForwarding(): void {
  for (const signal of ENDING) process.removeAllListeners(signal);
}

/** So that a shell sees the signal, and stops a loop or a script as it would for any program. */
export function dieBy(signal: NodeJS.Signals): void {
  // Node ignores SIGPIPE. Removing a listener is what puts a signal's default back.
  process.on(signal, () => {}).removeAllListeners(signal);
  process.kill(process.pid, signal);
}
