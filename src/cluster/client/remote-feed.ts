import { KiB } from '../../model/limits.js';
import type { AttemptRequest } from '../../model/ports.js';
import { BACK_OFF_MS_MAX, BACK_OFF_MS_MIN } from '../wire/back-off.js';
import type { ChunkChannel } from '../wire/chunk-channel.js';
import { missingChunkError } from '../wire/transfer-error.js';
import { LEASE_MS, WINDOW_CHUNKS } from '../wire/wire.js';
import type { FeedListener, WorkFeed } from '../wire/work-feed.js';

/** An agent cannot give a chunk back. So the first chunks are small, and a slow work can still be trimmed. */
const FIRST_CHUNK_BYTES = 16 * KiB;
/** Each chunk is this many times as long as the one before, up to the most that a chunk holds. */
const CHUNK_GROWTH = 4;
/** Once the agent has the last chunk, the channel is polled only to notice that Redis has lost it. */
const LAST_CHUNK_POLL_MS = LEASE_MS / 4;
/**
 * The polling interval adapts, so that the agent takes about this share of the waiting chunks between polls.
 */
const TAKEN_SHARE_PER_POLL = 1 / 3;

/** The client's side of a work's input: puts chunks into the channel as fast as the agent takes them. */
export class RemoteFeed implements WorkFeed {
  /** The end of the range, after any trims. */
  end: number;
  /** Roughly how far the worker has read: the agent takes a chunk when the one before is nearly read. */
  readTo: number;
  /** The end of the range, as the agent is told it. After a trim, an empty chunk ends the input sooner. */
  readonly #announcedEnd: number;
  readonly #channel: ChunkChannel;
  readonly #request: AttemptRequest;
  readonly #listener: FeedListener;
  readonly #signal: AbortSignal;
  #sentTo: number;
  #isEmptyChunkSent = false;
  /** The offsets of the chunks that were in Redis at the last count. The agent may already have the first. */
  #chunkOffsets: number[] = [];
  #pollMs = BACK_OFF_MS_MIN;
  /** The share of the unread bytes to keep, while a trim has been asked for and not begun. */
  #pendingKeepShare: number | undefined;
  /** Cuts short the sleep between two polls. */
  #wake: (() => void) | undefined;

  /** The request's source must already have all of the range. */
  constructor(channel: ChunkChannel, request: AttemptRequest, listener: FeedListener, signal: AbortSignal) {
    this.#listener = listener;
    this.#channel = channel;
    this.#request = request;
    this.#signal = signal;
    this.end = Math.min(request.range.end, request.source.size);
    this.#announcedEnd = this.end;
    this.#sentTo = request.range.start;
    this.readTo = this.#sentTo;
    signal.addEventListener('abort', () => this.#wake?.());
  }

  /** Runs until the signal aborts, even with everything sent, since a trim may come at any time. */
  async run(): Promise<void> {
    if (this.#isAllSent) return this.#listener.readyToStart();
    await this.#sendChunk();
    await this.#listener.readyToStart();
    while (!this.#signal.aborted) {
      if (this.#pendingKeepShare !== undefined) await this.#trim(this.#pendingKeepShare);
      else if (!this.#isAllSent && this.#chunkOffsets.length < WINDOW_CHUNKS) await this.#sendChunk();
      // The agent never deletes the last chunk, so an empty channel has lost it.
      else if (this.#chunkOffsets.length === 0) throw missingChunkError();
      else await this.#poll();
    }
  }

  /** Ends the work at a record boundary past what the agent has taken. */
  trim(keepShare: number): void {
    this.#pendingKeepShare = keepShare;
    this.#wake?.();
  }

  /** Chunks now begin to be taken, so the channel is polled often again. */
  workerStarted(): void {
    this.#pollMs = BACK_OFF_MS_MIN;
    this.#wake?.();
  }

  get #isAllSent(): boolean {
    return this.#isEmptyChunkSent || this.#sentTo >= this.#announcedEnd;
  }

  async #sendChunk(): Promise<void> {
    const offset = this.#sentTo;
    const count = await this.#channel.put(offset, async (room) => {
      const chunk = await this.#readChunk(offset, room);
      // A work that ended during the read has had its channel deleted, and a chunk would bring that back.
      this.#signal.throwIfAborted();
      this.#chunkOffsets.push(offset);
      this.#sentTo += chunk.length;
      this.#isEmptyChunkSent = chunk.length === 0;
      return chunk;
    });
    this.#noteChunkCount(count);
  }

  async #readChunk(offset: number, room: Buffer): Promise<Buffer> {
    const { source, range } = this.#request;
    const grownBytes = FIRST_CHUNK_BYTES + (CHUNK_GROWTH - 1) * (offset - range.start);
    const chunkBytes = Math.min(grownBytes, this.end - offset);
    return source.read(room.subarray(0, chunkBytes), offset);
  }

