import { libc } from './libc.js';

export type Exit = { kind: 'exited'; code: number } | { kind: 'signalled'; signal: number };

const WNOHANG = 1;
/**
 * Children are also polled for, since a worker thread gets no SIGCHLD. The timer keeps the process alive too,
 * which a signal handler does not.
 */
const POLL_MS = 250;
/** For a child whose status someone else has taken, and which therefore cannot count as a success. */
const UNKNOWN_EXIT: Exit = { kind: 'exited', code: 255 };

const exitListeners = new Map<number, (exit: Exit) => void>();
/** Children that this process may end without waiting for. */
const background = new Set<number>();
const waitStatus = new Int32Array(1);
let timer: NodeJS.Timeout | undefined;

/** Call before the spawn that `whenExited` follows, so that no SIGCHLD is missed. */
export function expectChild(): void {
  if (timer) return;
  process.on('SIGCHLD', reap);
  timer = setInterval(reap, POLL_MS);
}

export function whenExited(pid: number, onExit: (exit: Exit) => void): void {
  exitListeners.set(pid, onExit);
  keepAliveForForeground();
}

export function setBackground(pid: number, isBackground: boolean): void {
  if (isBackground) background.add(pid);
  else background.delete(pid);
  keepAliveForForeground();
}

function keepAliveForForeground(): void {
  if (exitListeners.size > background.size) timer?.ref();
  else timer?.unref();
}

/** Waits only for the pids that gangsaw spawned: a program that uses the library has children of its own. */
export function reap(): void {
  for (const [pid, onExit] of exitListeners) {
    const result = libc.waitpid(pid, waitStatus, WNOHANG);
    if (result === 0) continue;
    exitListeners.delete(pid);
    background.delete(pid);
    onExit(result < 0 ? UNKNOWN_EXIT : exitOf(waitStatus[0]!));
  }
  if (exitListeners.size > 0) return keepAliveForForeground();
  process.off('SIGCHLD', reap);
  clearInterval(timer);
  timer = undefined;
}

/** As the macros WTERMSIG and WEXITSTATUS read a wait status. */
function exitOf(status: number): Exit {
  const signal = status & 0x7f;
  if (signal !== 0) return { kind: 'signalled', signal };
  return { kind: 'exited', code: (status >> 8) & 0xff };
}
