/**
 * An attempt with `{out:FILE}` gives all its outputs as one run of bytes, so that they are sent, committed
 * and held together: the main output, each further output, and then the size of each further one.
 */
import { invariant } from '../model/invariant.js';
import type { Range } from '../model/range.js';

export const SIZE_BYTES = 6;

export interface Readable {
  readonly size: number;
  read(from: number, length: number): Buffer;
}

export function readableOf(bytes: Buffer): Readable {
  return { size: bytes.length, read: (from, length) => bytes.subarray(from, from + length) };
}

/** One range of `whole`, as if it were all. */
export function partOf(whole: Readable, { start, end }: Range): Readable {
  const size = end - start;
  return { size, read: (from, length) => whole.read(start + from, Math.min(length, size - from)) };
}

export function sizesTrailer(furtherSizes: readonly number[]): Buffer {
  const trailer = Buffer.alloc(furtherSizes.length * SIZE_BYTES);
  furtherSizes.forEach((size, index) => trailer.writeUIntLE(size, index * SIZE_BYTES, SIZE_BYTES));
  return trailer;
}

/** Where each output lies. */
export function partsOf(output: Readable, furtherCount: number): { main: Range; further: Range[] } {
  let end = output.size - furtherCount * SIZE_BYTES;
  const trailer = output.read(end, furtherCount * SIZE_BYTES);
  const further: Range[] = [];
  for (let index = furtherCount - 1; index >= 0; index--) {
    const start = end - trailer.readUIntLE(index * SIZE_BYTES, SIZE_BYTES);
    further.unshift({ start, end });
    end = start;
  }
  invariant(end >= 0, 'further outputs that are larger than the whole');
  return { main: { start: 0, end }, further };
}
