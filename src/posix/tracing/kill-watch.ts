import { constants } from 'node:os';
import { basename } from 'node:path';
import { isOrdinaryExit } from '../../model/failure.js';
import { isLauncherName, isShellName, signalInStatus } from '../../model/shells.js';
import { steadyMs } from '../../model/time.js';
import { exitOf, type Exit } from '../processes/reaper.js';
import { arrangeExecAgain } from './exec-again.js';
import { hasHardKill, timesOutByKill } from './own-kills.js';
import { argvOf, directoryOf, isPrivileged, statOf } from './proc.js';
import { trace, type AfterExec, type TraceObserver, type TracedTree, type Tracee } from './tracer.js';

const { SIGALRM, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGTERM } = constants.signals;
/** A program that catches one of these and then fails, as Java does, has been killed by it all the same. */
const ENDING_SIGNALS = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
/** What a shell that cannot fork exits with: 2 for dash, and 126 or 254 for bash. */
const FORK_FAILURE_STATUSES = [2, 126, 254];
/** A child that is killed this soon, and before its exec, may not yet show that it is in the background. */
const NEW_CHILD_MS = 1000;
const ENDED_PIDS_KEPT = 256;

/** What is known of one of a script's processes. */
interface Member {
  readonly parent: Member | undefined;
  name: string;
  isShell: boolean;
  /** A shell that it runs under, or that it has been, has a `kill -9` in its script. */
  mayBeKilledByScript: boolean;
  /** Unset once it has called fork or exec. */
  bornMs: number | undefined;
  /** Looked up only where `mayBeKilledByScript` is set. */
  isBackground?: boolean;
  /** The signals that the script itself has sent it, or will. */
  readonly ownSignals: Set<number>;
  /** The last of the `ENDING_SIGNALS` that came from outside the script. */
  outsideSignal?: number;
}

export interface KillListener {
  /** Called once, before the shell can carry on. */
  readonly onKill: () => void;
  /** A `timeout` moves its command to a process group of its own, which lasts until it ends. */
  readonly onGroup: (leader: number, change: 'began' | 'ended') => void;
  /** A program whose file may not be read, and which may be setuid, is about to run without its rights. */
  readonly onUnreadable: (name: string) => void;
}

/**
 * Notices when a command of a shell script is killed, other than by the script itself. The shell would carry
 * on, and could exit 0 with half the output.
 */
export class KillWatch implements TraceObserver {
  /** Whether a shell has ended as it would after a fork that failed. */
  mayHaveFailedToFork = false;
  readonly #listener: KillListener;
  readonly #tree: TracedTree;
  readonly #members = new Map<number, Member>();
  /** A signal can arrive after its sender, such as `pkill`, has ended. */
  readonly #endedPids: number[] = [];
  #signal: number | undefined;

  /** `pid` is a shell that has not forked yet. Throws where it cannot be traced. */
  constructor(pid: number, listener: KillListener) {
    this.#listener = listener;
    this.#add(pid, { parent: undefined, name: 'sh', isShell: true, mayBeKilledByScript: false });
    this.#tree = trace(pid, this);
  }

  /**
   * The signal that has killed a command, if one has. A process closes its pipes before it is reported, and a
   * shell does not wait for every child, so those that are still dying are looked at too.
   */
  killedBy(): number | undefined {
    for (const { pid } of this.#tree.tracees) {
      const status = this.#signal === undefined ? statOf(pid)?.exitStatus : undefined;
      if (status !== undefined) this.#judge(pid, exitOf(status));
    }
    return this.#signal;
  }

  onFork({ pid, parent }: Tracee): void {
    const forker = parent && this.#members.get(parent.pid);
    if (!forker || !startsCommands(forker)) return;
    forker.bornMs = undefined;
    const { name, isShell, mayBeKilledByScript } = forker;
    this.#add(pid, { parent: forker, name, isShell, mayBeKilledByScript });
  }

  onExec({ pid }: Tracee): AfterExec {
    const member = this.#members.get(pid);
    if (!member) return 'leaveChildren';
    const argv = argvOf(pid);
    member.bornMs = undefined;
    member.name = basename(argv[0] ?? '');
    member.isShell = isShellName(member.name) || member.name === 'busybox';
    member.isBackground = member.mayBeKilledByScript && member.parent !== undefined && runsInBackground(pid);
    member.mayBeKilledByScript ||= member.isShell && hasHardKill(argv, directoryOf(pid) ?? '');
    if (member.name === 'timeout') {
      if (timesOutByKill(argv)) member.ownSignals.add(SIGKILL);
      if (member.parent) this.#listener.onGroup(pid, 'began');
    }
    if (!this.#tree.tracesCalls && this.#restoresRights(pid, member.name)) {
      this.#members.delete(pid);
      return 'detach';
    }
    return startsCommands(member) ? 'followChildren' : 'leaveChildren';
  }

