import { KiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { nextTurn } from '../../model/time.js';
import type { Scanner } from '../../records/scanner.js';
import { SLICE_BYTES, scanSlice } from './slices.js';

const FIRST_READ_BYTES = 16 * KiB;

/** A boundary, and how many records lie before it in its range. */
export interface CountedCut {
  readonly at: number;
  readonly records: number;
}

/** The first boundary in the range that `isFinal` accepts, or else the last that the scan finds. */
export async function countUntil(
  source: Source,
  scanner: Scanner,
  { start, end }: Range,
  isFinal: (cut: CountedCut) => boolean,
): Promise<CountedCut> {
  const cut = { at: start, records: 0 };
  let offset = start;
  for (let length = FIRST_READ_BYTES; offset < end && !isFinal(cut); length *= 4) {
    await source.reach(offset + 1);
    if (offset >= source.size) break;
    offset += await scanSlice(source, offset, Math.min(length, end - offset), (slice) => {
      for (let index = scanner.next(slice, 0, 0); index >= 0; index = scanner.next(slice, index, index + 1)) {
        cut.at = offset + index;
        cut.records++;
        if (isFinal(cut)) break;
      }
      return slice.length;
    });
    if (length >= SLICE_BYTES && !isFinal(cut)) await nextTurn();
  }
  return cut;
}

/** The offset at which a range's `count`th record ends, or else the end of the range or the input. */
export async function endOfRecords(
  source: Source,
  scanner: Scanner,
  range: Range,
  count: number,
): Promise<number> {
  const cut = await countUntil(source, scanner, range, ({ records }) => records === count);
  return cut.records === count ? cut.at : Math.min(range.end, source.size);
}
