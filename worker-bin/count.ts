import type { WorkCount } from '../src/output/merges/count.js';
import { countNewlines } from '../src/records/newlines.js';
import { serve } from './host/serve.js';

/** 1 for a byte that is part of a word: any but ASCII white space. */
const IN_WORD = Uint8Array.from({ length: 256 }, (_, byte) =>
  ' \t\n\v\f\r'.includes(String.fromCharCode(byte)) ? 0 : 1,
);

/** `before` is whether the byte before `bytes` was part of a word. */
function countWordStarts(bytes: Buffer, before: number): number {
  const head = Math.min(bytes.length, -bytes.byteOffset & 3);
  const quads = (bytes.length - head) >>> 2;
  const tail = head + quads * 4;
  const inWordBefore = (index: number): number => (index === 0 ? before : IN_WORD[bytes[index - 1]!]!);
  let count =
    quads === 0
      ? 0
      : countInQuads(new Int32Array(bytes.buffer, bytes.byteOffset + head, quads), inWordBefore(head));
  for (let index = 0; index < head; index++) count += IN_WORD[bytes[index]!]! & ~inWordBefore(index);
  for (let index = tail; index < bytes.length; index++)
    count += IN_WORD[bytes[index]!]! & ~inWordBefore(index);
  return count;
}

/** Four little-endian bytes at a time. Each byte's top bit holds the answer for that byte. */
function countInQuads(quads: Int32Array, before: number): number {
  let count = 0;
  let carry = before;
  for (let index = 0; index < quads.length;) {
    const stop = Math.min(quads.length, index + 127);
    let lanes = 0;
    for (; index < stop; index++) {
      const quad = quads[index]!;
      const low = quad & 0x7f7f7f7f;
      const notSpace = ((low ^ 0x20202020) + 0x7f7f7f7f) | 0;
      // Tab to carriage return: at least 9, and not at least 14.
      const control = (low + 0x77777777) & ~(low + 0x72727272);
      const inWord = (((notSpace & ~control) | quad) >>> 7) & 0x01010101;
      lanes = (lanes + (inWord & ~((inWord << 8) | carry))) | 0;
      carry = inWord >>> 24;
    }
    count += (lanes & 0xff) + ((lanes >>> 8) & 0xff) + ((lanes >>> 16) & 0xff) + (lanes >>> 24);
  }
  return count;
}

void serve(({ chunks, write }) => {
  const count: WorkCount = { lines: 0, words: 0, startsInWord: false, endsInWord: false };
  let first = true;
  for (const chunk of chunks) {
    if (first) count.startsInWord = IN_WORD[chunk[0]!] === 1;
    first = false;
    count.lines += countNewlines(chunk);
    count.words += countWordStarts(chunk, Number(count.endsInWord));
    count.endsInWord = IN_WORD[chunk.at(-1)!] === 1;
  }
  write(JSON.stringify(count));
});
