import { constants } from 'node:os';
import { basename } from 'node:path';
import { exitOf, type Exit } from '../reaper.js';
import { arrangeExecAgain } from './exec-again.js';
import { hasHardKill, timesOutByKill, type ShellStart } from './own-kills.js';
import { argvOf, directoryOf, isPrivileged, statOf } from './proc.js';
import { trace, type AfterExec, type TraceObserver, type TracedTree, type Tracee } from './tracer.js';

const { SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGTERM } = constants.signals;
/** A program that catches one of these and then fails, as Java does, has been killed by it all the same. */
const ENDING_SIGNALS = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
/** What `docker run`, `ssh` and their like exit with when their command has been killed by SIGKILL. */
const KILLED_STATUS = 128 + SIGKILL;
/** What a shell that cannot fork exits with: dash and busybox, and bash before and since 5.0. */
const FORK_FAILURE_STATUSES = [2, 126, 254];
const SHELL = /^-?((ba|da|a|k|mk|z)?sh[\d.-]*|busybox)$/;
/**
 * The programs, besides shells, whose children are traced. Any other program's children are its own affair,
 * which lets a debugger, or another gangsaw, trace them.
 */
const LAUNCHER = /^(find|flock|setsid|time|timeout|xargs)$/;
const ENDED_PIDS_KEPT = 256;

/** What is known of one of a script's processes. */
interface Member {
  readonly parent: Member | undefined;
  name: string;
  shell: ShellStart | undefined;
  /** A shell has its background commands ignore SIGINT. Unset for a subshell, until it is asked for. */
  isBackground?: boolean;
  /** The signals that the script itself has sent it, or will. */
  readonly ownSignals: Set<number>;
  /** The last of the `ENDING_SIGNALS` that came from outside the script. */
  outsideSignal?: number;
}

export interface KillListener {
  /** Called once, before the shell can carry on. */
  readonly onKill: () => void;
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
    this.#members.set(pid, { parent: undefined, name: 'sh', shell: undefined, ownSignals: new Set() });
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
    this.#members.set(pid, { parent: forker, name: forker.name, shell: forker.shell, ownSignals: new Set() });
  }

  onExec({ pid }: Tracee): AfterExec {
    const member = this.#members.get(pid);
    if (!member) return 'leaveChildren';
    const argv = argvOf(pid);
    member.name = basename(argv[0] ?? '');
    member.shell = SHELL.test(member.name) ? { argv, directory: directoryOf(pid) } : undefined;
    member.isBackground = ignoresSigint(pid);
    if (member.name === 'timeout' && timesOutByKill(argv)) member.ownSignals.add(SIGKILL);
    if (!this.#tree.tracesCalls && this.#restoresRights(pid, member.name)) {
      this.#members.delete(pid);
      return 'detach';
    }
    return startsCommands(member) ? 'followChildren' : 'leaveChildren';
  }

  onSignal({ pid }: Tracee, signal: number, senderPid: number | undefined): void {
    const member = this.#members.get(pid);
    if (!member || senderPid === undefined || senderPid === pid) return;
    const sender = this.#members.get(senderPid);
    if (sender || this.#endedPids.includes(senderPid)) member.ownSignals.add(signal);
    else if (ENDING_SIGNALS.includes(signal)) member.outsideSignal = signal;
    // A `timeout` that follows up with SIGKILL sends it to its whole group, itself included.
    if (sender?.name === 'timeout' && ENDING_SIGNALS.includes(signal)) sender.ownSignals.add(SIGKILL);
  }

  onEnd({ pid }: Tracee, exit: Exit): void {
    this.#judge(pid, exit);
    this.#members.delete(pid);
    this.#endedPids.push(pid);
    if (this.#endedPids.length > ENDED_PIDS_KEPT) this.#endedPids.shift();
  }

  #judge(pid: number, exit: Exit): void {
    const member = this.#members.get(pid);
    if (!member || this.#signal !== undefined) return;
    if (member.shell && exit.kind === 'exited' && FORK_FAILURE_STATUSES.includes(exit.code))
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

function startsCommands({ shell, name }: Member): boolean {
  return shell !== undefined || LAUNCHER.test(name);
}

function deadlySignalOf({ shell, outsideSignal }: Member, exit: Exit): number | undefined {
  if (exit.kind === 'signalled') return exit.signal;
  if (exit.code === 0) return undefined;
  // A shell's own 137 is only a status: its commands are seen for themselves.
  return outsideSignal ?? (exit.code === KILLED_STATUS && !shell ? SIGKILL : undefined);
}

/** Whether the script has ended the process, or one that it runs under, on purpose. */
function isOwnDoing(pid: number, member: Member, signal: number): boolean {
  const lineage: Member[] = [];
  for (let next: Member | undefined = member; next; next = next.parent) lineage.push(next);
  if (lineage.some(({ ownSignals }) => ownSignals.has(signal) || ownSignals.has(SIGTERM))) return true;
  const isBackground = lineage.some((next) => next.isBackground) || ignoresSigint(pid);
  return signal === SIGKILL && isBackground && lineage.some(({ shell }) => shell && hasHardKill(shell));
}

function ignoresSigint(pid: number): boolean {
  return ((statOf(pid)?.ignoredSignals ?? 0) & (1 << (SIGINT - 1))) !== 0;
}
