import { KiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { nextTurn } from '../../model/time.js';
import { boundariesIn, type Scanner } from '../../records/scanner.js';
import { SLICE_BYTES, scanSlice } from './slices.js';

const FIRST_READ_BYTES = 16 * KiB;

/** The offset at which a range's `count`th record ends, or else the end of the range or the input. */
export async function endOfRecords(
  source: Source,
  scanner: Scanner,
  range: Range,
  count: number,
): Promise<number> {
  let left = count;
  let offset = range.start;
  for (let length = FIRST_READ_BYTES; left > 0 && offset < range.end; length *= 4) {
    if (length > SLICE_BYTES) await nextTurn();
    await source.reach(offset + 1);
    if (offset >= source.size) break;
    offset += await scanSlice(source, offset, Math.min(length, range.end - offset), (slice) => {
      for (const end of boundariesIn(scanner, slice)) if (--left === 0) return end;
      return slice.length;
    });
  }
  return offset;
}
