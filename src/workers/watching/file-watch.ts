import { realpathSync } from 'node:fs';
import type { Footprint } from '../../model/footprint.js';
import type { Program } from '../../model/worker.js';
import { spawnConfined, type SpawnArguments } from '../../posix/confinement/confined-spawn.js';
import type { Request } from '../../posix/confinement/request.js';
import { confinementSupport } from '../../posix/confinement/support.js';
import { PROCEED, type Answer, type Trap } from '../../posix/confinement/trap.js';
import type { Guard } from '../../posix/processes/guard.js';
import { spawn } from '../../posix/processes/spawn.js';
import { FileLog } from './file-log.js';

type ObservedSpawn = (...args: SpawnArguments) => number;

/**
 * Sees which files one worker uses. Unless a confinement starts the worker, each of its calls is made as it
 * is.
 */
export class FileWatch {
  readonly #log: FileLog;
  readonly #confinedSpawn: ObservedSpawn | undefined;
  #trap: Trap | undefined;
  #isWatching = false;

  constructor({ directory = '.' }: Program, { tempPrefix }: Guard, confinedSpawn: ObservedSpawn | undefined) {
    const isConfined = confinedSpawn !== undefined;
    this.#log = new FileLog({ directory: realpathSync.native(directory), tempPrefix, isConfined });
    this.#confinedSpawn = confinedSpawn;
  }

  readonly spawn: typeof spawn = (argv, env, fds) => {
    const observe = (request: Request): void => this.#log.note(request);
    const support = confinementSupport();
    this.#isWatching = support.kind === 'supported';
    if (this.#confinedSpawn) return this.#confinedSpawn(argv, env, fds, observe);
    if (support.kind === 'unsupported') return spawn(argv, env, fds);
    const policy = { kernel: { ...support.kernel, landlockAbi: 0 }, seesOwnChanges: true, isWork: true };
    const supervisor = { answer: (): Answer => PROCEED, onFailedAnswer: (): void => {} };
    const { pid, trap } = spawnConfined({ policy, argv, env, fds, supervisor, observe });
    this.#trap = trap;
    return pid;
  };

  /** Unset on a system that cannot watch. */
  footprint(): Footprint | undefined {
    return this.#isWatching ? this.#log.footprint() : undefined;
  }

  /** Call it once the worker's processes have gone. */
  close(): void {
    this.#trap?.close();
    this.#trap = undefined;
  }
}
