import { readInto } from '../input/read.js';
import { KiB } from '../model/limits.js';
import type { Order } from '../model/ports.js';
import { LOST, PAUSE_MS, Spoilt, type Parcel } from './parcel.js';
import { LEASE_MS, WINDOW_CHUNKS } from './wire.js';

/** An agent cannot give a chunk back, so the first ones are small: a slow command can then still be trimmed. */
const FIRST_CHUNK_BYTES = 16 * KiB;
const CHUNK_GROWTH = 4;
/** Once the agent has the last chunk, it is only looked at to see that Redis still has it. */
const WATCH_MS = LEASE_MS / 4;

export interface RemoteFeedListener {
  /** There is enough in Redis for a worker to start on. */
  begun(): Promise<void>;
  trimmed(end: number): void;
}

/** Feeds one work into its parcel, as fast as the agent takes it out. The header goes at the offsets before the range. */
export class RemoteFeed {
  /** Where the agent is told that the range ends. An empty chunk ends it sooner. */
  readonly announcedEnd: number;
  end: number;
  /** The worker has come about this far: the agent takes a chunk when it has nearly read the one before. */
  readTo: number;
  readonly #parcel: Parcel;
  readonly #order: Order;
  readonly #signal: AbortSignal;
  #sentTo: number;
  #isEndSent = false;
  /** The offsets of the chunks that were in Redis when last seen. The agent may have the first. */
  #chunks: number[] = [];
  #pauseMs = PAUSE_MS.least;
  #keepShare: number | undefined;
  #wake: (() => void) | undefined;

  /** All of the range has arrived. */
  constructor(parcel: Parcel, order: Order, signal: AbortSignal) {
    this.#parcel = parcel;
    this.#order = order;
    this.#signal = signal;
    this.announcedEnd = this.end = Math.min(order.range.end, order.source.size);
    this.readTo = this.#sentTo = order.range.start - order.header.length;
    signal.addEventListener('abort', () => this.#wake?.());
  }

  /** Goes on until the signal aborts, since a trim may come at any time. */
  async run(listener: RemoteFeedListener): Promise<void> {
    if (this.#isAllSent) return listener.begun();
    await this.#send();
    await listener.begun();
    while (!this.#signal.aborted) {
      if (this.#keepShare !== undefined) await this.#trim(this.#keepShare, listener);
      else if (!this.#isAllSent && this.#chunks.length < WINDOW_CHUNKS) await this.#send();
      // The last chunk stays until the work is over.
      else if (this.#chunks.length === 0) throw new Spoilt(LOST);
      else await this.#awaitRoom();
    }
  }

  /** Ends the work at a boundary past what the agent has taken. */
  trim(keepShare: number): void {
    this.#keepShare = keepShare;
    this.#wake?.();
  }

  /** The agent has begun to take chunks. */
  hurry(): void {
    this.#pauseMs = PAUSE_MS.least;
    this.#wake?.();
  }

  get #isAllSent(): boolean {
    return this.#isEndSent || this.#sentTo >= this.announcedEnd;
  }

  async #send(): Promise<void> {
    const { source, header, range } = this.#order;
    const offset = this.#sentTo;
    const wanted = Math.min(
      FIRST_CHUNK_BYTES + (CHUNK_GROWTH - 1) * (offset - range.start),
      this.end - offset,
    );
    const fill = (room: Buffer): Buffer => {
      const bytes =
        offset < range.start
          ? room.subarray(0, header.subarray(offset - range.start).copy(room))
          : readInto(source, room.subarray(0, wanted), offset);
      this.#chunks.push(offset);
      this.#sentTo += bytes.length;
      this.#isEndSent = bytes.length === 0;
      return bytes;
    };
    this.#see(await this.#parcel.put(offset, fill));
  }

  /** Looks about as often as a third of the window is taken. */
  async #awaitRoom(): Promise<void> {
    const ahead = this.#chunks.length - 1;
    await new Promise<void>((wake) => {
      const timer = setTimeout(wake, ahead > 0 ? this.#pauseMs : WATCH_MS);
      this.#wake = (): void => wake(clearTimeout(timer));
    });
    if (this.#signal.aborted) return;
    this.#see(await this.#parcel.count());
    const takenShare = (ahead + 1 - this.#chunks.length) / Math.max(1, ahead);
    const factor = takenShare >= 1 ? 1 / 8 : Math.min(2, 1 / 3 / takenShare);
    this.#pauseMs = Math.max(PAUSE_MS.least, Math.min(PAUSE_MS.most, this.#pauseMs * factor));
  }

  async #trim(keepShare: number, listener: RemoteFeedListener): Promise<void> {
    this.#keepShare = undefined;
    const target = (): number => Math.ceil(this.readTo + keepShare * (this.end - this.readTo));
    // Those that end past the target, and the one before them.
    const left = await this.#parcel.takeBack(
      this.#chunks.filter((_, index) => (this.#chunks[index + 2] ?? this.#sentTo) > target()),
    );
    const [resendFrom] =
      left.length === 0
        ? []
        : this.#chunks.splice(this.#chunks.findLastIndex((offset) => left.includes(offset)) + 1);
    if (resendFrom !== undefined) [this.#sentTo, this.#isEndSent] = [resendFrom, false];
    this.#see(left.length);
    // Its source may be gone.
    if (this.#signal.aborted) return;
    const boundary = await this.#order.boundary(Math.max(this.#sentTo, target()));
    if (this.#signal.aborted) return;
    this.end = Math.min(this.end, boundary);
    listener.trimmed(this.end);
  }

  /** Takes in how many chunks are in Redis. The agent is done with the rest. */
  #see(count: number): void {
    this.#chunks.splice(0, this.#chunks.length - count);
    this.readTo = this.#chunks[0] ?? this.#sentTo;
  }
}
