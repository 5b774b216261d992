import { lstatSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { isShortage } from '../../model/errors.js';
import { ERRNO } from '../libc.js';
import type { Guard } from '../processes/guard.js';
import type { Kernel } from './confined-process.js';
import { spawnConfined, type SpawnArguments } from './confined-spawn.js';
import type { ConfinedRun, Report } from './confinement.js';
import { FileView } from './file-view.js';
import { linux } from './linux.js';
import { isCache, isInTemporaryDirectory, isSharedMemoryObject, isWithin } from './places.js';
import { shareLock } from './real-locks.js';
import { UnreadableCaller, type Request } from './request.js';
import { Scratch } from './scratch.js';
import { SocketCalls } from './socket-calls.js';
import { PROCEED, fail, type Answer, type Trap } from './trap.js';

const SCRATCH_ENTRY = 'GANGSAW_SCRATCH=';
const KERNEL_FILES = /^\/(proc|sys)\//;

export interface WorkConfinementOptions {
  readonly kernel: Kernel;
  readonly guard: Guard;
  /** Without it, only the calls that change files wait for the manager, and the first change ends the run. */
  readonly seesOwnChanges: boolean;
}

/**
 * One real work, whose changes to the user's files are held. All else is as for any process: it has the
 * user's TMPDIR, and may use the network, devices and caches.
 */
export class WorkConfinement implements ConfinedRun {
  readonly files: FileView;
  protected readonly scratch: Scratch;
  protected readonly isLead: boolean = false;
  readonly #options: WorkConfinementOptions;
  readonly #socketCalls: SocketCalls;
  /**
   * The files that it has opened for writing and that are too large to copy, each with its time of change.
   */
  readonly #largeFiles = new Map<string, number | undefined>();
  /** Each lets go of a lock, by the locked file's path. */
  readonly #unlockers = new Map<string, () => void>();
  /** A directory that gangsaw has made for the worker, and reads afterwards. */
  #workerScratch: string | undefined;
  #pid: number | undefined;
  #trap: Trap | undefined;
  #ended: Promise<Report> | undefined;
  #isComplete = true;

  constructor(options: WorkConfinementOptions) {
    const scratch = new Scratch(options.guard.tempDirectory());
    this.#options = options;
    this.scratch = scratch;
    this.#socketCalls = new SocketCalls(scratch);
    this.files = new FileView({
      scratch,
      isOwnPid: (pid) => this.isOwnPid(pid),
      seesOwnChanges: options.seesOwnChanges,
      countFile: () => {},
      holeBytesMax: Infinity,
      takesLock: (path) => this.#takesLock(path),
      isUnheld: (path) => this.#isUnheld(path),
      takesFifo: (path) => this.#takesFifo(path),
      onLargeFile: (path) => this.#largeFiles.set(path, this.#largeFiles.get(path) ?? mtimeOf(path)),
    });
  }

  get tmpdir(): string {
    return this.scratch.tmpdir;
  }

  get isCutOff(): boolean {
    const { files } = this;
    return !this.#isComplete || files.isUnholdable || (files.hasChanges && !this.#options.seesOwnChanges);
  }

  /** In place, and for real. It may only have meant to read it, as SQLite does. */
  get hasOpenedLargeFile(): boolean {
    return this.#largeFiles.size > 0;
  }

  spawn(...[argv, env, fds, observe]: SpawnArguments): number {
    const { kernel, seesOwnChanges } = this.#options;
    this.files.begin();
    const scratch = env.find((entry) => entry.startsWith(SCRATCH_ENTRY))?.slice(SCRATCH_ENTRY.length);
    this.#workerScratch = scratch && realpathSync.native(scratch);
    const { pid, trap } = spawnConfined({
      policy: { kernel: { ...kernel, landlockAbi: 0 }, seesOwnChanges, isWork: true, isLead: this.isLead },
      argv,
      env,
      fds,
      observe,
      onCreated: (created) => (this.#pid = created),
      supervisor: {
        answer: (request) => this.answer(request),
        onFailedAnswer: () => (this.#isComplete = false),
      },
    });
    this.#trap = trap;
    return pid;
  }

  /** Call it once the work's processes have gone. */
  end(): Promise<Report> {
    return (this.#ended ??= this.#end());
  }

  async remove(keepsTemporaries: boolean): Promise<void> {
    await this.end().catch(() => {});
    if (keepsTemporaries) this.scratch.disownTemporaries();
    this.scratch.remove();
  }

  async #end(): Promise<Report> {
    this.#trap?.close();
    for (const unlock of this.#unlockers.values()) unlock();
    const report = this.files.report();
    const [reallyChanged] = [...this.#largeFiles].find(([path, mtime]) => mtimeOf(path) !== mtime) ?? [];
    return Promise.resolve({
      ...report,
      changedInPlace: reallyChanged ?? report.changedInPlace,
      reallyChanged,
      temporaries: [],
      network: this.network,
      readsOnce: undefined,
      exceeded: undefined,
      isComplete: this.#isComplete,
    });
  }

  protected get network(): string | undefined {
    return this.#socketCalls.firstAttempt;
  }

  protected isOwnPid(pid: number): boolean {
    return pid > 0 && linux.getpgid(pid) === this.#pid;
  }

  /** Throws the error that the call is to meet. */
  protected decide(request: Request): Answer {
    const answer = this.files.answer(request);
    // Of a socket call, only the address is of interest.
    if (!answer) this.#socketCalls.answer(request);
    return answer ?? PROCEED;
  }

  /** The run is about to change a device, or a file of the kernel's. Neither is held. */
  protected noteSystemFile(_path: string): void {}

  protected answer(request: Request): Answer {
    try {
      return this.decide(request);
    } catch (error) {
      const number = error instanceof UnreadableCaller ? undefined : (error as NodeJS.ErrnoException).errno;
      if (number === undefined || isShortage(error)) this.#isComplete = false;
      return fail(number === undefined ? ERRNO.EACCES : Math.abs(number));
    }
  }

  #isUnheld(path: string): boolean {
    const scratch = this.scratch;
    if (scratch.owns(path) || isSharedMemoryObject(path)) return true;
    if (isCache(path)) {
      // A cache cannot really be made in a directory that is only held.
      if (scratch.viewOf(dirname(path)).kind === 'standIn') this.#isComplete = false;
      return true;
    }
    if (this.#workerScratch && isWithin(this.#workerScratch, path)) return true;
    const isDevice = path.startsWith('/dev/') && scratch.realEntry(path)?.isCharacterDevice() === true;
    const isSystemFile = isDevice || KERNEL_FILES.test(path);
    if (isSystemFile) this.noteSystemFile(path);
    return isSystemFile;
  }

  #takesLock(path: string): boolean {
    const unlock = this.#unlockers.get(path) ?? shareLock(path);
    if (unlock) this.#unlockers.set(path, unlock);
    return unlock !== undefined;
  }

  /** A FIFO works only where it is real. Another work may have made one of the same name. */
  #takesFifo(path: string): boolean {
    if (!isInTemporaryDirectory(path) || lstatSync(path, { throwIfNoEntry: false })) return false;
    this.scratch.addTemporary(path);
    return true;
  }
}

function mtimeOf(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs;
}
