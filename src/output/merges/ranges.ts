// Ranges of spools, for lines that may be too long to hold in memory.
import { MiB } from '../../model/limits.js';
import { lengthOf, type Range } from '../../model/range.js';
import { chunksIn } from '../../protocol/held-part.js';
import type { Spool, SpoolView } from '../spool.js';

const STEP_BYTES = MiB;

export function copyRange(from: SpoolView, range: Range, into: Spool): void {
  for (const chunk of chunksIn(from, range)) into.append(chunk);
}

export function haveSameBytes(one: SpoolView, oneRange: Range, other: SpoolView, otherRange: Range): boolean {
  const length = lengthOf(oneRange);
  if (length !== lengthOf(otherRange)) return false;
  const oneScratch = Buffer.allocUnsafe(Math.min(STEP_BYTES, length));
  const otherScratch = Buffer.allocUnsafe(oneScratch.length);
  for (let offset = 0; offset < length; offset += STEP_BYTES) {
    const oneBytes = one.readInto(oneScratch.subarray(0, length - offset), oneRange.start + offset);
    const otherBytes = other.readInto(otherScratch.subarray(0, length - offset), otherRange.start + offset);
    if (!oneBytes.equals(otherBytes)) return false;
  }
  return true;
}
