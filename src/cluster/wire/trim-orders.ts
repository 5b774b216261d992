// How a work is trimmed when its agent reads the range itself. The client orders a trim. The agent pauses the
// worker's input and asks for a record boundary past what the worker has read. The client's answer ends it.
import type { AttemptRequest } from '../../model/ports.js';
import { backOff } from './back-off.js';
import type { Link } from './link.js';
import { CLIENT_TTL_MS, KEYS, type BoundaryRequest, type TrimOrder } from './wire.js';
import type { FeedListener, WorkFeed } from './work-feed.js';

/** A request for a boundary is sent again after this many looks for the answer, in case Redis lost either. */
const LOOKS_PER_REQUEST = 16;

/** The client's side. It stands in for the feed of a work whose bytes the client does not send. */
export class TrimOrderSender implements WorkFeed {
  end: number;
  readonly readTo: number;
  readonly #link: Link;
  readonly #key: string;
  readonly #request: AttemptRequest;
  readonly #listener: FeedListener;
  readonly #signal: AbortSignal;
  #order = { number: 0, keepShare: 1, answered: 0 };
  /** The number of the last trim for which the agent has asked for a boundary. */
  #lastAsked = 0;

  constructor(
    link: Link,
    workId: string,
    request: AttemptRequest,
    listener: FeedListener,
    signal: AbortSignal,
  ) {
    this.#link = link;
    this.#key = KEYS.trimOrder(workId);
    this.#request = request;
    this.#listener = listener;
    this.#signal = signal;
    this.end = Math.min(request.range.end, request.source.size);
    this.readTo = request.range.start;
  }

  run(): Promise<void> {
    return this.#listener.readyToStart();
  }

  trim(keepShare: number): void {
    this.#order = { ...this.#order, number: this.#order.number + 1, keepShare };
    void this.#put();
  }

  async answer({ number, offset }: BoundaryRequest): Promise<void> {
    if (number <= this.#lastAsked) return this.#put();
    this.#lastAsked = number;
    const boundary = await this.#request.boundary(offset);
    if (this.#signal.aborted) return;
    this.end = Math.min(this.end, boundary);
    this.#order = { ...this.#order, answered: number };
    this.#listener.trimmed(this.end);
    await this.#put();
  }

  /** A trim whose order Redis refuses is not made. An answer is asked for again. */
  async #put(): Promise<void> {
    if (this.#signal.aborted) return;
    const { redis, cipher } = this.#link;
    const order: TrimOrder = { ...this.#order, end: this.end };
    await redis.set(this.#key, cipher.seal(this.#key, order), 'PX', CLIENT_TTL_MS).catch(() => {});
  }
}

/** The agent's side. */
export class TrimOrderReceiver {
  readonly #link: Link;
  readonly #workId: string;
  readonly #ask: (request: BoundaryRequest) => Promise<void>;
  readonly #signal: AbortSignal;
  #trimCount = 0;
  #isTrimming = false;

  constructor(
    link: Link,
    workId: string,
    ask: (request: BoundaryRequest) => Promise<void>,
    signal: AbortSignal,
  ) {
    this.#link = link;
    this.#workId = workId;
    this.#ask = ask;
    this.#signal = signal;
  }

  /** Gives the share to keep, if the client has ordered a new trim. */
  async poll(): Promise<number | undefined> {
    const order = await this.#read();
    if (!order || order.number <= this.#trimCount || this.#isTrimming) return undefined;
    this.#trimCount = order.number;
    return order.keepShare;
  }

  async boundary(offset: number): Promise<number> {
    const number = this.#trimCount;
    this.#isTrimming = true;
    for (let looks = 0; ; looks++) {
      this.#signal.throwIfAborted();
      if (looks % LOOKS_PER_REQUEST === 0)
        await this.#ask({ kind: 'boundaryWanted', workId: this.#workId, number, offset });
      await backOff(looks);
      const order = await this.#read();
      if (order && order.answered >= number) {
        this.#isTrimming = false;
        return order.end;
      }
    }
  }

  async #read(): Promise<TrimOrder | undefined> {
    const { redis, cipher } = this.#link;
    const key = KEYS.trimOrder(this.#workId);
    return cipher.open<TrimOrder>(key, await redis.get(key));
  }
}
