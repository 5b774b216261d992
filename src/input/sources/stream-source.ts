import { reasonOf } from '../../model/errors.js';
import { invariant } from '../../model/invariant.js';
import { MiB } from '../../model/limits.js';
import { Queue } from '../../model/queue.js';
import type { Range } from '../../model/range.js';
import type {
  Extent,
  InputPart,
  LineIndex,
  Source,
  SourceDescription,
  SourceIdentity,
} from '../../model/source.js';
import type { Table } from '../../model/table.js';
import { BLOCK_BYTES, type BlockFile } from '../../posix/files/block-file.js';
import { countNewlines } from '../../records/newlines.js';
import { readIntoSync, readRangeSync } from '../read.js';
import { allocateBlock, freeBlock, type StoredBlock } from './block-store.js';
import { NO_IDENTITY } from './fixed-size-source.js';
import type { Producer } from './producer.js';

/** How far past the last byte asked for the producer is read. */
const READ_AHEAD_BYTES = 16 * MiB;

/** What is known of where a stream comes from. */
export interface StreamOrigin {
  readonly description?: SourceDescription;
  readonly identity?: SourceIdentity;
  readonly contentName?: string;
  readonly derivation?: string;
  readonly table?: Table;
  readonly parts?: readonly InputPart[];
  /** For a stream that is not one compressed file: its likely size, where there is anything to go by. */
  readonly estimateSize?: () => number;
  /** Unset for a stream that takes in what is appended to its file. */
  readonly growth?: () => number;
  /** Set for a stream that comes from a stored file. */
  readonly check?: Pick<Source, 'verify'>;
  /** Set for a stream that is a stored file, decompressed. */
  readonly compressedFile?: { readonly size: number; bytesRead(): number };
}

/** `BLOCK_BYTES` of the stream. */
interface Block extends StoredBlock {
  readonly newlinesBefore: number;
  droppedBytes: number;
}

interface Waiter {
  readonly offset: number;
  wake(): void;
}

