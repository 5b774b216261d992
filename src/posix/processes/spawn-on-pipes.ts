import { closeFd, keepSpare } from '../descriptor.js';
import { closePipe, openPipe, type Pipe } from '../pipes/pipe.js';
import { expectChild } from './reaper.js';

/** Left free for spill files, journals and modules that load late. */
const SPARE_DESCRIPTORS = 6;

/**
 * A process, and the pipe on each of its descriptors. Its ends are closed here, but for that of its stdin.
 */
export interface Spawned {
  readonly pid: number;
  readonly pipeOf: (childFd: number) => Pipe;
}

let spawnsOffThread = 0;

/** Whether another thread may have started a process that this one does not know of yet. */
export function hasSpawnUnderWay(): boolean {
  return spawnsOffThread > 0;
}

/** The pipes for a process that is about to start. It reads its stdin and its gate, and writes the others. */
export class ChildPipes {
  /** Maps each of the child's descriptors to its end of a pipe. */
  readonly childEnds = new Map<number, number>();
  readonly #pipes = new Map<number, Pipe>();

  constructor(childFds: readonly number[], gateFd: number | undefined) {
    try {
      for (const childFd of childFds) {
        const pipe = openPipe();
        this.#pipes.set(childFd, pipe);
        this.childEnds.set(childFd, childFd === 0 || childFd === gateFd ? pipe.read : pipe.write);
        keepSpare(pipe.write, SPARE_DESCRIPTORS);
      }
    } catch (error) {
      this.#close();
      throw error;
    }
  }

  /** `start` is given `childEnds`, and returns the pid. */
  spawn(start: (fds: ReadonlyMap<number, number>) => number): Spawned {
    try {
      expectChild();
      return this.#givenTo(start(this.childEnds));
    } catch (error) {
      this.#close();
      throw error;
    }
  }

  async spawnAsync(start: (fds: ReadonlyMap<number, number>) => Promise<number>): Promise<Spawned> {
    spawnsOffThread++;
    try {
      return this.#givenTo(await start(this.childEnds));
    } catch (error) {
      this.#close();
      throw error;
    } finally {
      spawnsOffThread--;
    }
  }

  #close(): void {
    this.#pipes.forEach(closePipe);
  }

  #givenTo(pid: number): Spawned {
    for (const childFd of this.#pipes.keys()) if (childFd !== 0) closeFd(this.childEnds.get(childFd)!);
    return { pid, pipeOf: (childFd) => this.#pipes.get(childFd)! };
  }
}
