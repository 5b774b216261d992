import { KiB } from '../model/limits.js';
import { LF } from './scanner.js';
import { scanBlocks } from './simd/scans.js';

/** A small input is spared the loading of the vector code. */
const VECTOR_BYTES_MIN = 64 * KiB;

export function countNewlines(bytes: Buffer): number {
  if (bytes.length < VECTOR_BYTES_MIN) return countByWords(bytes);
  let count = 0;
  const scannedTo = scanBlocks(bytes, 0, bytes.length, (scans, length) => (count += scans.newlines(length)));
  return count + countByWords(bytes.subarray(scannedTo));
}

/** Counts four bytes at a time, so short lines cost no more than long ones. */
function countByWords(bytes: Buffer): number {
  const head = Math.min(bytes.length, -bytes.byteOffset & 3);
  const wordCount = (bytes.length - head) >>> 2;
  let count =
    wordCount === 0 ? 0 : countInWords(new Int32Array(bytes.buffer, bytes.byteOffset + head, wordCount));
  for (let index = 0; index < head; index++) if (bytes[index] === LF) count++;
  for (let index = head + wordCount * 4; index < bytes.length; index++) if (bytes[index] === LF) count++;
  return count;
}

function countInWords(words: Int32Array): number {
  let count = 0;
  for (let index = 0; index < words.length;) {
    // Each byte of `lanes` counts for itself, and must not overflow.
    const stop = Math.min(words.length, index + 127);
    let lanes = 0;
    for (; index < stop; index++) {
      const word = words[index]! ^ 0x0a0a0a0a;
      lanes = (lanes + ((~(((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) >>> 7) & 0x01010101)) | 0;
    }
    count += (lanes & 0xff) + ((lanes >>> 8) & 0xff) + ((lanes >>> 16) & 0xff) + (lanes >>> 24);
  }
  return count;
}
