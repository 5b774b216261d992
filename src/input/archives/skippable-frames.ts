import { damaged } from './damaged.js';

/** The magic number, and the length of the rest. */
const HEADER_BYTES = 8;
const MAGIC_BYTES = 4;

/** zstd and lz4 share these frames, whose magic number may have any last four bits. */
export function isSkippable(magic: number): boolean {
  return magic >>> 4 === 0x184d2a5;
}

/** The bytes that follow the skippable frames at the start of an archive. */
export async function* afterSkippableFrames(packed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let bytesToSkip = 0;
  /** The start of a header, where a chunk has ended inside it. */
  let kept: Buffer = Buffer.alloc(0);
  let isPastThem = false;
  for await (const chunk of packed) {
    if (isPastThem) {
      yield chunk;
      continue;
    }
    const bytes = Buffer.concat([kept, chunk]);
    let offset = bytesToSkip;
    while (offset + HEADER_BYTES <= bytes.length && isSkippable(bytes.readUInt32LE(offset)))
      offset += HEADER_BYTES + bytes.readUInt32LE(offset + MAGIC_BYTES);
    bytesToSkip = Math.max(0, offset - bytes.length);
    kept = bytes.subarray(offset);
    isPastThem = kept.length >= HEADER_BYTES;
    if (isPastThem) yield kept;
  }
  if (!isPastThem && (bytesToSkip > 0 || kept.length > 0)) throw damaged('zstd or lz4', 'it was cut short');
}
