import { GangsawError } from '../model/errors.js';
import { SPOOL_MEMORY_BYTES } from '../model/limits.js';
import type { Collector } from '../model/ports.js';
import type { Extent, SharedCopy } from '../model/source.js';
import { readAt } from '../posix/descriptor.js';
import { BLOCK_BYTES, type BlockFile } from '../posix/files/block-file.js';

/** How many blocks a batch reads from disk. */
const BATCH_BLOCKS = 4;

/**
 * The memory that all spools share, in reusable buffers (slabs), and the file for what does not fit in it.
 */
export class SpoolStore {
  readonly spill: BlockFile;
  readonly #free: Buffer[] = [];
  #usedBytes = 0;

  constructor(spill: BlockFile) {
    this.spill = spill;
  }

  get isFull(): boolean {
    return this.#usedBytes >= SPOOL_MEMORY_BYTES;
  }

  take(bytes: number = BLOCK_BYTES): Buffer {
    this.#usedBytes += bytes;
    const reused = bytes === BLOCK_BYTES ? this.#free.pop() : undefined;
    return reused ?? Buffer.allocUnsafeSlow(bytes);
  }

  giveBack(slab: Buffer): void {
    this.#usedBytes -= slab.length;
    if (slab.length === BLOCK_BYTES) this.#free.push(slab);
  }
}

/** The most that a spool may hold, and the message for more. */
export interface SpoolLimit {
  readonly bytes: number;
  readonly refusal: string;
}

/** A spool that can be read, but not added to. */
export type SpoolView = Readonly<
  Pick<
    Spool,
    | 'size'
    | 'batches'
    | 'chunks'
    | 'read'
    | 'readInto'
    | 'extents'
    | 'transfer'
    | 'attachCopy'
    | 'cutTo'
    | 'free'
  >
>;

/**
 * Bytes that wait to be passed on, such as an attempt's output: in memory while there is room, and then on
 * disk. A spool has one owner, who frees it or hands it on.
 */
export class Spool implements Collector {
  size = 0;
  readonly #store: SpoolStore;
  readonly #limit: SpoolLimit | undefined;
  #file: BlockFile;
  /** Each part is a slab, or the number of a block in `#file`. All but the last are a whole block long. */
  #parts: (Buffer | number)[] = [];
  /** Empty slabs that will be the next parts. */
  readonly #slabsAhead: Buffer[] = [];
  /** False for a view of blocks that belong to someone else. */
  #ownsBlocks = true;
  /** Is removed when the spool is freed. */
  #copy: SharedCopy | undefined;

  constructor(store: SpoolStore, limit?: SpoolLimit) {
    this.#limit = limit;
    this.#store = store;
    this.#file = store.spill;
  }

  /** A view of blocks that stay the caller's: freeing the view does not free them. */
  static viewOf(store: SpoolStore, file: BlockFile, blocks: readonly number[], size: number): SpoolView {
    const spool = new Spool(store);
    spool.#ownsBlocks = false;
    spool.#file = file;
    spool.#parts = [...blocks];
    spool.size = size;
    return spool;
  }

  /** A sealed spool with a copy of these bytes. */
  static from(store: SpoolStore, chunks: Iterable<Buffer>): Spool {
    const spool = new Spool(store);
    for (const chunk of chunks) spool.append(chunk);
    spool.seal();
    return spool;
  }

