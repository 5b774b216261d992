import type { Collector } from '../model/ports.js';
import { readSome } from '../posix/descriptor.js';
import { Pump } from '../posix/pipes/pump.js';
import type { Child } from '../posix/processes/child.js';
import { leaseLane } from './pump-threads/pump-threads.js';
import { ThreadCollection } from './pump-threads/thread-collection.js';

export interface DrainListener {
  /** Some output has come. */
  printed(): void;
  /** The child's stdout has ended. */
  ended(): void;
  failed(error: unknown): void;
}

/** Reads a filter's stdout into its attempt's output, on the main thread or, while it is fast, on another. */
export class Drain {
  readonly #child: Child;
  readonly #output: Collector;
  readonly #listener: DrainListener;
  readonly #pump: Pump;
  #onThread: ThreadCollection | undefined;

  constructor(child: Child, output: Collector, listener: DrainListener) {
    this.#child = child;
    this.#output = output;
    this.#listener = listener;
    this.#pump = new Pump(child.stdout, 'readable', child.stdoutBytes, () => this.#read(), {
      handOver: (bytes) => this.#handOver(bytes),
      watchesLate: child.mayEndAtOnce,
    });
  }

  /** Reads what is there now, on the main thread. */
  readNow(): void {
    this.#pump.transfer();
  }

  close(): void {
    this.#pump.close();
    this.#guarded(() => this.#leaveThread());
  }

  /** One pipeful at most, so that a worker that writes without end cannot keep the loop from the others. */
  #read(): number {
    this.#guarded(() => this.#leaveThread());
    const output = this.#output;
    const before = output.size;
    this.#guarded(() => {
      while (output.size - before < this.#child.stdoutBytes) {
        const room = output.room();
        const count = readSome(this.#child.stdout, room);
        if (count < 0) return;
        if (count === 0) return this.#listener.ended();
        this.#listener.printed();
        output.grew(count);
        // After the child's exit, one more read finds the end.
        if (count < room.length && !this.#child.exit) return;
      }
    });
    return output.size - before;
  }

  #handOver(bytes: number): boolean {
    const { exit, stdout, stdoutBytes } = this.#child;
    // Once the child has gone, only a watch on the main thread keeps the process alive.
    if (exit || !this.#output.roomsAhead) return false;
    const lease = leaseLane('collect', bytes, () => this.#carryOn() || this.#pump.transfer());
    if (!lease) return false;
    this.#onThread = new ThreadCollection(lease, { fd: stdout, bytes: stdoutBytes }, this.#output);
    return this.#carryOn();
  }

  /** Returns whether the thread still has the pipe. */
  #carryOn(): boolean {
    this.#guarded(() => {
      if (!this.#onThread?.carryOn()) this.#leaveThread();
    });
    return this.#onThread !== undefined;
  }

  #leaveThread(): void {
    const collection = this.#onThread;
    this.#onThread = undefined;
    collection?.end();
  }

  /** The output may fail to grow, as on a full disk. */
  #guarded(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.#listener.failed(error);
    }
  }
}
