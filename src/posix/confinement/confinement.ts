import { availableParallelism, getPriority, setPriority } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { isShortage } from '../../model/errors.js';
import { MiB, TERMINATE_GRACE_MS } from '../../model/limits.js';
import { ERRNO, systemError } from '../libc.js';
import type { Guard } from '../processes/guard.js';
import type { Kernel, Policy } from './confined-process.js';
import { spawnConfined, type SpawnArguments } from './confined-spawn.js';
import { FileView, type FilesReport } from './file-view.js';
import { ProcessTree } from './process-tree.js';
import { ReadOnce } from './read-once.js';
import { UnreadableCaller, type Request } from './request.js';
import { Scratch } from './scratch.js';
import { SocketCalls } from './socket-calls.js';
import { fail, type Answer, type Trap } from './trap.js';

const CHECK_MS = 25;
/** It then gets a tenth of a busy core, so that it still ends on a machine that has no idle one. */
const NICENESS = { added: 10, max: 19 };
/** Measuring the scratch files takes at most one part in this many of the manager's time. */
const MEASURING_SHARE = 10;

export interface Limits {
  /** At one time. */
  readonly processes: number;
  /** Made in all, whether or not they are removed again. */
  readonly files: number;
  /** In its scratch files at one time. */
  readonly bytes: number;
}

export interface ConfinementOptions {
  /** From `confinementSupport`. */
  readonly kernel: Kernel;
  readonly guard: Guard;
  readonly limits?: Partial<Limits>;
  /**
   * stat and its like find the command's stand-ins too, as an open does. Each such call then waits for the
   * manager, so this is for a command that is known to change files.
   */
  readonly seesOwnChanges?: boolean;
  /** It runs at a low priority. */
  readonly yields?: boolean;
}

export interface Report extends FilesReport {
  /** A file that a real work has changed for good. */
  readonly reallyChanged?: string;
  /** It has made files in the TMPDIR that a trial has given it. A work will make them in the user's. */
  readonly usesTmpdir?: boolean;
  /**
   * What it left in /tmp or /dev/shm under a name that looked temporary. A name that two runs leave was not.
   */
  readonly temporaries: readonly string[];
  /** The first address or Unix socket that it tried to reach or to serve. */
  readonly network: string | undefined;
  /** The first FIFO, inherited pipe or terminal that it tried to read. */
  readonly readsOnce: string | undefined;
  /** The limit that it was killed for. */
  readonly exceeded: keyof Limits | undefined;
  /** False where a call was refused without being understood, so that `changes` and `network` may lack it. */
  readonly isComplete: boolean;
}

/**
 * Call `spawn` once, `end` when the command has exited or is to be stopped, and `remove` when its stand-ins
 * have been read.
 */
export interface ConfinedRun {
  readonly files: FileView;
  /** A directory in which the command may do as it likes. */
  readonly tmpdir: string;
  /** Whether it has met something after which its going on is of no use. */
  readonly isCutOff: boolean;
  /** As `spawn` of ../processes/spawn.ts. Throws, with nothing run, where the command cannot be confined. */
  spawn(...args: SpawnArguments): number;
  end(): Promise<Report>;
  /** With `keepsTemporaries`, what a real work has left in /tmp stays there. */
  remove(keepsTemporaries: boolean): Promise<void>;
}

/**
 * One run of a command that can change no file and reach no process but its own. This guards against the side
 * effects of a well-meaning command, and is no security boundary.
 */
export class Confinement implements ConfinedRun {
  readonly files: FileView;
  readonly #policy: Policy;
  readonly #limits: Limits;
  readonly #yields: boolean;
  readonly #scratch: Scratch;
  readonly #processes: ProcessTree;
  readonly #readOnce: ReadOnce;
  readonly #socketCalls: SocketCalls;
  #serving: { trap: Trap; timer: NodeJS.Timeout } | undefined;
  #ended: Promise<Report> | undefined;
  #exceeded: keyof Limits | undefined;
  #isComplete = true;
  #filesMade = 0;
  #measureAtMs = 0;

  constructor({ kernel, guard, limits, seesOwnChanges = false, yields = false }: ConfinementOptions) {
    this.#yields = yields;
    const processes = Math.max(256, 4 * availableParallelism());
    this.#limits = { processes, files: 10_000, bytes: 256 * MiB, ...limits };
    this.#processes = new ProcessTree(guard, this.#limits.bytes);
    const scratch = new Scratch(guard.tempDirectory());
    const isOwnPid = (pid: number): boolean => this.#processes.includes(pid);
    this.#policy = { kernel, writableDirectory: scratch.root, seesOwnChanges };
    this.#scratch = scratch;
    this.#readOnce = new ReadOnce(scratch, isOwnPid);
    this.files = new FileView({
      scratch,
      isOwnPid,
      seesOwnChanges,
      readOnce: this.#readOnce,
      countFile: () => this.#countFile(),
    });
    this.#socketCalls = new SocketCalls(scratch);
  }

