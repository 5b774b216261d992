/**
 * BGZF, from section 4.1 of the SAM specification: gzip members of at most 64 KiB, each of which states its
 * own size, so that an index can point into the file.
 */
import { crc32, deflateRawSync } from 'node:zlib';
import type { Deflaters } from './deflaters.js';
import { BGZF_BLOCK_BYTES } from './packings.js';

/** A gzip header with one extra field, `BC`, whose two bytes are the member's size less one. */
const HEADER = Buffer.from('1f8b08040000000000ff0600424302000000', 'hex');
const SIZE_OFFSET = HEADER.length - 2;
/** The CRC-32 and the length of the unpacked bytes. */
const FOOTER_BYTES = 8;

/** An empty member. Readers take a file that does not end in it for one that was cut short. */
export const BGZF_END = Buffer.concat(memberOf(Buffer.alloc(0), Buffer.of(3, 0)));

/** The blocks are packed side by side, on Node's thread pool. */
export async function packBgzf(bytes: Buffer, deflaters: Deflaters): Promise<Buffer[]> {
  const members: Promise<Buffer[]>[] = [];
  for (let offset = 0; offset < bytes.length; offset += BGZF_BLOCK_BYTES) {
    const block = bytes.subarray(offset, offset + BGZF_BLOCK_BYTES);
    members.push(deflaters.deflate(block).then((deflated) => memberOf(block, deflated)));
  }
  return (await Promise.all(members)).flat();
}

/** The same with no compression, which takes hardly any time. */
export function storeBgzf(bytes: Buffer): Buffer[] {
  const members: Buffer[] = [];
  for (let offset = 0; offset < bytes.length; offset += BGZF_BLOCK_BYTES) {
    const block = bytes.subarray(offset, offset + BGZF_BLOCK_BYTES);
    members.push(...memberOf(block, deflateRawSync(block, { level: 0, chunkSize: 2 * BGZF_BLOCK_BYTES })));
  }
  return members;
}

export function startsAsBgzf(start: Buffer): boolean {
  const [magic, extraField] = [
    [0, 4],
    [10, SIZE_OFFSET],
  ];
  return [magic, extraField].every((span) => start.subarray(...span).equals(HEADER.subarray(...span)));
}

function memberOf(block: Buffer, deflated: Buffer): Buffer[] {
  const header = Buffer.from(HEADER);
  header.writeUInt16LE(HEADER.length + deflated.length + FOOTER_BYTES - 1, SIZE_OFFSET);
  const footer = Buffer.alloc(FOOTER_BYTES);
  footer.writeUInt32LE(crc32(block), 0);
  footer.writeUInt32LE(block.length, 4);
  return [header, deflated, footer];
}
