const JUDGED_BYTES = 8;
/**
 * Records that end in NUL may start with that pattern too, but go on to have zeros on both sides. In UTF-16,
 * only a few characters, such as U+4E00, have one on the other side.
 */
const STRAY_ZEROS = { amongBytes: 256, max: 24 };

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
  const zeroParity = [0, 1].find(hasZerosOnlyAt);
  if (zeroParity === undefined) return false;
  const strayZeros = sample
    .subarray(0, STRAY_ZEROS.amongBytes)
    .filter((byte, index) => byte === 0 && index % 2 !== zeroParity);
  return strayZeros.length <= STRAY_ZEROS.max;
}