  /** Returns free space at the spool's end. Write into it, and then call `grew`. */
  room(): Buffer {
    if (this.size === this.#parts.length * BLOCK_BYTES) {
      const last = this.#parts.at(-1);
      if (this.#store.isFull && Buffer.isBuffer(last)) this.#spill(this.#parts.length - 1, last);
      this.#parts.push(this.#slabsAhead.shift() ?? this.#store.take());
    }
    return (this.#parts.at(-1) as Buffer).subarray(this.size % BLOCK_BYTES);
  }

  roomsAhead(count: number): Buffer[] | undefined {
    if (this.#store.isFull) return undefined;
    this.room();
    while (this.#slabsAhead.length < count - 1) this.#slabsAhead.push(this.#store.take());
    return [this.#parts.at(-1) as Buffer, ...this.#slabsAhead];
  }

  grew(bytes: number): void {
    this.size += bytes;
    if (this.#limit && this.size > this.#limit.bytes) throw new GangsawError(this.#limit.refusal);
  }

  append(bytes: Buffer): void {
    for (let copied = 0; copied < bytes.length;) {
      const count = bytes.copy(this.room(), 0, copied);
      this.grew(count);
      copied += count;
    }
  }

  attachCopy(copy: SharedCopy): void {
    this.#copy = copy;
  }

  /** The caller then owns the copy, if there is one. */
  detachCopy(): SharedCopy | undefined {
    const copy = this.#copy;
    this.#copy = undefined;
    return copy;
  }

  /** Takes all of another spool's bytes, with no copy. This one must be empty. */
  takeOver(other: Spool): void {
    other.#giveBackSlabsAhead();
    this.#file = other.#file;
    this.#parts = other.#parts.splice(0);
    this.#ownsBlocks = other.#ownsBlocks;
    this.#copy = other.detachCopy();
    this.size = other.size;
    other.size = 0;
  }

  /** Hands the bytes on, with no copy, to a new spool that the caller owns. This spool is left empty. */
  transfer(): SpoolView {
    const spool = new Spool(this.#store);
    spool.takeOver(this);
    return spool;
  }

  /**
   * Call it when nothing more will be added. A last slab that is mostly empty is swapped for a smaller one.
   */
  seal(): void {
    this.#giveBackSlabsAhead();
    const last = this.#parts.length - 1;
    const slab = this.#parts[last];
    if (!Buffer.isBuffer(slab)) return;
    const bytes = this.#lengthOf(last);
    if (bytes > 0 && this.#store.isFull) return void this.#spill(last, slab);
    if (bytes > BLOCK_BYTES / 2) return;
    if (bytes === 0) this.#parts.pop();
    else {
      const smaller = this.#store.take(bytes);
      slab.copy(smaller, 0, 0, bytes);
      this.#parts[last] = smaller;
    }
    this.#store.giveBack(slab);
  }

  /** The bytes from `from` on. Each batch may be overwritten by the next. */
  *batches(from: number = 0): Generator<Buffer[]> {
    /** The slabs that blocks are read into. Every batch uses the same ones. */
    const scratch: Buffer[] = [];
    let batch: Buffer[] = [];
    let blocksRead = 0;
    try {
      for (let index = Math.floor(from / BLOCK_BYTES); ; index++) {
        let part = this.#parts[index];
        if (part === undefined) break;
        if (typeof part === 'number') {
          const slab = scratch[blocksRead] ?? this.#store.take();
          scratch[blocksRead] = slab;
          blocksRead++;
          part = this.#readBlock(part, slab.subarray(0, this.#lengthOf(index)));
        }
        const start = Math.max(0, from - index * BLOCK_BYTES);
        batch.push(part.subarray(start, this.#lengthOf(index)));
        if (blocksRead < BATCH_BLOCKS) continue;
        yield batch;
        batch = [];
        blocksRead = 0;
      }
      if (batch.length > 0) yield batch;
    } finally {
      for (const slab of scratch) this.#store.giveBack(slab);
    }
  }

  /** The bytes from `from` on. A chunk may be overwritten once the next is asked for. */
  *chunks(from: number = 0): Generator<Buffer> {
    for (const batch of this.batches(from)) yield* batch;
  }

  /** A copy of up to `length` bytes. */
  read(from: number = 0, length: number = Infinity): Buffer {
    const available = Math.max(0, Math.min(length, this.size - from));
    return this.readInto(Buffer.allocUnsafe(available), from);
  }

  /** Copies as much as fits, and returns the part that it filled. */
  readInto(into: Buffer, from: number): Buffer {
    if (into.length === 0) return into;
    let filled = 0;
    for (const chunk of this.chunks(from)) {
      filled += chunk.copy(into, filled);
      if (filled === into.length) break;
    }
    return into.subarray(0, filled);
  }

  /** Copies the bytes into new blocks of `file`, and returns those blocks, which the caller owns. */
  copyTo(file: BlockFile): number[] {
    const blocks: number[] = [];
    try {
      for (const chunk of this.chunks()) {
        const block = file.allocate();
        blocks.push(block);
        file.write(block, chunk);
      }
    } catch (error) {
      for (const block of blocks) file.free(block);
      throw error;
    }
    return blocks;
  }

  /** Moves to disk whatever is still in memory, and returns where all the bytes lie. */
  extents(): Extent[] {
    return this.#parts.map((part, index) => {
      const block = typeof part === 'number' ? part : this.#spill(index, part);
      const extent = { fd: this.#file.fd, position: block * BLOCK_BYTES, length: this.#lengthOf(index) };
      if (this.#copy?.size !== this.size) return extent;
      return { ...extent, copy: { ...this.#copy, shift: (index - block) * BLOCK_BYTES } };
    });
  }

  /** Gives back the spool's memory and disk space. A second call does nothing. */
  free(): void {
    this.#giveBackSlabsAhead();
    this.detachCopy()?.remove();
    this.#freeParts(0);
  }

  /** Drops the bytes from `size` on. Nothing may be added afterwards. */
  cutTo(size: number): void {
    this.size = size;
    this.#freeParts(Math.ceil(size / BLOCK_BYTES));
  }

  #freeParts(first: number): void {
    for (const part of this.#parts.splice(first)) {
      if (Buffer.isBuffer(part)) this.#store.giveBack(part);
      else if (this.#ownsBlocks) this.#file.free(part);
    }
  }

  #giveBackSlabsAhead(): void {
    for (const slab of this.#slabsAhead.splice(0)) this.#store.giveBack(slab);
  }

  #lengthOf(index: number): number {
    return Math.min(BLOCK_BYTES, this.size - index * BLOCK_BYTES);
  }

  /** Moves `slab`, the part at `index`, to disk, and returns its block. */
  #spill(index: number, slab: Buffer): number {
    const block = this.#file.allocate();
    this.#file.write(block, slab.subarray(0, this.#lengthOf(index)));
    this.#parts[index] = block;
    this.#store.giveBack(slab);
    return block;
  }

  #readBlock(block: number, into: Buffer): Buffer {
    if (readAt(this.#file.fd, into, block * BLOCK_BYTES) < into.length)
      throw new GangsawError('output that was put aside on disk is gone');
    return into;
  }
}