  /**
   * Sleeps, counts the chunks in Redis, and adapts the polling interval to how many the agent took meanwhile.
   */
  async #poll(): Promise<void> {
    const countBefore = this.#chunkOffsets.length;
    const waitingBefore = countBefore - 1;
    await this.#sleep(waitingBefore > 0 ? this.#pollMs : LAST_CHUNK_POLL_MS);
    if (this.#signal.aborted) return;
    this.#noteChunkCount(await this.#channel.count());
    const takenShare = (countBefore - this.#chunkOffsets.length) / Math.max(1, waitingBefore);
    // An agent that took every chunk may have stood idle, so the interval then shrinks sharply.
    const factor = takenShare >= 1 ? 1 / 8 : Math.min(2, TAKEN_SHARE_PER_POLL / takenShare);
    this.#pollMs = Math.max(BACK_OFF_MS_MIN, Math.min(BACK_OFF_MS_MAX, this.#pollMs * factor));
  }

  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#wake = (): void => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  async #trim(keepShare: number): Promise<void> {
    this.#pendingKeepShare = undefined;
    await this.#takeBackPast(this.#targetEnd(keepShare));
    // The source of a work that has ended may be closed.
    if (this.#signal.aborted) return;
    const earliestEnd = Math.max(this.#sentTo, this.#targetEnd(keepShare));
    const boundary = await this.#request.boundary(earliestEnd);
    if (this.#signal.aborted) return;
    this.end = Math.min(this.end, boundary);
    this.#listener.trimmed(this.end);
  }

  #targetEnd(keepShare: number): number {
    return Math.ceil(this.readTo + keepShare * (this.end - this.readTo));
  }

  /** Deletes the chunks that end past `target`, as far as the agent has not reached them. */
  async #takeBackPast(target: number): Promise<void> {
    const offsets = this.#chunkOffsets;
    const endOfChunk = (index: number): number => offsets[index + 1] ?? this.#sentTo;
    // The list starts one chunk early, since a chunk is deleted only while its predecessor is in Redis.
    const candidates = offsets.filter((_, index) => endOfChunk(index + 1) > target);
    const remaining = await this.#channel.takeBack(candidates);
    if (remaining.length > 0) {
      const lastRemaining = offsets.findLastIndex((offset) => remaining.includes(offset));
      const [firstDeleted] = offsets.splice(lastRemaining + 1);
      if (firstDeleted !== undefined) {
        this.#sentTo = firstDeleted;
        this.#isEmptyChunkSent = false;
      }
    }
    this.#noteChunkCount(remaining.length);
  }

  /** Redis has the last `count` chunks that were sent, so the agent is done with the earlier ones. */
  #noteChunkCount(count: number): void {
    this.#chunkOffsets.splice(0, this.#chunkOffsets.length - count);
    this.readTo = this.#chunkOffsets[0] ?? this.#sentTo;
  }
}
