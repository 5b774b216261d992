import {
  HEADER_BYTES,
  LENGTH_FIELD_BYTES,
  UNPACKED_BYTES_MAX,
  blockLengthAt,
} from '../../containers/bgzf.js';
import { GangsawError } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { Queue } from '../../model/queue.js';
import { lengthOf, type Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { nextTurn } from '../../model/time.js';
import { readIntoSync } from '../read.js';
import { lastAtOrBefore } from '../search.js';
import { cutShortError } from './bgzf-blocks.js';

/** A stream is waited for until it has brought some blocks, and the start of the next block. */
const BLOCKS_AHEAD_BYTES = 2 * UNPACKED_BYTES_MAX;
const STREAM_STEP_BYTES = MiB / 4 + BLOCKS_AHEAD_BYTES;
/** How many unpacked bytes are indexed between two turns of the event loop. */
const TURN_BYTES = 16 * MiB;

/**
 * Where a BGZF file's unpacked bytes lie in it, in segments of whole blocks. It is made from the few bytes
 * around each block's end, so nothing is unpacked for it.
 */
export class BgzfIndex {
  /** How many unpacked bytes have been indexed. */
  available = 0;
  isComplete = false;
  isClosed = false;
  onComplete: (() => void) | undefined;
  readonly #file: Source;
  readonly #segmentBytes: number;
  /** The offset of each segment, in the unpacked bytes and in the file. The last is of the one to come. */
  readonly #starts = [0];
  readonly #fileStarts = [0];
  /** The end of one block, and the header of the next. */
  readonly #seam = Buffer.alloc(LENGTH_FIELD_BYTES + HEADER_BYTES);
  /** For a stream: how much of each segment has been dropped, and the ranges that reach past the last. */
  readonly #droppedBytes = new Map<number, number>();
  readonly #droppedEarly = new Queue<Range>();

  constructor(file: Source, segmentBytes: number) {
    this.#file = file;
    this.#segmentBytes = segmentBytes;
  }

  /** How much of the file has been indexed. */
  get fileOffset(): number {
    return this.#fileStarts.at(-1) ?? 0;
  }

  indexAt(offset: number): number {
    return lastAtOrBefore(this.#starts, offset);
  }

  rangeOf(index: number): Range {
    return rangeIn(this.#starts, index);
  }

  fileRangeOf(index: number): Range {
    return rangeIn(this.#fileStarts, index);
  }

  /**
   * Indexes up to an offset of the unpacked bytes, or to their end. Throws where it meets anything but BGZF.
   */
  async extendTo(offset: number): Promise<void> {
    for (let turnEnd = this.available + TURN_BYTES; this.available < offset && !this.isComplete;) {
      const { fileOffset } = this;
      if (this.#file.size === Infinity) await this.#file.reach(fileOffset + STREAM_STEP_BYTES);
      if (this.isClosed) throw new Error('the input is closed');
      // Another caller may have been waiting for the same bytes.
      if (fileOffset === this.fileOffset && !this.isComplete) this.#addSegment();
      if (this.available < turnEnd) continue;
      await nextTurn();
      turnEnd = this.available + TURN_BYTES;
    }
  }

  /** Drops each segment from the file once all its unpacked bytes have been dropped. */
  drop({ start, end }: Range): void {
    if (end > this.available) this.#droppedEarly.push({ start: Math.max(start, this.available), end });
    for (let offset = start; offset < Math.min(end, this.available);) {
      const index = this.indexAt(offset);
      const segment = this.rangeOf(index);
      const droppedBytes = (this.#droppedBytes.get(index) ?? 0) + Math.min(end, segment.end) - offset;
      this.#droppedBytes.set(index, droppedBytes);
      offset = segment.end;
      if (droppedBytes < lengthOf(segment)) continue;
      this.#droppedBytes.delete(index);
      this.#file.drop(this.fileRangeOf(index));
    }
  }

  #addSegment(): void {
    const file = this.#file;
    const arrivedEnd = file.size === Infinity ? file.available - BLOCKS_AHEAD_BYTES : file.size;
    let { fileOffset } = this;
    let isLastBlockEmpty = false;
    let length = 0;
    let header = readIntoSync(file, this.#seam, fileOffset);
    while (fileOffset < arrivedEnd && length < this.#segmentBytes) {
      const blockLength = blockLengthAt(header, 0);
      if (blockLength === undefined) throw notBgzfError();
      fileOffset += blockLength;
      if (fileOffset > file.size) throw cutShortError();
      const seam = readIntoSync(file, this.#seam, fileOffset - LENGTH_FIELD_BYTES);
      const unpackedLength = seam.readUInt32LE(0);
      if (unpackedLength > UNPACKED_BYTES_MAX) throw notBgzfError();
      length += unpackedLength;
      isLastBlockEmpty = unpackedLength === 0;
      header = seam.subarray(LENGTH_FIELD_BYTES);
    }
    if (fileOffset === file.size && !isLastBlockEmpty) throw cutShortError();
    this.isComplete = fileOffset === file.size;
    this.available += length;
    this.#starts.push(this.available);
    this.#fileStarts.push(fileOffset);
    for (let count = this.#droppedEarly.length; count > 0; count--) this.drop(this.#droppedEarly.shift()!);
    if (this.isComplete) this.onComplete?.();
  }
}

function rangeIn(starts: readonly number[], index: number): Range {
  const [start = 0, end = start] = starts.slice(index, index + 2);
  return { start, end };
}

function notBgzfError(): GangsawError {
  return new GangsawError(
    'it starts as BGZF and goes on as something else; if that is plain gzip, pipe the file into gangsaw -',
  );
}
