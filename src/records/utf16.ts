const JUDGED_BYTES = 8;

/**
 * Whether text is UTF-16, which cannot be cut at a newline byte.
 * It is known by its byte order mark, or by the zero beside each of its first characters.
 */
export function isUtf16(sample: Buffer): boolean {
  const mark = sample.toString('hex', 0, 2);
  if (mark === 'fffe' || mark === 'feff') return true;
  if (sample.length < JUDGED_BYTES) return false;
  const start = sample.subarray(0, JUDGED_BYTES);
  const hasZerosOnlyAt = (parity: number): boolean =>
    start.every((byte, index) => (byte === 0) === (index % 2 === parity));
  return hasZerosOnlyAt(0) || hasZerosOnlyAt(1);
}
