import { SPOOL_MEMORY_BYTES } from '../model/limits.js';
import type { Collector } from '../model/ports.js';
import type { Extent } from '../model/source.js';
import { GangsawError } from '../model/errors.js';
import { BLOCK_BYTES, type BlockFile } from '../posix/block-file.js';
import { readAt } from '../posix/descriptor.js';

/** Read from disk at a time. */
const BATCH_BLOCKS = 4;

/** The memory that all spools share, in slabs that are used again, and the file that takes what does not fit. */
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
    return (bytes === BLOCK_BYTES ? this.#free.pop() : undefined) ?? Buffer.allocUnsafeSlow(bytes);
  }

  giveBack(slab: Buffer): void {
    this.#usedBytes -= slab.length;
    if (slab.length === BLOCK_BYTES) this.#free.push(slab);
  }
}

/** One attempt's output, until it is released or dropped. */
export class Spool implements Collector {
  size = 0;
  readonly #store: SpoolStore;
  #file: BlockFile;
  /** Each holds a block's worth of bytes, but for the last: in memory, or as a block of the file. */
  #parts: (Buffer | number)[] = [];
  #holders = 1;

  constructor(store: SpoolStore) {
    this.#store = store;
    this.#file = store.spill;
  }

  /** A spool that an earlier run left in `file`. */
  static adopt(store: SpoolStore, file: BlockFile, blocks: readonly number[], size: number): Spool {
    const spool = new Spool(store);
    spool.#file = file;
    spool.#parts = [...blocks];
    spool.size = size;
    return spool;
  }

  room(): Buffer {
    if (this.size === this.#parts.length * BLOCK_BYTES) {
      if (this.#store.isFull && this.#parts.length > 0) this.#spill(this.#parts.length - 1);
      this.#parts.push(this.#store.take());
    }
    return (this.#parts.at(-1) as Buffer).subarray(this.size % BLOCK_BYTES);
  }

  grew(bytes: number): void {
    this.size += bytes;
  }

  append(bytes: Buffer): void {
    for (let copied = 0; copied < bytes.length;) {
      const count = bytes.copy(this.room(), 0, copied);
      this.grew(count);
      copied += count;
    }
  }

  /** Takes all of another spool's bytes, with no copy. This one must be empty. */
  takeOver(other: Spool): void {
    [this.#file, this.#parts, this.size] = [other.#file, other.#parts.splice(0), other.size];
    other.size = 0;
  }

  /** Nothing more will come: a last slab that is mostly empty goes back. */
  seal(): void {
    const last = this.#parts.length - 1;
    const slab = this.#parts[last];
    if (!Buffer.isBuffer(slab)) return;
    const bytes = this.#lengthOf(last);
    if (bytes > 0 && this.#store.isFull) return this.#spill(last);
    if (bytes > BLOCK_BYTES / 2) return;
    if (bytes === 0) this.#parts.pop();
    else slab.copy((this.#parts[last] = this.#store.take(bytes)), 0, 0, bytes);
    this.#store.giveBack(slab);
  }

  /** The bytes from `from` on. Each batch may be overwritten by the next. */
  *batches(from: number = 0): Generator<Buffer[]> {
    const borrowed: Buffer[] = [];
    let batch: Buffer[] = [];
    let onDisk = 0;
    try {
      for (let index = Math.floor(from / BLOCK_BYTES); index < this.#parts.length; index++) {
        const part = this.#parts[index]!;
        const bytes = Buffer.isBuffer(part)
          ? part
          : this.#load(index, (borrowed[onDisk++] ??= this.#store.take()));
        batch.push(bytes.subarray(Math.max(0, from - index * BLOCK_BYTES), this.#lengthOf(index)));
        if (onDisk < BATCH_BLOCKS) continue;
        yield batch;
        [batch, onDisk] = [[], 0];
      }
      if (batch.length > 0) yield batch;
    } finally {
      for (const slab of borrowed) this.#store.giveBack(slab);
    }
  }

  *chunks(from: number = 0): Generator<Buffer> {
    for (const batch of this.batches(from)) yield* batch;
  }

  /** A copy of up to `length` bytes. */
  read(from: number = 0, length: number = Infinity): Buffer {
    return this.readInto(Buffer.allocUnsafe(Math.max(0, Math.min(length, this.size - from))), from);
  }

  /** Copies as much as fits, and returns the part that it filled. */
  readInto(into: Buffer, from: number): Buffer {
    let filled = 0;
    for (const chunk of into.length > 0 ? this.chunks(from) : [])
      if ((filled += chunk.copy(into, filled)) === into.length) break;
    return into.subarray(0, filled);
  }

  /** Puts all of it into `file`, and says in which blocks. Nobody may be reading it. */
  moveTo(file: BlockFile): number[] {
    const blocks: number[] = [];
    for (const chunk of this.chunks()) file.write(blocks[blocks.push(file.allocate()) - 1]!, chunk);
    this.#empty();
    [this.#file, this.#parts] = [file, [...blocks]];
    return blocks;
  }

  /** Puts all of it on disk, and says where. */
  extents(): Extent[] {
    return this.#parts.map((_, index) => {
      this.#spill(index);
      return {
        fd: this.#file.fd,
        position: (this.#parts[index] as number) * BLOCK_BYTES,
        length: this.#lengthOf(index),
      };
    });
  }

  /** It lives until `free` has been called once more. */
  retain(): this {
    this.#holders++;
    return this;
  }

  free(): void {
    if (--this.#holders === 0) this.#empty();
  }

  #empty(): void {
    for (const part of this.#parts.splice(0)) {
      if (Buffer.isBuffer(part)) this.#store.giveBack(part);
      else this.#file.free(part);
    }
  }

  #lengthOf(index: number): number {
    return Math.min(BLOCK_BYTES, this.size - index * BLOCK_BYTES);
  }

  #spill(index: number): void {
    const slab = this.#parts[index];
    if (!Buffer.isBuffer(slab)) return;
    const block = this.#file.allocate();
    this.#file.write(block, slab.subarray(0, this.#lengthOf(index)));
    this.#parts[index] = block;
    this.#store.giveBack(slab);
  }

  #load(index: number, slab: Buffer): Buffer {
    const bytes = slab.subarray(0, this.#lengthOf(index));
    if (readAt(this.#file.fd, bytes, (this.#parts[index] as number) * BLOCK_BYTES) < bytes.length)
      throw new GangsawError('output that was put aside on disk is gone');
    return bytes;
  }
}
