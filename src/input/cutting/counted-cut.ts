import { KiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import { nextTurn } from '../../model/time.js';
import { scannerFor } from '../../records/formats.js';
import { boundariesIn } from '../../records/scanner.js';
import type { Input } from '../input.js';
import { SLICE_BYTES, scanSlice } from './slices.js';

const FIRST_READ_BYTES = 4 * KiB;

/** A boundary, and how many records lie before it in its work. */
export interface CountedCut {
  readonly at: number;
  readonly records: number;
}

export interface CountedCutRequest {
  readonly from: number;
  readonly target: number;
  readonly exact: boolean;
  readonly recordsMax: number;
}

/** As `Input.cut`, but no later than after `recordsMax` records. The header is not counted. */
export async function cutCounted(input: Input, request: CountedCutRequest): Promise<CountedCut> {
  const { from, target, exact } = request;
  const start = Math.max(from, input.header.length);
  const isFinal = ({ at, records }: CountedCut): boolean => at >= target || records >= request.recordsMax;
  // A stream is waited for only if what it has brought is too little.
  const arrived = await scanUntil(input, { start, end: input.source.available }, isFinal);
  if (isFinal(arrived)) return arrived;
  const end = await input.cut(from, target, exact);
  const last = await scanUntil(input, { start, end }, isFinal);
  return isFinal(last) || last.at === end ? last : { at: end, records: last.records + 1 };
}

/** The first boundary in the range that `isFinal` accepts, or else the last that the scan finds. */
async function scanUntil(
  { source, format }: Input,
  { start, end }: Range,
  isFinal: (cut: CountedCut) => boolean,
): Promise<CountedCut> {
  const scanner = scannerFor(format, start === 0);
  const cut = { at: start, records: 0 };
  let offset = start;
  for (let length = FIRST_READ_BYTES; offset < end && !isFinal(cut); length *= 4) {
    offset += await scanSlice(source, offset, Math.min(length, end - offset), (slice) => {
      for (const boundary of boundariesIn(scanner, slice)) {
        cut.at = offset + boundary;
        cut.records++;
        if (isFinal(cut)) break;
      }
      return slice.length;
    });
    if (length >= SLICE_BYTES) await nextTurn();
  }
  return cut;
}
