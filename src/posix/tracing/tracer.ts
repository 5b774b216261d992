/** The one tracer of this thread. It stops a tracee only at a fork, an exec, a signal and its end. */
import { constants } from 'node:os';
import { steadyMs } from '../../model/time.js';
import { reap, reportExit, shareWithTracer, type Exit } from '../processes/reaper.js';
import { statOf, statusFieldOf } from './proc.js';
import * as ptrace from './ptrace.js';

const { EVENT, OPTION } = ptrace;
const { SIGSTOP, SIGTRAP } = constants.signals;
const CALL_STOP = SIGTRAP | 0x80;
const FORKS_AND_EXECS = OPTION.forks | OPTION.execs;
const EVERY_THREADS_CALLS =
  FORKS_AND_EXECS | OPTION.threads | OPTION.seccomp | OPTION.markCallStops | OPTION.killAtOurExit;
/** After this many events the workers' pipes get a turn. */
const EVENTS_AT_ONCE_MAX = 256;
const LOST_TRACEES_MS = 20;
const EARLY_EVENT_MS_MAX = 1000;

/** A process, or under `onCall` a thread. */
export interface Tracee {
  readonly pid: number;
  /** Unset for the root of a tree. */
  readonly parent: Tracee | undefined;
  readonly tree: TracedTree;
}

/** What becomes of a process that has started a new program: whether it is still traced, and its children. */
export type AfterExec = 'followChildren' | 'leaveChildren' | 'detach';

/** Each method is called while the tracee is held. */
export interface TraceObserver {
  onFork?(child: Tracee): void;
  /** The answer is heeded only where `tree.tracesCalls` is not set. */
  onExec?(tracee: Tracee): AfterExec | undefined;
  /** `sender` is unset where the kernel raised the signal. */
  onSignal?(tracee: Tracee, signal: number, sender: number | undefined): void;
  /** Called before the tracee's parent can learn of its end. */
  onEnd?(tracee: Tracee, exit: Exit): void;
  /** For SECCOMP_RET_TRACE. Given in a tree's first observer, it has every thread under the root traced. */
  onCall?(thread: number, stop: 'seccomp' | 'syscall'): 'continue' | 'toCallExit';
}

/** A child of this process, and those of its descendants that are traced. */
export interface TracedTree {
  readonly tracees: Set<Tracee>;
  readonly observers: TraceObserver[];
  readonly tracesCalls: boolean;
}

const tracees = new Map<number, Tracee>();
/** A new child and its parent stop side by side. A child that is heard of first waits here for its parent. */
const earlyEvents = new Map<number, { event: ptrace.TraceEvent; atMs: number }>();
let lostTraceesTimer: NodeJS.Timeout | undefined;

/**
 * Traces a child of this process, or adds an observer to one that is traced. Throws where that is refused.
 */
export function trace(pid: number, observer: TraceObserver): TracedTree {
  let tree = tracees.get(pid)?.tree;
  if (!tree) {
    tree = { tracees: new Set(), observers: [], tracesCalls: observer.onCall !== undefined };
    ptrace.seize(pid, tree.tracesCalls ? EVERY_THREADS_CALLS : FORKS_AND_EXECS);
    add({ pid, parent: undefined, tree });
    shareWithTracer({ tracees, serve });
  }
  tree.observers.push(observer);
  return tree;
}

/**
 * Whether a tracee has yet to take a SIGSTOP, which stops its other threads only once we have passed it on.
 */
export function hasStopUnderWay(): boolean {
  const pendingOf = (pid: number): bigint => BigInt(`0x${statusFieldOf(pid, 'ShdPnd') ?? 0}`);
  return [...tracees.keys()].some((pid) => (pendingOf(pid) >> BigInt(SIGSTOP - 1)) & 1n);
}

function serve(): void {
  for (let count = 0; count < EVENTS_AT_ONCE_MAX; count++) {
    const event = ptrace.nextEvent();
    if (!event) {
      if (count === 0) lostTraceesTimer ??= setTimeout(seeToLostTracees, LOST_TRACEES_MS).unref();
      return;
    }
    const tracee = tracees.get(event.pid);
    if (tracee) onEvent(tracee, event);
    else earlyEvents.set(event.pid, { event, atMs: steadyMs() });
    if (event.kind === 'ended') {
      ptrace.release(event.pid);
      reportExit(event.pid, event.exit);
    }
  }
  setImmediate(reap);
}