/** A producer's bytes, which lie in memory or a temporary file from their arrival until they are dropped. */
export class StreamSource implements Source {
  size = Infinity;
  available = 0;
  readonly description: SourceDescription | undefined;
  readonly identity: SourceIdentity;
  contentName: string | undefined;
  derivation: string | undefined;
  table: Table | undefined;
  readonly parts: readonly InputPart[] | undefined;
  producerError: string | undefined;
  /**
   * Newlines are counted as they arrive,
   * since the bytes before a line may be gone when its number is asked for.
   */
  readonly lines: LineIndex = { at: async (offset) => this.#newlinesBefore(offset) + 1, close: () => {} };
  readonly arrivesGradually = true;
  readonly #origin: StreamOrigin;
  readonly #producer: Producer;
  readonly #spill: BlockFile;
  /** Unset once the producer's file is closed. */
  #check: StreamOrigin['check'];
  #observer: ((chunk: Buffer) => void) | undefined;
  #sizeListener: (() => void) | undefined;
  /** By their index in the stream. */
  readonly #blocks = new Map<number, Block>();
  /** Ranges that were dropped before they arrived, because an earlier run did them. They are in order. */
  readonly #droppedEarly = new Queue<{ start: number; end: number }>();
  #newlines = 0;
  /** The furthest offset that `reach` has been asked for. */
  #wantedOffset = 0;
  #readAheadBytes = 0;
  #waiters: Waiter[] = [];
  #resumeReading: (() => void) | undefined;
  /** Why no more bytes will come, if the stream has not simply ended. */
  #failure: { error: unknown } | undefined;
  #isClosed = false;

  constructor(producer: Producer, spill: BlockFile, origin: StreamOrigin = {}) {
    this.description = origin.description;
    this.identity = origin.identity ?? NO_IDENTITY;
    this.contentName = origin.contentName;
    this.derivation = origin.derivation;
    this.table = origin.table;
    this.parts = origin.parts;
    this.#origin = origin;
    this.#check = origin.check;
    this.#producer = producer;
    this.#spill = spill;
    void this.#readProducer();
  }

  get growth(): number {
    return this.#origin.growth?.() ?? 0;
  }

  get isCompressedFile(): boolean {
    return this.#origin.compressedFile !== undefined;
  }

  estimateSize(): number {
    const { compressedFile, estimateSize } = this.#origin;
    if (!compressedFile) return estimateSize?.() ?? this.size;
    return (this.available * compressedFile.size) / Math.max(1, compressedFile.bytesRead());
  }

  onSized(listener: () => void): void {
    this.#sizeListener = listener;
  }

  startReadAhead(observer?: (chunk: Buffer) => void): void {
    observer?.(readRangeSync(this, { start: 0, end: this.available }));
    this.#observer = observer;
    this.#readAheadBytes = READ_AHEAD_BYTES;
  }

  async read(into: Buffer, offset: number): Promise<Buffer> {
    return readIntoSync(this, into, offset);
  }

  locate(offset: number): Extent {
    const { file, number } = this.#blockAt(offset);
    const within = offset % BLOCK_BYTES;
    return {
      fd: file.fd,
      position: number * BLOCK_BYTES + within,
      length: Math.min(BLOCK_BYTES - within, this.available - offset),
    };
  }

  async reach(offset: number): Promise<void> {
    this.#wantedOffset = Math.max(this.#wantedOffset, offset);
    this.#resumeReading?.();
    if (offset > this.available && !this.#isOver)
      await new Promise<void>((wake) => this.#waiters.push({ offset, wake }));
    if (offset > this.available && this.#failure) throw this.#failure.error;
  }

  verify(): void {
    this.#check?.verify();
  }

  drop({ start, end }: Range): void {
    if (end > this.available) this.#droppedEarly.push({ start: Math.max(start, this.available), end });
    const arrivedEnd = Math.min(end, this.available);
    for (let offset = start; offset < arrivedEnd;) {
      const index = Math.floor(offset / BLOCK_BYTES);
      const block = this.#blockAt(offset);
      const partEnd = Math.min(arrivedEnd, (index + 1) * BLOCK_BYTES);
      block.droppedBytes += partEnd - offset;
      offset = partEnd;
      if (block.droppedBytes < BLOCK_BYTES) continue;
      this.#blocks.delete(index);
      freeBlock(block);
    }
  }

  /** A second call does nothing. */
  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#failure ??= { error: new Error('the input is closed') };
    this.#check = undefined;
    this.#producer.close();
    this.#resumeReading?.();
    this.#wakeWaiters();
    for (const block of this.#blocks.values()) freeBlock(block);
    this.#blocks.clear();
  }

  get #isOver(): boolean {
    return this.size !== Infinity || this.#failure !== undefined;
  }

  #blockAt(offset: number): Block {
    const block = this.#blocks.get(Math.floor(offset / BLOCK_BYTES));
    invariant(block !== undefined, 'a use of stream bytes that were dropped');
    return block;
  }

  #newlinesBefore(offset: number): number {
    if (offset >= this.available) return this.#newlines;
    const { newlinesBefore } = this.#blockAt(offset);
    const blockStart = offset - (offset % BLOCK_BYTES);
    return newlinesBefore + countNewlines(readRangeSync(this, { start: blockStart, end: offset }));
  }

  async #readProducer(): Promise<void> {
    try {
      for await (const chunk of this.#producer.chunks) {
        if (this.#failure) return;
        this.#store(chunk);
        this.#observer?.(chunk);
        this.#dropArrived();
        this.#wakeWaiters();
        while (this.available >= this.#wantedOffset + this.#readAheadBytes && !this.#failure)
          await new Promise<void>((resume) => (this.#resumeReading = resume));
        // A producer that is closed must not be asked for more.
        if (this.#failure) return;
      }
      if (this.#failure) return;
      this.size = this.available;
      this.#sizeListener?.();
    } catch (error) {
      this.#failure ??= { error: this.#causeOf(error) };
      this.producerError = reasonOf(this.#failure.error);
    }
    this.#wakeWaiters();
  }

  /**
   * An archive that is rewritten while it is read looks damaged,
   * so a change to the file is the likelier cause.
   */
  #causeOf(error: unknown): unknown {
    try {
      this.verify();
      return error;
    } catch (change) {
      return change;
    }
  }

  #store(chunk: Buffer): void {
    for (let stored = 0; stored < chunk.length;) {
      const within = this.available % BLOCK_BYTES;
      if (within === 0) {
        const block = { ...allocateBlock(this.#spill), newlinesBefore: this.#newlines, droppedBytes: 0 };
        this.#blocks.set(this.available / BLOCK_BYTES, block);
      }
      const part = chunk.subarray(stored, stored + BLOCK_BYTES - within);
      const { file, number } = this.#blockAt(this.available);
      file.write(number, part, within);
      this.#newlines += countNewlines(part);
      this.available += part.length;
      stored += part.length;
    }
  }

  /** Drops what has now arrived of the ranges that were dropped early. */
  #dropArrived(): void {
    let range = this.#droppedEarly.first;
    while (range && range.start < this.available) {
      const arrivedEnd = Math.min(range.end, this.available);
      this.drop({ start: range.start, end: arrivedEnd });
      range.start = arrivedEnd;
      if (range.start === range.end) this.#droppedEarly.shift();
      range = this.#droppedEarly.first;
    }
  }

  #wakeWaiters(): void {
    const isDue = ({ offset }: Waiter): boolean => this.#isOver || offset <= this.available;
    const due = this.#waiters.filter(isDue);
    this.#waiters = this.#waiters.filter((waiter) => !isDue(waiter));
    for (const waiter of due) waiter.wake();
  }
}
