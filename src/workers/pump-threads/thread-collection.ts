import type { Collector } from '../../model/ports.js';
import { BLOCK_BYTES } from '../../posix/files/block-file.js';
import { addressOf } from '../../posix/libc.js';
import { ROOMS } from './lane.js';
import type { Lease } from './pump-threads.js';

/** A pump thread's reading of a pipe into a collector's rooms. */
export class ThreadCollection {
  readonly #lease: Lease;
  readonly #output: Collector;

  constructor(lease: Lease, pipe: { fd: number; bytes: number }, output: Collector) {
    const { lane } = lease;
    this.#lease = lease;
    this.#output = output;
    lane.set('pipe', pipe.fd);
    lane.set('pipeBytes', pipe.bytes);
    lane.set('file', -1);
    lane.set('position', output.size);
  }

  /**
   * Adds what has been read to the output, and gives the thread more room. Returns false where the thread has
   * returned the pipe, or there is no memory to spare: the collection must then be ended.
   */
  carryOn(): boolean {
    const { lane } = this.#lease;
    const { wasReturned } = lane.reclaim();
    this.#addToOutput();
    const rooms = wasReturned ? undefined : this.#output.roomsAhead?.(ROOMS);
    if (!rooms) return false;
    const firstRoom = Math.floor(this.#output.size / BLOCK_BYTES);
    for (const [index, room] of rooms.entries()) lane.rooms[(firstRoom + index) % ROOMS] = addressOf(room);
    lane.set('end', (firstRoom + ROOMS) * BLOCK_BYTES);
    lane.set('callAt', (firstRoom + ROOMS / 2) * BLOCK_BYTES);
    this.#lease.offer();
    return true;
  }

  /** The thread touches neither the pipe nor the output's memory afterwards. */
  end(): void {
    this.#lease.lane.reclaim();
    try {
      this.#addToOutput();
    } finally {
      this.#lease.end();
    }
  }

  #addToOutput(): void {
    const output = this.#output;
    const position = this.#lease.lane.get('position');
    while (output.size < position) output.grew(Math.min(output.room().length, position - output.size));
  }
}
