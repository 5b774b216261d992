import { KiB, MiB } from '../../model/limits.js';
import { lengthOf, type Range } from '../../model/range.js';
import type { LentBytes } from '../../model/source.js';
import { steadyMs } from '../../model/time.js';

/** A MiB, and the BGZF block that crosses its end. */
const SEGMENT_BYTES_MAX = MiB + 64 * KiB;
/** The most segments that are kept. A scan for record boundaries runs about this far ahead of the workers. */
const SEGMENTS_MAX = 192;
/** How many segments are loaded ahead of a reader. */
const AHEAD_SEGMENTS = 4;
/** The most that are loaded ahead for all readers together. */
const UNREAD_SEGMENTS_MAX = 32;
/** A segment that has gone unread for this long no longer counts against that limit. */
const UNREAD_MS_MAX = 10_000;
/** A shorter read is a look around a cut, and starts no loading ahead. */
const SEQUENTIAL_READ_BYTES = 128 * KiB;

/** Bytes that can be had only in numbered segments of about a MiB, each at some cost. */
export interface Segments {
  /** The offset at which the last segment ends. */
  readonly available: number;
  /** The number of the segment that holds an offset below `available`. */
  indexAt(offset: number): number;
  rangeOf(index: number): Range;
}

/** `takeRoom` gives a buffer as long as the segment. The result may be that, filled, or another buffer. */
type LoadSegment = (index: number, takeRoom: () => Buffer) => Promise<Buffer>;

/** Buffers are used again, since new ones cost much in page faults and collection. */
const spareBuffers: Buffer[] = [];
const SPARE_BUFFERS_MAX = 32;

/** A segment that is loading or loaded. Its buffer becomes spare when the last who holds it lets go. */
class Segment {
  readonly bytes: Promise<Buffer>;
  #buffer: Buffer | undefined;
  /** At first the load itself, and the cache. */
  #holders = 2;

  constructor(index: number, length: number, load: LoadSegment) {
    const takeRoom = (): Buffer => {
      this.#buffer = spareBuffers.pop() ?? Buffer.allocUnsafeSlow(SEGMENT_BYTES_MAX);
      return this.#buffer.subarray(0, length);
    };
    this.bytes = load(index, takeRoom).finally(() => this.release());
  }

  hold(): void {
    this.#holders++;
  }

  release(): void {
    this.#holders--;
    if (this.#holders === 0 && this.#buffer && spareBuffers.length < SPARE_BUFFERS_MAX)
      spareBuffers.push(this.#buffer);
  }
}

/** Reads any range of some `Segments`. It keeps the latest of them, and loads ahead of sequential readers. */
export class SegmentCache {
  readonly #segments: Segments;
  readonly #loadSegment: LoadSegment;
  /** By index, with the least recently used first. */
  readonly #kept = new Map<number, Segment>();
  /** When each segment that no reader has asked for yet began to load, with the oldest first. */
  readonly #unreadSinceMs = new Map<number, number>();

  constructor(segments: Segments, load: LoadSegment) {
    this.#loadSegment = load;
    this.#segments = segments;
  }

  /** As `Source.read`. */
  async read(into: Buffer, offset: number): Promise<Buffer> {
    const segments = this.#segments;
    const end = Math.min(offset + into.length, segments.available);
    let filled = 0;
    while (offset + filled < end) {
      const index = segments.indexAt(offset + filled);
      const isSequential = into.length >= SEQUENTIAL_READ_BYTES && this.#kept.has(index - 1);
      const segment = this.#hold(index);
      this.#loadAhead(index, isSequential ? segments.available : end);
      const bytes = await segment.bytes;
      filled += bytes.copy(into, filled, offset + filled - segments.rangeOf(index).start);
      segment.release();
    }
    return into.subarray(0, filled);
  }

  /** As `Source.take`. */
  async take({ start, end }: Range): Promise<LentBytes> {
    const index = this.#segments.indexAt(start);
    const whole = this.#segments.rangeOf(index);
    const segment = this.#hold(index);
    const isSharedWithAnotherWork = start > whole.start || end < whole.end;
    if (!isSharedWithAnotherWork) this.#forget(index);
    this.#loadAhead(index, end);
    const bytes = await segment.bytes;
    return {
      bytes: bytes.subarray(start - whole.start, end - whole.start),
      giveBack: () => segment.release(),
    };
  }

  /** Forgets the segments that lie within a range. */
  drop({ start, end }: Range): void {
    for (const index of this.#kept.keys()) {
      const segment = this.#segments.rangeOf(index);
      if (segment.start >= start && segment.end <= end) this.#forget(index);
    }
  }

  clear(): void {
    for (const index of this.#kept.keys()) this.#forget(index);
  }

  #hold(index: number): Segment {
    const segment = this.#kept.get(index) ?? this.#load(index);
    segment.hold();
    this.#unreadSinceMs.delete(index);
    this.#kept.delete(index);
    this.#keep(index, segment);
    return segment;
  }

  /** Starts on the segments after `index` that begin before `end`. */
  #loadAhead(index: number, end: number): void {
    const segments = this.#segments;
    const lastIndex = Math.min(
      index + AHEAD_SEGMENTS,
      segments.indexAt(Math.min(end, segments.available) - 1),
    );
    const nowMs = steadyMs();
    for (const [unread, sinceMs] of this.#unreadSinceMs)
      if (nowMs - sinceMs > UNREAD_MS_MAX) this.#unreadSinceMs.delete(unread);
    for (let next = index + 1; next <= lastIndex && this.#unreadSinceMs.size < UNREAD_SEGMENTS_MAX; next++) {
      if (this.#kept.has(next)) continue;
      this.#keep(next, this.#load(next));
      this.#unreadSinceMs.set(next, nowMs);
    }
  }

  #load(index: number): Segment {
    const segment = new Segment(index, lengthOf(this.#segments.rangeOf(index)), this.#loadSegment);
    // A reader that needs these bytes hears of the failure, or loads them again.
    segment.bytes.catch(() => this.#forget(index));
    return segment;
  }

  #keep(index: number, segment: Segment): void {
    this.#kept.set(index, segment);
    const [oldest] = this.#kept.keys();
    if (oldest !== undefined && this.#kept.size > SEGMENTS_MAX) this.#forget(oldest);
  }

  #forget(index: number): void {
    this.#kept.get(index)?.release();
    this.#kept.delete(index);
    this.#unreadSinceMs.delete(index);
  }
}
