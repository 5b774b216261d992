import { GangsawError } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { lengthOf, type Range } from '../../model/range.js';
import type { LentBytes, SourceDescription, SourceIdentity } from '../../model/source.js';
import { FixedSizeSource } from '../sources/fixed-size-source.js';
import { SegmentCache } from '../sources/segment-cache.js';
import {
  answeredRangeOf,
  changeBetween,
  changedError,
  holdsWholeObject,
  objectStateOf,
  type ObjectState,
} from './object-state.js';
import { OK, type Target } from './request.js';
import { PassingFailure, Retries, TRANSFER_PATIENCE_MS } from './retries.js';

/** How much one request asks for. */
const SEGMENT_BYTES = MiB;

export interface HttpOrigin {
  readonly description: SourceDescription;
  readonly identity: SourceIdentity;
  readonly contentName: string;
  readonly target: Target;
  /** The object's state when it was opened, which every answer must repeat. */
  readonly state: ObjectState;
  /** Its first bytes, which have been downloaded already. */
  readonly sample: Buffer;
  /** Aborting it ends every request. */
  readonly requests: AbortController;
}

/** An object on a server that answers requests for ranges. */
export class HttpSource extends FixedSizeSource {
  readonly description: SourceDescription;
  readonly contentName: string;
  readonly isCostlyToRead = true;
  readonly #origin: HttpOrigin;
  readonly #cache: SegmentCache;

  constructor(size: number, origin: HttpOrigin) {
    super(size, origin.identity);
    this.description = origin.description;
    this.contentName = origin.contentName;
    this.#origin = origin;
    const rangeOf = (index: number): Range => ({
      start: index * SEGMENT_BYTES,
      end: Math.min(size, (index + 1) * SEGMENT_BYTES),
    });
    const indexAt = (offset: number): number => Math.floor(offset / SEGMENT_BYTES);
    const segments = { available: size, indexAt, rangeOf };
    this.#cache = new SegmentCache(segments, (index, takeRoom) => this.#download(rangeOf(index), takeRoom()));
  }

  read(into: Buffer, offset: number): Promise<Buffer> {
    return this.#cache.read(into, offset);
  }

  take(range: Range): Promise<LentBytes> {
    return this.#cache.take(range);
  }

  override drop(range: Range): void {
    this.#cache.drop(range);
  }

  override close(): void {
    this.#origin.requests.abort();
    this.#cache.clear();
  }

  async #download(range: Range, bytes: Buffer): Promise<Buffer> {
    const retries = new Retries(TRANSFER_PATIENCE_MS, this.#origin.requests.signal);
    const { sample } = this.#origin;
    let filled = sample.length === this.size ? sample.copy(bytes) : 0;
    while (filled < bytes.length) {
      try {
        for await (const chunk of this.#request({ start: range.start + filled, end: range.end })) {
          filled += chunk.copy(bytes, filled);
          retries.noteProgress();
        }
      } catch (error) {
        await retries.after(error);
      }
    }
    return bytes;
  }

  /** The chunks of one answer, which may end before the range does. */
  async *#request(range: Range): AsyncGenerator<Buffer> {
    const { target, state } = this.#origin;
    const answer = await target.get(range);
    try {
      const change = changeBetween(state, objectStateOf(answer));
      if (change !== undefined) throw changedError(change);
      const isWhole = answer.status === OK && holdsWholeObject(answer);
      const answered = isWhole ? { start: 0, end: this.size } : answeredRangeOf(answer);
      if (answered?.start !== range.start || answered.end > range.end) throw wrongRangeError(isWhole);
      let receivedBytes = 0;
      for await (const chunk of answer.body()) {
        receivedBytes += chunk.length;
        if (receivedBytes > lengthOf(answered)) throw wrongRangeError(false);
        yield chunk;
      }
      if (receivedBytes === 0) throw new PassingFailure('the server sent an empty answer');
    } finally {
      answer.close();
    }
  }
}

function wrongRangeError(isWhole: boolean): GangsawError {
  const what = isWhole ? 'the whole body' : 'other bytes';
  return new GangsawError(`the server answered a request for a range with ${what}`);
}
