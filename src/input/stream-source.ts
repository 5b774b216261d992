import { invariant } from '../model/invariant.js';
import { MiB } from '../model/limits.js';
import type { Extent, Source } from '../model/source.js';
import { Queue } from '../model/queue.js';
import type { Range } from '../model/range.js';
import { BLOCK_BYTES, type BlockFile } from '../posix/block-file.js';
import { countNewlines } from '../records/newlines.js';
import type { ChangeCheck } from './change-check.js';
import { readRange } from './read.js';

/** How far past the last byte asked for the stream is read. */
const READ_AHEAD_BYTES = 16 * MiB;

export interface Stream {
  /** Each chunk may be overwritten by the next. */
  readonly chunks: AsyncIterable<Buffer>;
  close(): void;
}

interface Block {
  /** Unset until it holds a byte. */
  number?: number;
  droppedBytes: number;
  newlinesBefore: number;
}

/** A stream that can be read again: it lies in a temporary file from when it arrives until its work is committed. */
export class StreamSource implements Source {
  size = Infinity;
  available = 0;
  /** Called once the size is known, before anyone who waits is woken. */
  onSized: (() => void) | undefined;
  /** Sees every byte, in order. */
  #follower: ((chunk: Buffer) => void) | undefined;
  readonly #stream: Stream;
  readonly #file: BlockFile;
  /** For a stream that comes from a regular file. Unset once that is closed. */
  #check: ChangeCheck | undefined;
  /** By their index in the stream. */
  readonly #blocks = new Map<number, Block>();
  /** Ranges that an earlier run has done, in order, and that have not arrived yet. */
  readonly #unwanted = new Queue<{ start: number; end: number }>();
  #newlines = 0;
  #wanted = 0;
  #readAheadBytes = 0;
  #waiters: { offset: number; wake(): void }[] = [];
  #wakePump: (() => void) | undefined;
  #broken: { error: unknown } | undefined;

  constructor(stream: Stream, file: BlockFile, check?: ChangeCheck) {
    this.#check = check;
    this.#stream = stream;
    this.#file = file;
    void this.#pump();
  }

  /** Ends the look at the stream's start. From here on it is read ahead, and `follower` sees all of it. */
  flow(follower: ((chunk: Buffer) => void) | undefined): void {
    follower?.(readRange(this, { start: 0, end: this.available }));
    this.#follower = follower;
    this.#readAheadBytes = READ_AHEAD_BYTES;
  }

  locate(offset: number): Extent {
    const number = this.#blocks.get(Math.floor(offset / BLOCK_BYTES))?.number;
    invariant(number !== undefined, 'a read of stream bytes that were dropped');
    const within = offset % BLOCK_BYTES;
    return {
      fd: this.#file.fd,
      position: number * BLOCK_BYTES + within,
      length: Math.min(BLOCK_BYTES - within, this.available - offset),
    };
  }

  async reach(offset: number): Promise<void> {
    this.#wanted = Math.max(this.#wanted, offset);
    this.#wakePump?.();
    if (offset > this.available && this.size === Infinity && !this.#broken)
      await new Promise<void>((wake) => this.#waiters.push({ offset, wake }));
    if (offset > this.available && this.#broken) throw this.#broken.error;
  }

  /** Newlines before `offset`, which must not have been dropped. */
  newlinesBefore(offset: number): number {
    if (offset >= this.available) return this.#newlines;
    const index = Math.floor(offset / BLOCK_BYTES);
    return (
      this.#blocks.get(index)!.newlinesBefore +
      countNewlines(readRange(this, { start: index * BLOCK_BYTES, end: offset }))
    );
  }

  verify(): void {
    this.#check?.verify();
  }

  drop({ start, end }: Range): void {
    if (end > this.available) this.#unwanted.push({ start: Math.max(start, this.available), end });
    const stop = Math.min(end, this.available);
    for (let offset = start; offset < stop;) {
      const index = Math.floor(offset / BLOCK_BYTES);
      const bytes = Math.min(stop, (index + 1) * BLOCK_BYTES) - offset;
      const block = this.#blocks.get(index)!;
      offset += bytes;
      if ((block.droppedBytes += bytes) < BLOCK_BYTES) continue;
      this.#blocks.delete(index);
      this.#file.free(block.number!);
    }
  }

  close(): void {
    this.#broken ??= { error: new Error('the input is closed') };
    this.#check = undefined;
    this.#stream.close();
    this.#wakePump?.();
    this.#wakeWaiters();
    for (const { number } of this.#blocks.values()) if (number !== undefined) this.#file.free(number);
    this.#blocks.clear();
  }

  async #pump(): Promise<void> {
    try {
      for await (const chunk of this.#stream.chunks) {
        if (this.#broken) return;
        this.#store(chunk);
        this.#wakeWaiters();
        while (this.available >= this.#wanted + this.#readAheadBytes && !this.#broken)
          await new Promise<void>((wake) => (this.#wakePump = wake));
      }
      if (this.#broken) return;
      this.size = this.available;
      this.onSized?.();
    } catch (error) {
      this.#broken ??= { error: this.#causeOf(error) };
    }
    this.#wakeWaiters();
  }

  /** An archive that is rewritten while it is read looks damaged. */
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
      const index = Math.floor(this.available / BLOCK_BYTES);
      const within = this.available % BLOCK_BYTES;
      if (within === 0) this.#blocks.set(index, { droppedBytes: 0, newlinesBefore: this.#newlines });
      const block = this.#blocks.get(index)!;
      const part = chunk.subarray(stored, stored + BLOCK_BYTES - within);
      this.#file.write((block.number ??= this.#file.allocate()), part, within);
      this.#newlines += countNewlines(part);
      this.available += part.length;
      stored += part.length;
    }
    this.#follower?.(chunk);
    this.#dropArrivedUnwanted();
  }

  #dropArrivedUnwanted(): void {
    for (
      let range = this.#unwanted.first;
      range && range.start < this.available;
      range = this.#unwanted.first
    ) {
      const arrivedEnd = Math.min(range.end, this.available);
      this.drop({ start: range.start, end: arrivedEnd });
      range.start = arrivedEnd;
      if (range.start === range.end) this.#unwanted.shift();
    }
  }

  #wakeWaiters(): void {
    const over = this.size !== Infinity || this.#broken !== undefined;
    const isDue = ({ offset }: { offset: number }): boolean => over || offset <= this.available;
    const due = this.#waiters.filter(isDue);
    this.#waiters = this.#waiters.filter((waiter) => !isDue(waiter));
    for (const waiter of due) waiter.wake();
  }
}
