import { setTimeout as sleep } from 'node:timers/promises';
import { LinePipe } from '../../posix/pipes/line-pipe.js';
import { backOff } from '../wire/back-off.js';
import type { Redis } from '../wire/libraries.js';
import type { Link } from '../wire/link.js';
import { KEYS, LEASE_MS, type AgentReply, type ReplyBatch } from '../wire/wire.js';

/** Well within the socket's time-out, so that only a dead connection stays silent for that long. */
const BLOCK_MS = LEASE_MS / 4;
/**
 * A slot stays idle until its work's last reply is read, so one round trip must take in all that a large
 * cluster sent during the last. The senders limit how many of these batches hold stderr.
 */
const BATCHES_PER_READ = 1024;
const PAUSED_POLL_MS = 10;

export interface ReplyListener {
  /** `lastMissingBatch` is the number of the session's last batch that never arrived, or 0. */
  reply(reply: AgentReply, lastMissingBatch: number): void;
  /** An entry of the stream was forged or altered. */
  refused(): void;
  /** Redis refused a command, which is tried again. */
  failed(error: unknown): void;
}

/**
 * Reads a client's stream of replies. An entry is deleted only after it was read, so a broken connection
 * loses none. A batch that a broken connection repeats is known by its number, and is passed on once.
 */
export class ReplyReceiver {
  readonly #link: Link;
  readonly #listener: ReplyListener;
  readonly #key: string;
  /** A blocking read needs a connection of its own. */
  readonly #redis: Redis;
  readonly #sessions = new Map<string, { lastReceived: number; lastMissingBatch: number }>();
  #isClosed = false;

  constructor(link: Link, listener: ReplyListener) {
    this.#link = link;
    this.#listener = listener;
    this.#key = KEYS.replies(link.id);
    this.#redis = link.redis.duplicate({ socketTimeout: LEASE_MS });
    void this.#readUntilClosed();
  }

  /** No reply is read while this process's stderr is backed up, which makes the agents' workers wait too. */
  get isPaused(): boolean {
    return LinePipe.isHoldingAll;
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#redis.disconnect();
  }

  async #readUntilClosed(): Promise<void> {
    let failures = 0;
    while (!this.#isClosed) {
      try {
        if (this.isPaused) await sleep(PAUSED_POLL_MS);
        else await this.#readOnce();
        failures = 0;
      } catch (error) {
        if (this.#isClosed) return;
        this.#listener.failed(error);
        await backOff(failures++);
      }
    }
  }

  async #readOnce(): Promise<void> {
    const key = this.#key;
    const streams = await this.#redis.xread('COUNT', BATCHES_PER_READ, 'BLOCK', BLOCK_MS, 'STREAMS', key, 0);
    const entries = streams?.[0]?.[1] ?? [];
    if (entries.length === 0 || this.#isClosed) return;
    for (const [, fields] of entries) {
      const batch = this.#link.cipher.open<ReplyBatch>(key, fields[1]);
      if (batch) this.#accept(batch);
      else this.#listener.refused();
    }
    // The next read goes out behind the deletion, so it need not wait for the answer.
    const ids = entries.map(([id]) => id);
    this.#redis.xdel(key, ...ids).catch((error: unknown) => this.#listener.failed(error));
  }

  #accept({ session, number, replies }: ReplyBatch): void {
    const seen = this.#sessions.get(session) ?? { lastReceived: 0, lastMissingBatch: 0 };
    this.#sessions.set(session, seen);
    if (number <= seen.lastReceived) return;
    if (number > seen.lastReceived + 1) seen.lastMissingBatch = number - 1;
    seen.lastReceived = number;
    for (const reply of replies) this.#listener.reply(reply, seen.lastMissingBatch);
  }
}
