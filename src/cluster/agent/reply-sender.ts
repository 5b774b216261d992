import { randomUUID } from 'node:crypto';
import { backOff } from '../wire/back-off.js';
import type { Link } from '../wire/link.js';
import { KEYS, SWEPT_TTL_MS, type AgentReply, type ReplyBatch } from '../wire/wire.js';

/** An agent adds no stderr to a client's stream while the client has this many batches to read. */
const UNREAD_BATCHES_MAX = 8;

/**
 * Sends one session's replies to its client's stream, in order and numbered. Replies that are made while
 * a batch is on its way form the next batch. A batch that Redis refuses is sent again.
 */
export class ReplySender {
  readonly #link: Link;
  readonly #client: string;
  readonly #session = randomUUID();
  #unsent: AgentReply[] = [];
  #batchCount = 0;
  /** Resolves once every reply given so far is in Redis. */
  #allSent: Promise<void> = Promise.resolve();
  #isClosed = false;

  constructor(link: Link, client: string) {
    this.#link = link;
    this.#client = client;
  }

  /** The number of the batch that a reply given now would go in. */
  get nextBatchNumber(): number {
    return this.#batchCount + 1;
  }

  /** Resolves once the reply is in Redis, or the sender is closed. It never rejects. */
  send(reply: AgentReply): Promise<void> {
    this.#unsent.push(reply);
    if (this.#unsent.length === 1) this.#allSent = this.#allSent.then(() => this.#sendBatch());
    return this.#allSent;
  }

  close(): void {
    this.#isClosed = true;
  }

  async #sendBatch(): Promise<void> {
    const { redis, cipher } = this.#link;
    const key = KEYS.replies(this.#client);
    const replies = this.#unsent.splice(0);
    this.#batchCount++;
    const batch: ReplyBatch = { session: this.#session, number: this.#batchCount, replies };
    const sealed = cipher.seal(key, batch);
    const hasStderr = replies.some(({ kind }) => kind === 'stderr');
    for (let tries = 0; !this.#isClosed; tries++) {
      try {
        const mustWait = hasStderr && (await redis.xlen(key)) >= UNREAD_BATCHES_MAX;
        if (!mustWait) {
          await Promise.all([redis.xadd(key, '*', 'batch', sealed), redis.pexpire(key, SWEPT_TTL_MS)]);
          return;
        }
      } catch {
        // Redis is full or denies the command. The client's own renewals meet that too, and report it.
      }
      await backOff(tries);
    }
  }
}
