import { backOff } from './back-off.js';
import { SEAL_BYTES } from './cipher.js';
import type { Link } from './link.js';
import { TransferError, missingChunkError } from './transfer-error.js';
import { CHUNK_BYTES, CLIENT_TTL_MS } from './wire.js';

/**
 * From the last offset in ARGV backwards, deletes each chunk whose predecessor is there. Returns those left.
 */
const TAKE_BACK = `for i = #ARGV, 2, -1 do
  if redis.call('hexists', KEYS[1], ARGV[i - 1]) == 1 then redis.call('hdel', KEYS[1], ARGV[i]) end
end
return redis.call('hkeys', KEYS[1])`;

/** Buffers for outgoing chunks are used again, since each new one of this size costs page faults. */
const spareBuffers: Buffer[] = [];

/**
 * Carries one work's input or output through Redis, from one writer to one reader. It is a hash of chunks by
 * their offset, each sealed for its key and offset. Inside the BullMQ job the bytes would have to be base64.
 *
 * A chunk stays until the reader asks for the next. So no harm comes of a `put` or a `take` that runs twice,
 * as it does when a connection breaks before the answer and ioredis sends the command again.
 */
export class ChunkChannel {
  readonly #link: Link;
  readonly #key: string;
  #lastTakenOffset: number | undefined;

  constructor(link: Link, key: string) {
    this.#link = link;
    this.#key = key;
  }

  /**
   * Adds a chunk, and gives the number of chunks then in Redis. `fill` is called at once. It writes the chunk
   * at the start of `room`, and returns the part that it wrote.
   */
  async put(offset: number, fill: (room: Buffer) => Buffer | Promise<Buffer>): Promise<number> {
    const { bulk, cipher } = this.#link;
    const buffer = spareBuffers.pop() ?? Buffer.allocUnsafeSlow(SEAL_BYTES + CHUNK_BYTES);
    const bytes = await fill(buffer.subarray(SEAL_BYTES));
    const sealed = cipher.sealBytes(this.#purposeOf(offset), bytes, buffer);
    const [, , count] = await Promise.all([
      bulk.hset(this.#key, String(offset), sealed),
      bulk.pexpire(this.#key, CLIENT_TTL_MS),
      this.count(),
    ]);
    spareBuffers.push(buffer);
    return count;
  }

  /** Waits for the next chunk, which is the one at `offset`, and deletes those before it. */
  async take(offset: number, signal: AbortSignal): Promise<Buffer> {
    const { bulk } = this.#link;
    let earlierOffsets: number[] = [];
    for (let tries = 0; ; tries++) {
      signal.throwIfAborted();
      // The last chunk taken is deleted on every try, since a repeated `put` brings it back.
      if (this.#lastTakenOffset !== undefined) earlierOffsets.push(this.#lastTakenOffset);
      const [, sealed, fields] = await Promise.all([
        earlierOffsets.length > 0 && bulk.hdel(this.#key, ...earlierOffsets.map(String)),
        bulk.hgetBuffer(this.#key, String(offset)),
        tries > 0 ? bulk.hkeys(this.#key) : [],
      ]);
      signal.throwIfAborted();
      if (sealed) return this.#accept(offset, sealed);
      // A Redis that has restarted from a snapshot can have earlier and later chunks, but not this one.
      const offsets = fields.map(Number);
      if (!offsets.includes(offset) && offsets.some((other) => other > offset)) throw missingChunkError();
      earlierOffsets = offsets.filter((other) => other < offset);
      await backOff(tries);
    }
  }

  count(): Promise<number> {
    return this.#link.bulk.hlen(this.#key);
  }

  /**
   * `offsets` are those of the last chunks put, in order. Deletes each whose predecessor in that list is
   * still in Redis, since the reader cannot have asked for it yet. Gives the offsets of all the chunks that
   * remain.
   */
  async takeBack(offsets: readonly number[]): Promise<number[]> {
    const fields = await this.#link.bulk.eval(TAKE_BACK, 1, this.#key, ...offsets);
    return (fields as string[]).map(Number);
  }

  #accept(offset: number, sealed: Buffer): Buffer {
    const bytes = this.#link.cipher.openBytes(this.#purposeOf(offset), sealed);
    if (!bytes) throw new TransferError('bytes that are forged, altered or out of place');
    this.#lastTakenOffset = offset;
    return bytes;
  }

  #purposeOf(offset: number): string {
    return `${this.#key} ${offset}`;
  }
}
