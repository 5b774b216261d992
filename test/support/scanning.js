import fc from 'fast-check';
import { scannerFor } from '../../dist/lib/src/records/formats.js';

export const textOf = (pieces, maxLength = 30) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((all) => all.join(''));
export const chunkSizes = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 });

export function endsOf(records) {
  let end = 0;
  return records.map((record) => (end += record.length));
}

/** The first boundary past the offset `before` that a new scanner finds, shown chunks of these sizes. */
export function boundaryPast(format, input, before, sizes) {
  const scanner = scannerFor(format, true);
  for (let offset = 0, step = 0; offset < input.length; step++) {
    const chunk = input.subarray(offset, offset + sizes[step % sizes.length]);
    const index = scanner.next(chunk, 0, Math.max(0, before + 1 - offset));
    if (index >= 0) return offset + index;
    offset += chunk.length;
  }
  return input.length;
}

/**
 * Whether, for every target and however the bytes arrive, the scanner finds the first of `ends` at or past
 * it. With a `stride`, only targets that far apart are tried.
 */
export function agrees(format, text, ends, sizes, stride = 1) {
  const input = Buffer.from(text, 'latin1');
  for (let before = 0; before < input.length; before += stride) {
    const expected = ends.find((end) => end > before) ?? input.length;
    if (boundaryPast(format, input, before, sizes) !== expected) return false;
  }
  return true;
}