function seeToLostTracees(): void {
  lostTraceesTimer = undefined;
  regainTakenOver();
  freeOrphans();
}

/** A parent that is killed in the middle of a fork never reports it. */
function freeOrphans(): void {
  for (const [pid, { atMs }] of earlyEvents) {
    if (steadyMs() - atMs < EARLY_EVENT_MS_MAX || tracees.has(statOf(pid)?.parent ?? 0)) continue;
    earlyEvents.delete(pid);
    ptrace.detach(pid);
  }
}

/**
 * A thread that is not traced, and calls exec, takes over its process's id. All that shows of that is a
 * SIGCHLD with no event. Tracing every thread would cost a stop for each signal that Go and Java send their
 * own.
 */
function regainTakenOver(): void {
  for (const tracee of tracees.values()) {
    if (tracee.tree.tracesCalls || ptrace.isTraced(tracee.pid)) continue;
    try {
      ptrace.seize(tracee.pid, OPTION.execs);
    } catch {
      // It has ended meanwhile. If it was our own child, the reaper's next poll finds it.
      remove(tracee);
    }
  }
}

function onEvent(tracee: Tracee, event: ptrace.TraceEvent): void {
  if (event.kind === 'stopped') return onStop(tracee, event.event, event.signal);
  for (const observer of tracee.tree.observers) observer.onEnd?.(tracee, event.exit);
  remove(tracee);
}

function onStop(tracee: Tracee, event: number, signal: number): void {
  const { pid, tree } = tracee;
  switch (event) {
    case EVENT.none:
      if (signal === CALL_STOP) return onCall(tracee, 'syscall');
      for (const observer of tree.observers) observer.onSignal?.(tracee, signal, ptrace.senderOfSignal(pid));
      return ptrace.resume(pid, signal);
    case EVENT.fork:
    case EVENT.vfork:
    case EVENT.clone:
      return onFork(tracee);
    case EVENT.exec:
      return onExec(tracee);
    case EVENT.seccomp:
      return onCall(tracee, 'seccomp');
    default:
      // SIGTRAP marks a new child's first stop, and the end of a stop by a signal.
      return signal === SIGTRAP ? ptrace.resume(pid) : ptrace.listen(pid);
  }
}

function onFork(parent: Tracee): void {
  const pid = ptrace.eventPid(parent.pid);
  if (pid === undefined) return;
  const child = { pid, parent, tree: parent.tree };
  add(child);
  for (const observer of parent.tree.observers) observer.onFork?.(child);
  const early = earlyEvents.get(pid);
  earlyEvents.delete(pid);
  if (early) onEvent(child, early.event);
  ptrace.resume(parent.pid);
}

function onExec(tracee: Tracee): void {
  const { pid, tree } = tracee;
  const answers = tree.observers.map((observer) => observer.onExec?.(tracee));
  if (tree.tracesCalls) {
    // A thread that calls exec takes its process's id, and its own is never heard of again.
    const caller = tracees.get(ptrace.eventPid(pid) ?? pid);
    if (caller && caller !== tracee) remove(caller);
  } else if (answers.includes('detach')) {
    remove(tracee);
    return ptrace.detach(pid);
  } else {
    ptrace.setOptions(pid, answers.includes('followChildren') ? FORKS_AND_EXECS : OPTION.execs);
  }
  ptrace.resume(pid);
}

function onCall({ pid, tree }: Tracee, stop: 'seccomp' | 'syscall'): void {
  if (tree.observers[0]?.onCall?.(pid, stop) === 'toCallExit') ptrace.resumeToCallExit(pid);
  else ptrace.resume(pid);
}

function add(tracee: Tracee): void {
  tracees.set(tracee.pid, tracee);
  tracee.tree.tracees.add(tracee);
}

function remove(tracee: Tracee): void {
  tracees.delete(tracee.pid);
  tracee.tree.tracees.delete(tracee);
}