  onSignal({ pid }: Tracee, signal: number, senderPid: number | undefined): void {
    const member = this.#members.get(pid);
    if (!member) return;
    // Its time is up. What it sends may reach a thread that is not traced, and itself too.
    if (member.name === 'timeout' && signal === SIGALRM) member.ownSignals.add(SIGTERM);
    // A process that signals itself has crashed, or passes a death on.
    if (senderPid === undefined || senderPid === pid) return;
    const sender = this.#members.get(senderPid);
    const isEnding = ENDING_SIGNALS.includes(signal);
    if (sender || this.#endedPids.includes(senderPid)) member.ownSignals.add(signal);
    else if (isEnding) member.outsideSignal = signal;
    // uutils' timeout has no alarm. One that has been signalled from outside only passes that on.
    if (sender?.name === 'timeout' && isEnding && !sender.outsideSignal) sender.ownSignals.add(SIGTERM);
  }

  onEnd({ pid }: Tracee, exit: Exit): void {
    this.#judge(pid, exit);
    this.#listener.onGroup(pid, 'ended');
    this.#members.delete(pid);
    this.#endedPids.push(pid);
    if (this.#endedPids.length > ENDED_PIDS_KEPT) this.#endedPids.shift();
  }

  #add(pid: number, member: Omit<Member, 'bornMs' | 'ownSignals'>): void {
    this.#members.set(pid, { ...member, bornMs: steadyMs(), ownSignals: new Set() });
  }

  #judge(pid: number, exit: Exit): void {
    const member = this.#members.get(pid);
    if (!member || this.#signal !== undefined) return;
    if (member.isShell && exit.kind === 'exited' && FORK_FAILURE_STATUSES.includes(exit.code))
      this.mayHaveFailedToFork = true;
    // The root's own end is its worker's.
    const signal = member.parent && deadlySignalOf(member, exit);
    if (signal === undefined || signal === SIGPIPE || isOwnDoing(pid, member, signal)) return;
    this.#signal = signal;
    this.#listener.onKill();
  }

  /** Returns whether the process has just started a setuid program, and is set to start it again untraced. */
  #restoresRights(pid: number, name: string): boolean {
    const privileged = isPrivileged(pid);
    if (privileged === undefined && name !== '') this.#listener.onUnreadable(name);
    return privileged === true && arrangeExecAgain(pid);
  }
}

/** Any other program's children are its own affair, which lets a debugger, or another gangsaw, trace them. */
function startsCommands({ isShell, name }: Member): boolean {
  return isShell || isLauncherName(name);
}

function deadlySignalOf({ isShell, outsideSignal }: Member, exit: Exit): number | undefined {
  if (exit.kind === 'signalled') return exit.signal;
  if (exit.code === 0) return undefined;
  // `docker run` and its like pass a kill on as a status. A shell's commands are seen for themselves.
  return outsideSignal ?? (isShell || isOrdinaryExit(exit) ? undefined : signalInStatus(exit.code));
}

/** Whether the script has ended the process, or one that it runs under, on purpose. */
function isOwnDoing(pid: number, member: Member, signal: number): boolean {
  const lineage: Member[] = [];
  for (let next: Member | undefined = member; next; next = next.parent) lineage.push(next);
  // What has been asked to end may be finished off by any signal, as under `timeout -k`.
  if (lineage.some(({ ownSignals }) => ownSignals.has(signal) || ownSignals.has(SIGTERM))) return true;
  if (signal !== SIGKILL || !member.mayBeKilledByScript) return false;
  const isNew = member.bornMs !== undefined && steadyMs() - member.bornMs < NEW_CHILD_MS;
  return isNew || lineage.some((next) => next.isBackground) || runsInBackground(pid);
}

/** A shell has a background command ignore SIGINT, or under `set -m` lead a group. */
function runsInBackground(pid: number): boolean {
  const { ignoredSignals = 0, group } = statOf(pid) ?? {};
  return (ignoredSignals & (1 << (SIGINT - 1))) !== 0 || group === pid;
}
