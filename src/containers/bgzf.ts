/**
 * BGZF, from section 4.1 of the SAM specification: gzip members of at most 64 KiB, its blocks, each of which
 * states its own length, so that an index can point into the file.
 */
import { crc32, deflateRawSync } from 'node:zlib';
import { BGZF_BLOCK_BYTES, KiB } from '../model/limits.js';

/** A gzip header with one extra field, `BC`, whose two bytes are the block's length less one. */
const HEADER = Buffer.from('1f8b08040000000000ff0600424302000000', 'hex');
export const HEADER_BYTES = HEADER.length;
/** These words of four bytes cover all but the length, and the time and the system, which may be anything. */
const FIXED_WORDS = [0, 10, 12];
const LENGTH_OFFSET = HEADER_BYTES - 2;
/** A block ends with the CRC-32 of its unpacked bytes, and then their length. */
const FOOTER_BYTES = 8;
export const LENGTH_FIELD_BYTES = 4;
const BLOCK_BYTES_MIN = HEADER_BYTES + 2 + FOOTER_BYTES;
export const UNPACKED_BYTES_MAX = 64 * KiB;

/** An empty block. Readers take a file that does not end in it for one that was cut short. */
export const BGZF_END = Buffer.concat(blockOf(Buffer.alloc(0), Buffer.of(3, 0)));

/** The length of the block that starts at `offset`. Unset where there is no whole header of one. */
export function blockLengthAt(bytes: Buffer, offset: number): number | undefined {
  if (offset + HEADER_BYTES > bytes.length) return undefined;
  if (FIXED_WORDS.some((at) => bytes.readUInt32LE(offset + at) !== HEADER.readUInt32LE(at))) return undefined;
  const length = bytes.readUInt16LE(offset + LENGTH_OFFSET) + 1;
  return length >= BLOCK_BYTES_MIN ? length : undefined;
}

/** The bytes as blocks with no compression, which takes hardly any time. */
export function storeBgzf(bytes: Buffer): Buffer[] {
  const pieces: Buffer[] = [];
  for (let offset = 0; offset < bytes.length; offset += BGZF_BLOCK_BYTES) {
    const plain = bytes.subarray(offset, offset + BGZF_BLOCK_BYTES);
    pieces.push(...blockOf(plain, deflateRawSync(plain, { level: 0, chunkSize: 2 * BGZF_BLOCK_BYTES })));
  }
  return pieces;
}

export function blockOf(plain: Buffer, deflated: Buffer): Buffer[] {
  const header = Buffer.from(HEADER);
  header.writeUInt16LE(HEADER_BYTES + deflated.length + FOOTER_BYTES - 1, LENGTH_OFFSET);
  const footer = Buffer.alloc(FOOTER_BYTES);
  footer.writeUInt32LE(crc32(plain), 0);
  footer.writeUInt32LE(plain.length, FOOTER_BYTES - LENGTH_FIELD_BYTES);
  return [header, deflated, footer];
}
