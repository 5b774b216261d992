import { gunzip } from 'node:zlib';
import { damaged } from './damaged.js';

/** zlib takes a second buffer once it has filled the first, and refuses one smaller than this. */
const SPARE_OUTPUT_BYTES = 64;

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
