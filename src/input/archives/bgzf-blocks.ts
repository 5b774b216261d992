import { gunzip } from 'node:zlib';
import { KiB } from '../../model/limits.js';
import { damaged } from './damaged.js';

// BGZF is a series of gzip members, its blocks, each of which states its own length. See the SAM
// specification.

export const HEADER_BYTES = 18;
/** A block ends with the length of its unpacked bytes. */
export const LENGTH_FIELD_BYTES = 4;
export const UNPACKED_BYTES_MAX = 64 * KiB;
const BLOCK_BYTES_MIN = HEADER_BYTES + 10;
/** gzip with an extra field. */
const MAGIC = 0x1f8b0804;
/** An extra field of 6 bytes, which is the subfield `BC` of 2. */
const EXTRA_FIELD = Buffer.from('\x06\x00BC\x02\x00', 'latin1');
const EXTRA_FIELD_OFFSET = 10;
/** zlib takes a second buffer once it has filled the first, and refuses one smaller than this. */
const SPARE_OUTPUT_BYTES = 64;

/** The length of the block that starts at `offset`. Unset where there is no whole header of one. */
export function blockLengthAt(bytes: Buffer, offset: number): number | undefined {
  if (offset + HEADER_BYTES > bytes.length || bytes.readUInt32BE(offset) !== MAGIC) return undefined;
  const extraStart = offset + EXTRA_FIELD_OFFSET;
  const extraEnd = extraStart + EXTRA_FIELD.length;
  if (EXTRA_FIELD.compare(bytes, extraStart, extraEnd) !== 0) return undefined;
  const length = bytes.readUInt16LE(extraEnd) + 1;
  return length >= BLOCK_BYTES_MIN ? length : undefined;
}

/**
 * Unpacks whole blocks on another thread, and checks their CRCs. `length` is the sum of their length fields.
 */
export function inflateBlocks(blocks: Buffer, length: number): Promise<Buffer> {
  const room = length + SPARE_OUTPUT_BYTES;
  return new Promise((resolve, reject) => {
    gunzip(blocks, { chunkSize: room, maxOutputLength: room }, (error, bytes) => {
      if (!error && bytes.length === length) return resolve(bytes);
      const isZlibError = (error as NodeJS.ErrnoException | null)?.code?.startsWith('Z_');
      reject(damaged('BGZF', error && isZlibError ? error.message : 'a block is not as long as it says'));
    });
  });
}

/** Every whole BGZF file ends with an empty block, so that a cut at a block's end can be seen. */
export function cutShortError(): Error {
  return damaged('BGZF', 'it was cut short, and lacks the block that marks its end');
}
