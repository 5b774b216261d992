import { setTimeout as sleep } from 'node:timers/promises';
import type { Link } from './link.js';
import { setChunk } from './set-chunk.js';
import { TAG_BYTES } from './signer.js';
import { CLIENT_TTL_MS } from './wire.js';

export const PAUSE_MS = { least: 1, most: 100 };

const TAKE_BACK = `for i = #ARGV, 2, -1 do
  if redis.call('hexists', KEYS[1], ARGV[i - 1]) == 1 then redis.call('hdel', KEYS[1], ARGV[i]) end
end
return redis.call('hkeys', KEYS[1])`;

/** Bytes did not come through as they were sent. The message says what came, to follow "sent" or "was sent". */
export class Spoilt extends Error {}

export const LOST = 'bytes that went missing in Redis';

/**
 * A work's input or output on its way: a hash in Redis, of chunks by their offset, each signed for that place. They go
 * beside the BullMQ job, not in it, where they would be base64.
 *
 * A chunk stays until the next one is asked for. So a put or a take can be carried out twice, as it is where a
 * connection breaks before the answer and ioredis sends it again.
 */
export class Parcel {
  readonly #link: Link;
  readonly #key: string;
  /** The offset of the chunk last taken. */
  #held: number | undefined;

  constructor(link: Link, key: string) {
    this.#link = link;
    this.#key = key;
  }

  /** Adds a chunk, and says how many there are. `fill` is called at once, and returns the part of its room that it filled. */
  async put(offset: number, fill: (room: Buffer) => Buffer): Promise<number> {
    const { bulk, signer } = this.#link;
    const set = setChunk(bulk, this.#key, String(offset), (value) => {
      const bytes = fill(value.subarray(TAG_BYTES));
      return signer.tag(`${this.#key} ${offset}`, bytes).copy(value) + bytes.length;
    });
    return (await Promise.all([set, bulk.pexpire(this.#key, CLIENT_TTL_MS), this.count()]))[2];
  }

  /** Waits for the next chunk, which is the one at `offset`. */
  async take(offset: number, signal: AbortSignal): Promise<Buffer> {
    const { bulk, signer } = this.#link;
    for (let pauses = 0, spent: number[] = []; ; await pause(pauses++)) {
      signal.throwIfAborted();
      // Every time, since a put that is repeated brings it back.
      if (this.#held !== undefined) spent.push(this.#held);
      const [, chunk, fields] = await Promise.all([
        spent.length > 0 && bulk.hdel(this.#key, ...spent.map(String)),
        bulk.hgetBuffer(this.#key, String(offset)),
        pauses > 0 ? bulk.hkeys(this.#key) : [],
      ]);
      signal.throwIfAborted();
      if (chunk) {
        const bytes = chunk.subarray(TAG_BYTES);
        if (!signer.hasTag(`${this.#key} ${offset}`, bytes, chunk.subarray(0, TAG_BYTES)))
          throw new Spoilt('bytes that are unsigned, altered or out of place');
        this.#held = offset;
        return bytes;
      }
      // A Redis that starts again from a snapshot has old chunks, and lacks new ones.
      const offsets = fields.map(Number);
      if (!offsets.includes(offset) && offsets.some((other) => other > offset)) throw new Spoilt(LOST);
      spent = offsets.filter((other) => other < offset);
    }
  }

  count(): Promise<number> {
    return this.#link.bulk.hlen(this.#key);
  }

  /** Removes those of these last chunks that cannot have been asked for, as the one before is still there. Says which are left. */
  async takeBack(offsets: readonly number[]): Promise<number[]> {
    return ((await this.#link.bulk.eval(TAKE_BACK, 1, this.#key, ...offsets)) as string[]).map(Number);
  }
}

/** Longer each time. */
export function pause(pauses: number, mostMs: number = PAUSE_MS.most): Promise<void> {
  return sleep(Math.min(PAUSE_MS.least * 2 ** pauses, mostMs));
}
