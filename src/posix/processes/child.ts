import { constants as files } from 'node:fs';
import { constants } from 'node:os';
import { CHECK_REPORTS_FD } from '../../model/check-reports.js';
import { KiB, TERMINATE_GRACE_MS } from '../../model/limits.js';
import type { ScriptChecks } from '../../model/worker.js';
import { closeFd, setFlags } from '../descriptor.js';
import { IS_LINUX, libc } from '../libc.js';
import { LinePipe } from '../pipes/line-pipe.js';
import { PIPE_BYTES_DEFAULT, bytesInPipe, emptyPipe, reopenForWriting, resizePipe } from '../pipes/pipe.js';
import { livingMemberOf } from '../tracing/proc.js';
import { Guard, MARKER_FD } from './guard.js';
import { expectChild, reap, whenExited, type Exit } from './reaper.js';
import { ScriptWatch, withoutLeakCheck } from './script-watch.js';
import { signalGroup, spawn, spawnAsync } from './spawn.js';
import { ChildPipes, type Spawned } from './spawn-on-pipes.js';
import { behindStarterShell, gateDescriptor, type Invocation } from './starter-shell.js';

const { SIGCONT, SIGKILL } = constants.signals;
/**
 * What a finished worker left running, such as the far side of `>(gzip > copy)`, gets this long to end by
 * itself.
 */
const LINGER_MS = 300;
const LINGER_CHECK_MS = 10;
const STDERR_FD = 2;
const MESSAGES_FD = 3;
/** The smallest pipe, so that it takes little of the user's quota. */
const CHECK_REPORTS_PIPE_BYTES = 4 * KiB;

export interface ChildOptions {
  readonly argv: readonly string[];
  /** `NAME=value` */
  readonly env: readonly string[];
  /** Default: this process's working directory. */
  readonly directory?: string;
  readonly guard: Guard;
  /** Set for a child that runs a shell script. */
  readonly checks?: ScriptChecks;
  /** Starts the process in place of the ordinary `spawn`. */
  readonly spawn?: typeof spawn;
  readonly pipeBytes?: number;
  /** The child has little to read, so its pipes are watched only if it lives for a few milliseconds. */
  readonly mayEndAtOnce?: boolean;
  readonly onStderr: (lines: Buffer) => void;
  /** Gives the child a descriptor 3. */
  readonly onMessages?: (lines: Buffer) => void;
  readonly onNotice?: (text: string) => void;
  /** For a script one of whose commands was killed, `exit` is that command's. */
  readonly onExit: (exit: Exit) => void;
}

/** `NAME=value` entries for a child, without the cluster's secret, URL and launch command. */
export function environmentOf(variables: Readonly<Record<string, string | number | undefined>>): string[] {
  return Object.entries(variables).flatMap(([name, value]) =>
    value === undefined || /^GANGSAW_(SECRET|CLUSTER|LAUNCH)$/.test(name) ? [] : `${name}=${value}`,
  );
}

/** A process in a group of its own, on real pipes, that cannot outlive this one. */
export class Child {
  readonly pid: number;
  /** The write end of the child's stdin, which is non-blocking. Unset once closed. */
  stdin: number | undefined;
  readonly stdout: number;
  readonly mayEndAtOnce: boolean;
  readonly stdinBytes: number;
  readonly stdoutBytes: number;
  readonly script: ScriptWatch | undefined;
  exit: Exit | undefined;
  /** The name of a process that the child left running, and that had to be killed. */
  leftBehind: string | undefined;
  /** The child's own end of its stdin is kept open here too, to count unread bytes and to take them back. */
  readonly #stdinReadEnd: number;
  readonly #guard: Guard;
  /** The groups that a script's commands have made, besides the child's own. */
  readonly #innerGroups = new Set<number>();
  readonly #linePipes: LinePipe[];
  readonly #exited: Promise<void>;
  #forceTimer: NodeJS.Timeout | undefined;
  #forced = false;
  #disposed: Promise<void> | undefined;

  static start(options: ChildOptions): Child {
    const { argv, env, pipes, gateFd } = prepareSpawn(options);
    const start = options.spawn ?? spawn;
    const spawned = pipes.spawn((fds) => start(argv, env, fds));
    return new Child(options, spawned, gateFd);
  }

  /** As `start`, but another thread waits for the child's exec. */
  static async startAsync(options: Omit<ChildOptions, 'spawn'>): Promise<Child> {
    const { argv, env, pipes, gateFd } = prepareSpawn(options);
    const spawned = await pipes.spawnAsync((fds) => spawnAsync(argv, env, fds));
    expectChild();
    // The child may have ended before anyone listened for that.
    setImmediate(reap);
    return new Child(options, spawned, gateFd);
  }

