import type { Range } from '../../model/range.js';
import type { ForwardSource } from '../../model/source.js';
import { backOff } from '../wire/back-off.js';
import type { ChunkChannel } from '../wire/chunk-channel.js';

const WORKER_POLL_MS_MAX = 20;
/** The next chunk is taken once the worker has read this share of the bytes taken so far. */
const READ_SHARE_BEFORE_NEXT = 2 / 3;

/**
 * A work's input on an agent. It holds one verified chunk, and takes the next from Redis as the worker reads.
 */
export class ChunkSource implements ForwardSource {
  /** The offset at which the input ends. An empty chunk from the client ends it short of its range. */
  size: number;
  /** The offset at which the current chunk ends. */
  available: number;
  /** Set if a chunk could not be taken. */
  failure: { error: unknown } | undefined;
  readonly #channel: ChunkChannel;
  readonly #start: number;
  readonly #bytesReadByWorker: () => number;
  readonly #signal: AbortSignal;
  #chunk: Buffer = Buffer.alloc(0);

  constructor(channel: ChunkChannel, range: Range, bytesReadByWorker: () => number, signal: AbortSignal) {
    this.#channel = channel;
    this.#start = range.start;
    this.#bytesReadByWorker = bytesReadByWorker;
    this.#signal = signal;
    this.available = range.start;
    this.size = range.end;
  }

  locate(offset: number): Buffer {
    const chunkStart = this.available - this.#chunk.length;
    return this.#chunk.subarray(offset - chunkStart);
  }

  /** Replaces the current chunk with the next, unless the current one reaches `offset`. */
  async reach(offset: number): Promise<void> {
    if (this.available >= Math.min(offset, this.size)) return;
    await this.#waitForWorker();
    try {
      this.#chunk = await this.#channel.take(this.available, this.#signal);
    } catch (error) {
      this.failure = { error };
      throw error;
    }
    this.available += this.#chunk.length;
    if (this.#chunk.length === 0) this.size = this.available;
  }

  /** Each chunk was verified when it was taken. */
  verify(): void {}

  /**
   * A pipe can hold an hour of a slow worker's input.
   * Left in Redis, those bytes can still go to another slot.
   */
  async #waitForWorker(): Promise<void> {
    const neededBytes = (this.available - this.#start) * READ_SHARE_BEFORE_NEXT;
    for (let tries = 0; this.#bytesReadByWorker() < neededBytes && !this.#signal.aborted; tries++)
      await backOff(tries, WORKER_POLL_MS_MAX);
  }
}
