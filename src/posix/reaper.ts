import { libc } from './libc.js';

export type Exit = { kind: 'exited'; code: number } | { kind: 'signalled'; signal: number };

const WNOHANG = 1;
/** A worker thread gets no signals. The timer also keeps the process alive, which a signal handler does not. */
const SWEEP_MS = 250;

const awaited = new Map<number, (exit: Exit) => void>();
/** Children that the process may end without waiting for. */
const background = new Set<number>();
const status = new Int32Array(1);
let timer: NodeJS.Timeout | undefined;

/** Call this before the spawn that `whenExited` follows, so that no SIGCHLD comes unheard. */
export function expectChild(): void {
  if (timer) return;
  process.on('SIGCHLD', reap);
  timer = setInterval(reap, SWEEP_MS);
}

export function whenExited(pid: number, onExit: (exit: Exit) => void): void {
  awaited.set(pid, onExit);
  holdProcess();
}

export function setBackground(pid: number, isBackground: boolean): void {
  if (isBackground) background.add(pid);
  else background.delete(pid);
  holdProcess();
}

function holdProcess(): void {
  if (awaited.size > background.size) timer?.ref();
  else timer?.unref();
}

/** Waits for our own pids alone: the program around the library has children too. */
function reap(): void {
  for (const [pid, onExit] of awaited) {
    const found = libc.waitpid(pid, status, WNOHANG);
    if (found === 0) continue;
    awaited.delete(pid);
    background.delete(pid);
    const signal = status[0]! & 0x7f;
    // Where someone else has taken its status, it cannot count as a success.
    if (found < 0) onExit({ kind: 'exited', code: 255 });
    else
      onExit(
        signal === 0 ? { kind: 'exited', code: (status[0]! >> 8) & 0xff } : { kind: 'signalled', signal },
      );
  }
  if (awaited.size > 0) return holdProcess();
  process.off('SIGCHLD', reap);
  clearInterval(timer);
  timer = undefined;
}