  private constructor(options: ChildOptions, { pid, pipeOf }: Spawned, gateFd: number | undefined) {
    const { guard, checks, pipeBytes = PIPE_BYTES_DEFAULT, onMessages, onNotice, onExit } = options;
    const lineReaders = new Map([[STDERR_FD, options.onStderr]]);
    if (onMessages) lineReaders.set(MESSAGES_FD, onMessages);
    if (checks?.hasReports) lineReaders.set(CHECK_REPORTS_FD, (lines) => this.script?.reports.add(lines));
    this.mayEndAtOnce = options.mayEndAtOnce === true;
    this.pid = pid;
    this.script =
      checks &&
      new ScriptWatch(gateFd === undefined ? undefined : pid, {
        onKill: () => this.stop('ask'),
        onGroup: (leader, change) => this.#onInnerGroup(leader, change),
        onNotice,
      });
    guard.add(pid);
    if (gateFd !== undefined) openGate(pipeOf(gateFd).write);
    const stdin = pipeOf(0);
    const stdout = pipeOf(1);
    if (checks?.hasReports) resizePipe(pipeOf(CHECK_REPORTS_FD).read, CHECK_REPORTS_PIPE_BYTES);
    setFlags(stdin.write, files.O_NONBLOCK);
    this.stdinBytes = resizePipe(stdin.write, pipeBytes);
    this.stdoutBytes = resizePipe(stdout.read, pipeBytes);
    // Small data pipes mean that the user's pipe quota is tight, so the stderr pipe shrinks too.
    if (pipeBytes < 4 * PIPE_BYTES_DEFAULT && pipeBytes !== PIPE_BYTES_DEFAULT)
      resizePipe(pipeOf(STDERR_FD).read, pipeBytes / 8);
    this.stdin = stdin.write;
    this.stdout = stdout.read;
    this.#stdinReadEnd = stdin.read;
    this.#guard = guard;
    this.#linePipes = [...lineReaders].map(
      ([fd, onLines]) => new LinePipe(pipeOf(fd).read, onLines, this.mayEndAtOnce),
    );
    this.#exited = new Promise((resolve) => {
      whenExited(this.pid, (ownExit) => {
        this.exit = this.script?.killedCommand ?? ownExit;
        this.drainLines();
        resolve();
        onExit(this.exit);
      });
    });
  }

  /** Bytes written to the child's stdin that it has not read. */
  get unread(): number {
    return bytesInPipe(this.#stdinReadEnd);
  }

  /** Whether the child's stderr or messages lie unread because of `LinePipe.holdAll`. */
  get isHeld(): boolean {
    return this.#linePipes.some((pipe) => pipe.isHeld);
  }

  /** Removes the unread bytes from the child's stdin, and returns their count. A closed stdin is reopened. */
  takeBack(): number {
    if (this.unread === 0) return 0;
    this.stdin ??= reopenForWriting(this.#stdinReadEnd);
    return this.stdin === undefined ? 0 : emptyPipe(this.#stdinReadEnd);
  }

  closeStdin(): void {
    if (this.stdin !== undefined) closeFd(this.stdin);
    this.stdin = undefined;
  }

  drainLines(): void {
    for (const pipe of this.#linePipes) pipe.drain();
  }

  /** Signals the child's whole group. `ask` is followed by SIGKILL after a grace period. */
  stop(how: 'ask' | 'force'): void {
    if (this.#forced) return;
    if (how === 'force') {
      this.#forced = true;
      clearTimeout(this.#forceTimer);
      this.#signal(SIGKILL);
    } else if (!this.#forceTimer) {
      this.#signal(Guard.terminationSignal);
      // A stopped process would not act on it.
      this.#signal(SIGCONT);
      this.#forceTimer = setTimeout(() => this.stop('force'), TERMINATE_GRACE_MS);
    }
  }

  /**
   * Closes the child's stdin and stdout, and resolves once its group is gone. Close any watch on them first.
   */
  dispose(): Promise<void> {
    this.#disposed ??= this.#dispose();
    return this.#disposed;
  }

  /** Returns whether any process is left to signal. */
  #signal(signal: number): boolean {
    return [this.pid, ...this.#innerGroups].map((group) => signalGroup(group, signal)).includes(true);
  }

  #onInnerGroup(leader: number, change: 'began' | 'ended'): void {
    if (change === 'began') {
      this.#innerGroups.add(leader);
      this.#guard.add(leader);
    } else if (this.#innerGroups.delete(leader)) this.#guard.remove(leader);
  }

  async #dispose(): Promise<void> {
    this.closeStdin();
    closeFd(this.#stdinReadEnd);
    closeFd(this.stdout);
    if (!this.exit) await this.#exited;
    for (let waitedMs = 0; !this.#forced && this.#signal(0); waitedMs += LINGER_CHECK_MS) {
      if (waitedMs >= LINGER_MS) {
        this.leftBehind = this.#forceTimer || !IS_LINUX ? undefined : livingMemberOf(this.pid);
        this.stop('force');
      }
      // This also follows a kill, which takes a moment, since the manager may be about to exit.
      await new Promise((resolve) => setTimeout(resolve, LINGER_CHECK_MS));
    }
    // The group's id may now be reused by an unrelated process, so no more signals go to it.
    this.#forced = true;
    clearTimeout(this.#forceTimer);
    this.#guard.remove(this.pid);
    this.drainLines();
    for (const pipe of this.#linePipes) pipe.close();
  }
}

function prepareSpawn(options: ChildOptions): Invocation & { pipes: ChildPipes; gateFd?: number } {
  const { argv, env, guard, directory, checks, onMessages } = options;
  guard.start();
  // A shell that began at once could fork before it is traced.
  const gateFd = checks && ScriptWatch.traces ? gateDescriptor() : undefined;
  const childFds = [0, 1, STDERR_FD];
  if (onMessages) childFds.push(MESSAGES_FD);
  if (gateFd !== undefined) childFds.push(gateFd);
  if (checks?.hasReports) childFds.push(CHECK_REPORTS_FD);
  const ownEnv = gateFd === undefined ? env : withoutLeakCheck(env);
  const invocation = behindStarterShell({ argv, env: [...ownEnv, guard.mark] }, { gateFd, directory });
  const { markerPipe } = guard;
  const pipes = new ChildPipes(childFds, gateFd);
  // This comes last, since one of the pipes may lie on its descriptor.
  pipes.childEnds.set(MARKER_FD, markerPipe);
  return { pipes, gateFd, ...invocation };
}

/** The write fails only where the child has been killed meanwhile. */
function openGate(fd: number): void {
  libc.write(fd, Buffer.from('\n'), 1);
  closeFd(fd);
}