  /** The command's TMPDIR. */
  get tmpdir(): string {
    return this.#scratch.tmpdir;
  }

  /** Whether it has been refused the network, or something that can be read only once. */
  get isCutOff(): boolean {
    return (this.#socketCalls.firstAttempt ?? this.#readOnce.firstAttempt) !== undefined;
  }

  /** The command inherits no other descriptor. */
  spawn(...[argv, env, fds, observe]: SpawnArguments): number {
    if (this.#serving || this.#ended) throw new Error('a confinement is for one spawn');
    this.files.begin();
    const { pid, trap } = spawnConfined({
      policy: this.#policy,
      argv,
      observe,
      env: [...env.filter((entry) => !entry.startsWith('TMPDIR=')), `TMPDIR=${this.tmpdir}`],
      fds: this.#readOnce.withDecoys(fds),
      onCreated: (created) => {
        this.#processes.start(created);
        if (this.#yields) setPriority(created, Math.min(NICENESS.max, getPriority() + NICENESS.added));
      },
      supervisor: {
        answer: (request) => this.#answer(request),
        onFailedAnswer: () => (this.#isComplete = false),
      },
    });
    this.#serving = { trap, timer: setInterval(() => this.#check(), CHECK_MS) };
    return pid;
  }

  /** Kills whatever still runs, in any process group, and says what the command tried. */
  end(): Promise<Report> {
    return (this.#ended ??= this.#end());
  }

  /** Ends the run, and removes its scratch directory with the stand-ins. */
  async remove(): Promise<void> {
    await this.end().catch(() => {});
    this.#scratch.remove();
  }

  async #end(): Promise<Report> {
    if (this.#serving) {
      const { trap, timer } = this.#serving;
      clearInterval(timer);
      // Before Linux 6.11 a zombie counts as a user of the filter, and nobody may be there to reap an orphan.
      const deadlineMs = Date.now() + TERMINATE_GRACE_MS;
      while (!trap.isUnused && Date.now() < deadlineMs) {
        this.#processes.kill();
        await sleep(1);
        this.#processes.forgetEndedGroups();
      }
      trap.close();
      this.#processes.forgetAll();
    }
    this.#readOnce.close();
    if (this.#usesTooManyBytes()) this.#exceeded ??= 'bytes';
    const temporaries = this.#scratch.removeTemporaries();
    return {
      ...this.files.report(),
      temporaries,
      usesTmpdir: this.#filesMade > 0,
      network: this.#socketCalls.firstAttempt,
      readsOnce: this.#readOnce.firstAttempt,
      exceeded: this.#exceeded,
      isComplete: this.#isComplete,
    };
  }

  #answer(request: Request): Answer {
    // A run that is being killed must make no more groups.
    if (this.#exceeded || this.#ended) return fail(ERRNO.EPERM);
    try {
      const answer =
        this.files.answer(request) ?? this.#socketCalls.answer(request) ?? this.#processes.answer(request);
      return answer ?? fail(ERRNO.ENOSYS);
    } catch (error) {
      const number = error instanceof UnreadableCaller ? undefined : (error as NodeJS.ErrnoException).errno;
      if (number === undefined || isShortage(error)) this.#isComplete = false;
      return fail(number === undefined ? ERRNO.EACCES : Math.abs(number));
    }
  }

  #countFile(): void {
    if (++this.#filesMade <= this.#limits.files) return;
    this.#stopFor('files');
    throw systemError('create', ERRNO.EDQUOT);
  }

  #check(): void {
    this.#processes.forgetEndedGroups();
    if (this.#exceeded) return this.#processes.kill();
    try {
      if (this.#processes.count() > this.#limits.processes) return this.#stopFor('processes');
    } catch (error) {
      // The next check may find a descriptor for /proc.
      if (!isShortage(error)) throw error;
    }
    const startMs = Date.now();
    if (startMs < this.#measureAtMs) return;
    if (this.#usesTooManyBytes()) this.#stopFor('bytes');
    this.#measureAtMs = startMs + MEASURING_SHARE * (Date.now() - startMs);
  }

  #usesTooManyBytes(): boolean {
    return this.#filesMade > 0 && this.#scratch.bytesUsed() >= this.#limits.bytes;
  }

  #stopFor(limit: keyof Limits): void {
    this.#exceeded ??= limit;
    this.#processes.kill();
  }
}
