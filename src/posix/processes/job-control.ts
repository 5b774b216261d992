/** Ctrl-Z and `fg`, for a process whose workers are in process groups of their own. */
import { constants } from 'node:os';
import { IS_LINUX, libc } from '../libc.js';
import { hasStopUnderWay } from '../tracing/tracer.js';
import { Guard } from './guard.js';
import { hasSpawnUnderWay } from './spawn-on-pipes.js';

const { SIGTSTP } = constants.signals;
const MASK = IS_LINUX ? { block: 0, unblock: 1 } : { block: 1, unblock: 2 };
const ACTION = { default: 0, ignore: 1 };
/** Room for any libc's `sigset_t` and `struct sigaction`. */
const OPAQUE_BYTES = 256;
/** The wait for the workers to stop. Its first step also lets a SIGCONT that has come be heard. */
const SETTLING = { stepMs: 2, stepsMax: 250 };

let state: 'running' | 'stopping' | 'continuedMeanwhile' = 'running';

export function stopWorkersWithThisProcess(): void {
  process.on('SIGTSTP', () => {
    raiseBlockedStop();
    const isUnderWay = state !== 'running';
    state = 'stopping';
    if (!isUnderWay) void stopAfterWorkers();
  });
  process.on('SIGCONT', () => {
    if (state === 'stopping') state = 'continuedMeanwhile';
  });
}

/**
 * Leaves SIGTSTP pending on this thread. The kernel drops it at a SIGCONT, so no SIGCONT from now on can be
 * overtaken by the stop, as it would be by a SIGSTOP that was sent later.
 */
function raiseBlockedStop(): void {
  maskStop(MASK.block);
  libc.raise(SIGTSTP);
}

async function stopAfterWorkers(): Promise<void> {
  Guard.setStopped(true);
  for (let step = 0; step < SETTLING.stepsMax; step++) {
    const hasSettled = step > 0 && !hasSpawnUnderWay() && !hasStopUnderWay();
    // The timer comes before the event loop's poll for signals, and the immediate after it.
    await new Promise((resolve) => setTimeout(() => setImmediate(resolve), SETTLING.stepMs));
    if (hasSettled || state !== 'stopping') break;
  }
  takePendingStop(state === 'stopping' ? ACTION.default : ACTION.ignore);
  state = 'running';
  Guard.setStopped(false);
}

/** Under the default action, this returns once the process has been continued. */
function takePendingStop(action: number): void {
  const listening = Buffer.alloc(OPAQUE_BYTES);
  libc.sigaction(SIGTSTP, null, listening);
  libc.signal(SIGTSTP, action);
  maskStop(MASK.unblock);
  libc.sigaction(SIGTSTP, listening, null);
}

function maskStop(how: number): void {
  const signals = Buffer.alloc(OPAQUE_BYTES);
  libc.sigemptyset(signals);
  libc.sigaddset(signals, SIGTSTP);
  libc.maskSignals(how, signals, null);
}
