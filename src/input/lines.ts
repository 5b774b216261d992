import { MiB } from '../model/limits.js';
import type { Source } from '../model/source.js';
import { nextTurn } from '../model/time.js';
import { countNewlines } from '../records/newlines.js';
import { readInto } from './read.js';
import { StreamSource } from './stream-source.js';

const STRIDE_BYTES = MiB;
let scratch: Buffer | undefined;

/** Whole-file line numbers. A file is read for them only when one is asked for, and only once. */
export class Lines {
  readonly #source: Source;
  /** Newlines before each multiple of the stride. */
  readonly #counts = [0];
  #closed = false;

  constructor(source: Source) {
    this.#source = source;
  }

  /** The number of the line that holds the byte at `offset`. A stream is read before this returns. */
  async at(offset: number): Promise<number> {
    if (this.#source instanceof StreamSource) return this.#source.newlinesBefore(offset) + 1;
    const stride = Math.floor(offset / STRIDE_BYTES);
    while (this.#counts.length <= stride) {
      this.#counts.push(
        this.#counts.at(-1)! + this.#count((this.#counts.length - 1) * STRIDE_BYTES, STRIDE_BYTES),
      );
      await nextTurn();
    }
    return this.#counts[stride]! + this.#count(stride * STRIDE_BYTES, offset % STRIDE_BYTES) + 1;
  }

  close(): void {
    this.#closed = true;
  }

  #count(offset: number, length: number): number {
    if (this.#closed) throw new Error('the input is closed');
    scratch ??= Buffer.allocUnsafeSlow(STRIDE_BYTES);
    return countNewlines(readInto(this.#source, scratch.subarray(0, length), offset));
  }
}
