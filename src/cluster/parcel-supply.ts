import type { Supply } from '../model/source.js';
import type { Range } from '../model/range.js';
import { pause, type Parcel } from './parcel.js';

const READER_PAUSE_MS_MAX = 20;

/** A work's bytes on an agent, taken from their parcel as the worker reads. It holds one chunk, which has been verified. */
export class ParcelSupply implements Supply {
  size: number;
  available: number;
  /** Why the bytes stopped coming. */
  broken: { error: unknown } | undefined;
  readonly #parcel: Parcel;
  readonly #signal: AbortSignal;
  readonly #consumed: () => number;
  readonly #start: number;
  #chunk: Buffer = Buffer.alloc(0);

  /** The client may end it short of its range. `consumed` says how much of that the worker has read. */
  constructor(parcel: Parcel, { start, end }: Range, consumed: () => number, signal: AbortSignal) {
    this.#consumed = consumed;
    this.#parcel = parcel;
    this.#signal = signal;
    this.available = this.#start = start;
    this.size = end;
  }

  locate(offset: number): Buffer {
    return this.#chunk.subarray(offset - this.available);
  }

  /** Takes the next chunk in place of the one held. */
  async reach(offset: number): Promise<void> {
    if (this.available >= Math.min(offset, this.size)) return;
    // A pipe would swallow an hour of a slow worker's input. While that is in Redis, the client can give it to another slot.
    for (
      let pauses = 0;
      this.#consumed() < (this.available - this.#start) * (2 / 3) && !this.#signal.aborted;
      pauses++
    )
      await pause(pauses, READER_PAUSE_MS_MAX);
    try {
      this.#chunk = await this.#parcel.take(this.available, this.#signal);
    } catch (error) {
      this.broken = { error };
      throw error;
    }
    this.available += this.#chunk.length;
    if (this.#chunk.length === 0) this.size = this.available;
  }

  verify(): void {}
}
