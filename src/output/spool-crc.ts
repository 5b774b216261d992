import { crc32 } from '../model/crc.js';
import { lengthOf, type Range } from '../model/range.js';
import type { SpoolView } from './spool.js';

/** The CRC-32 of some of an output's bytes, which may carry on from that of earlier ones. */
export function crcOf(
  output: SpoolView,
  range: Range = { start: 0, end: output.size },
  earlierCrc: number = 0,
): number {
  let crc = earlierCrc;
  let bytesLeft = lengthOf(range);
  for (const chunk of output.chunks(range.start)) {
    if (bytesLeft <= 0) break;
    if (chunk.length > 0) crc = crc32(chunk.subarray(0, bytesLeft), crc);
    bytesLeft -= chunk.length;
  }
  return crc;
}
