import { setTimeout as sleep } from 'node:timers/promises';
import type { Link } from './link.js';
import { push } from './push.js';
import { TAG_BYTES } from './signer.js';
import { CLIENT_TTL_MS } from './wire.js';

export const PAUSE_MS = { least: 1, most: 100 };

/** Bytes did not come through as they were sent. The message says what came, to follow "sent" or "was sent". */
export class Spoilt extends Error {}

/**
 * A work's input or output on its way: a list in Redis, of chunks that are each signed for their offset.
 * They go beside the BullMQ job, not in it, where they would be base64.
 */
export class Parcel {
  readonly #link: Link;
  readonly #key: string;

  constructor(link: Link, key: string) {
    this.#link = link;
    this.#key = key;
  }

  /** Adds a chunk, and says how many are waiting. `fill` is called at once, and returns the part of its room that it filled. */
  async put(offset: number, fill: (room: Buffer) => Buffer): Promise<number> {
    const { bulk, signer } = this.#link;
    const pushed = push(bulk, this.#key, (value) => {
      const bytes = fill(value.subarray(TAG_BYTES));
      return signer.tag(`${this.#key} ${offset}`, bytes).copy(value) + bytes.length;
    });
    return (await this.#once(Promise.all([pushed, bulk.pexpire(this.#key, CLIENT_TTL_MS)])))[0];
  }

  /** Waits for the next chunk, which must be the one for `offset`. */
  async take(offset: number, signal: AbortSignal): Promise<Buffer> {
    for (let pauses = 0; ; await pause(pauses++)) {
      signal.throwIfAborted();
      const chunk = await this.#once(this.#link.bulk.lpopBuffer(this.#key));
      signal.throwIfAborted();
      if (!chunk) continue;
      const bytes = chunk.subarray(TAG_BYTES);
      if (this.#link.signer.hasTag(`${this.#key} ${offset}`, bytes, chunk.subarray(0, TAG_BYTES))) return bytes;
      throw new Spoilt('bytes that are unsigned, altered or out of order');
    }
  }

  /** How many chunks are waiting. */
  count(): Promise<number> {
    return this.#link.bulk.llen(this.#key);
  }

  /** Removes the last so many chunks, or as many as have not been taken, and says how many were waiting before. */
  async takeBack(chunks: number): Promise<number> {
    const commands = this.#link.bulk.multi().llen(this.#key);
    const [[, waiting] = []] = (await this.#once(commands.ltrim(this.#key, 0, -chunks - 1).exec())) ?? [];
    return waiting as number;
  }

  /** ioredis sends a command again if the connection broke before its answer came, so it may have been carried out twice. */
  async #once<Answer>(command: Promise<Answer>): Promise<Answer> {
    const { breaks } = this.#link;
    const answer = await command;
    if (this.#link.breaks !== breaks) throw new Spoilt('bytes over a connection that broke');
    return answer;
  }
}

/** Longer each time. */
export function pause(pauses: number, mostMs: number = PAUSE_MS.most): Promise<void> {
  return sleep(Math.min(PAUSE_MS.least * 2 ** pauses, mostMs));
}
