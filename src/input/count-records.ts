import { KiB } from '../model/limits.js';
import type { Source } from '../model/source.js';
import { nextTurn } from '../model/time.js';
import { boundariesIn, type Scanner } from '../records/scanner.js';
import { SLICE_BYTES, scanSlice } from './slices.js';

const FIRST_READ_BYTES = 16 * KiB;

/** The offset at which the `count`th record after the boundary `from` ends, or else the input's end. */
export async function endOfRecords(
  source: Source,
  scanner: Scanner,
  from: number,
  count: number,
): Promise<number> {
  let left = count;
  let offset = from;
  for (let length = FIRST_READ_BYTES; ; length *= 4) {
    await source.reach(offset + 1);
    if (offset >= source.size) return source.size;
    offset += await scanSlice(source, offset, length, (slice) => {
      for (const end of boundariesIn(scanner, slice)) if (--left === 0) return end;
      return slice.length;
    });
    if (left === 0) return offset;
    if (length >= SLICE_BYTES) await nextTurn();
  }
}
