import { readlinkSync } from 'node:fs';
import { libc } from '../libc.js';

export type Exit = { kind: 'exited'; code: number } | { kind: 'signalled'; signal: number };

const WNOHANG = 1;
/**
 * Children are also polled for, since a worker thread gets no SIGCHLD. The timer keeps the process alive too,
 * which a signal handler does not.
 */
const POLL_MS = 250;
/** A tracee waits for the poll at each of its forks. */
const TRACEE_POLL_MS = 1;
/** For a child whose status someone else has taken, and which therefore cannot count as a success. */
const UNKNOWN_EXIT: Exit = { kind: 'exited', code: 255 };

/** The tracer waits for its tracees itself, since a wait for one also takes its stops. */
interface Tracer {
  readonly tracees: ReadonlyMap<number, unknown>;
  readonly serve: () => void;
}

const exitListeners = new Map<number, (exit: Exit) => void>();
/** Children that this process may end without waiting for. */
const background = new Set<number>();
const waitStatus = new Int32Array(1);
let timer: NodeJS.Timeout | undefined;
let tracer: Tracer | undefined;

/** Call before the spawn that `whenExited` follows, so that no SIGCHLD is missed. */
export function expectChild(): void {
  if (timer) return;
  process.on('SIGCHLD', reap);
  timer = setInterval(reap, POLL_MS);
}

/** Call whenever a child has come to be traced. */
export function shareWithTracer(given: Tracer): void {
  expectChild();
  if (tracer) return;
  tracer = given;
  // node:worker_threads would tell this too, but takes 2 ms to load.
  const isMainThread = readlinkSync('/proc/thread-self').endsWith(`/${process.pid}`);
  if (isMainThread) return;
  clearInterval(timer);
  timer = setInterval(reap, TRACEE_POLL_MS);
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
  tracer?.serve();
  for (const pid of exitListeners.keys()) {
    if (tracer?.tracees.has(pid)) continue;
    const result = libc.waitpid(pid, waitStatus, WNOHANG);
    if (result !== 0) reportExit(pid, result < 0 ? UNKNOWN_EXIT : exitOf(waitStatus[0]!));
  }
  if (exitListeners.size > 0 || tracer?.tracees.size) return keepAliveForForeground();
  process.off('SIGCHLD', reap);
  clearInterval(timer);
  timer = undefined;
  tracer = undefined;
}

/** Tells of a process's end, if `whenExited` has asked for that. */
export function reportExit(pid: number, exit: Exit): void {
  const onExit = exitListeners.get(pid);
  exitListeners.delete(pid);
  background.delete(pid);
  onExit?.(exit);
}

/** As the macros WTERMSIG and WEXITSTATUS read a wait status. */
export function exitOf(status: number): Exit {
  const signal = status & 0x7f;
  if (signal !== 0) return { kind: 'signalled', signal };
  return { kind: 'exited', code: (status >> 8) & 0xff };
}
