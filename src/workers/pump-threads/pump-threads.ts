import { availableParallelism } from 'node:os';
import type { Worker } from 'node:worker_threads';
import { MiB } from '../../model/limits.js';
import { IS_LINUX } from '../../posix/libc.js';
import { hasRoomForThreads } from '../../posix/runtime/thread-room.js';
import { builtFile } from '../built-file.js';
import { lanesOf, lifeOf, newLaneMemory, wakeCounterOf, type Lane } from './lane.js';

/** A thread takes some 35 ms of CPU to start. That is repaid once this much has gone through fast pipes. */
const BYTES_BEFORE_THREAD = 24 * MiB;
/**
 * Splicing is so cheap that the main thread keeps up with two cores, and a thread's start would only show.
 */
const FEEDING_WEIGHT_ON_TWO_CORES = 1 / 64;
/** With more busy pipes than this on each thread, another is started, up to one for every two cores. */
const LANES_BEFORE_THREAD = 6;

/** A lane that the main thread has in use. */
export interface Lease {
  readonly lane: Lane;
  /** Offers the lane to its thread. */
  offer(): void;
  /** Call it with the lane reclaimed. */
  end(): void;
}

class PumpThread {
  isReady = false;
  readonly #memory = newLaneMemory();
  readonly #wakeCounter = wakeCounterOf(this.#memory);
  readonly #lanes = lanesOf(this.#memory);
  readonly #free = [...this.#lanes];
  /** The listener of each lane in use, by its index. */
  readonly #listeners = new Map<number, () => void>();

  /** Throws where the system refuses a thread. */
  constructor() {
    const threads = process.getBuiltinModule('node:worker_threads');
    const worker: Worker = new threads.Worker(builtFile('pump-thread.cjs'), {
      workerData: this.#memory,
      execArgv: [],
      env: threads.SHARE_ENV,
      // Otherwise Node would touch process.stdout, and so make a shared pipe non-blocking.
      stdout: true,
      stderr: true,
    });
    worker.on('message', (message: 'ready' | number) => {
      if (message === 'ready') this.isReady = true;
      else this.#listeners.get(message)?.();
    });
    // Whatever ends the thread, the main thread goes on pumping.
    worker.on('error', () => {});
    worker.on('exit', () => this.#takeOver());
    worker.unref();
  }

  get lanesInUse(): number {
    return this.#listeners.size;
  }

  lease(onCall: () => void): Lease | undefined {
    const lane = this.#free.pop();
    if (!lane) return undefined;
    lane.set('turn', lane.get('turn') + 1);
    lane.set('errors', 0);
    this.#listeners.set(lane.index, onCall);
    return {
      lane,
      offer: () => {
        lane.offer();
        this.#wake();
      },
      end: () => {
        this.#listeners.delete(lane.index);
        this.#free.push(lane);
      },
    };
  }

  /** Returns once the thread can be cut off without harm. */
  stop(): void {
    lifeOf(this.#memory).stop(() => this.#wake());
  }

  /** Returns every lane, as the thread would have if it had not died. */
  #takeOver(): void {
    this.isReady = false;
    for (const lane of this.#lanes) lane.leaveReturned();
    for (const onCall of this.#listeners.values()) onCall();
  }

  #wake(): void {
    Atomics.add(this.#wakeCounter, 0, 1);
    Atomics.notify(this.#wakeCounter, 0);
  }
}

const threads: PumpThread[] = [];
let bytesOnMainThread = 0;
let cores: number | undefined;
let threadsMax: number | undefined;

function stopThreads(): void {
  for (const thread of threads) thread.stop();
}

function startThread(): void {
  try {
    threads.push(new PumpThread());
  } catch {
    // The threads that there are, or the main thread, do its share.
    threadsMax = threads.length;
    return;
  }
  if (threads.length === 1) process.on('exit', stopThreads);
}

/**
 * A lane on the least busy pump thread, if one is running. `bytes` have just gone through a fast pipe on the
 * main thread. `onCall` may also be called for no reason.
 */
export function leaseLane(use: 'feed' | 'collect', bytes: number, onCall: () => void): Lease | undefined {
  cores ??= availableParallelism();
  bytesOnMainThread += use === 'feed' && cores <= 2 ? bytes * FEEDING_WEIGHT_ON_TWO_CORES : bytes;
  if (!IS_LINUX || bytesOnMainThread < BYTES_BEFORE_THREAD) return undefined;
  threadsMax ??= hasRoomForThreads() ? Math.ceil(cores / 2) : 0;
  const areAllBusy = threads.every(({ lanesInUse }) => lanesInUse >= LANES_BEFORE_THREAD);
  if (areAllBusy && threads.length < threadsMax) startThread();
  const ready = threads.filter(({ isReady }) => isReady);
  return ready.sort((one, other) => one.lanesInUse - other.lanesInUse)[0]?.lease(onCall);
}
