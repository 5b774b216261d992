import { damaged } from './damaged.js';

/**
 * The 48 bits that end a stream. They may start at any bit, and are followed by a CRC and padding to a byte.
 */
const END_MARK = 0x177245385090n;
const MARK_BITS = 48;
const CRC_BYTES = 4;
const STREAM_START = /^BZh[1-9]$/;
const STREAM_START_BYTES = 4;
/** The bytes that hold a mark, wherever in the first of them it starts. */
const WINDOW_BYTES = 7;
const LOOK_AHEAD_BYTES = WINDOW_BYTES + CRC_BYTES + STREAM_START_BYTES;

/** For each bit at which a mark can start, the five whole bytes that follow its first byte. */
const PATTERNS = Array.from({ length: 8 }, (_, startBit) => {
  const window = Buffer.alloc(8);
  window.writeBigUInt64BE(END_MARK << BigInt(64 - MARK_BITS - startBit));
  return { startBit, inner: window.subarray(1, 6) };
});

/**
 * Passes bzip2 data on, and throws if a stream's end is followed by anything but another stream, or zeros.
 * bzip2 and lbzip2 take a damaged start of a stream for trailing garbage: they drop all the rest, and exit 0.
 */
export async function* withStreamEndsChecked(compressed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let unchecked: Buffer = Buffer.alloc(0);
  let isInPadding = false;
  function check(chunk: Buffer): void {
    const bytes = Buffer.concat([unchecked, chunk]);
    const paddingStart = isInPadding ? 0 : lastStreamEndIn(bytes);
    unchecked = paddingStart === undefined ? bytes.subarray(1 - LOOK_AHEAD_BYTES) : Buffer.alloc(0);
    if (paddingStart === undefined) return;
    isInPadding = true;
    if (bytes.subarray(paddingStart).some((byte) => byte !== 0))
      throw damaged('bzip2', 'one of its streams is followed by data that is not bzip2');
  }
  for await (const chunk of compressed) {
    check(chunk);
    yield chunk;
  }
  check(Buffer.alloc(LOOK_AHEAD_BYTES));
}

/**
 * Where the first stream ends that no other follows. A mark too near the end of `bytes` is left for later.
 */
function lastStreamEndIn(bytes: Buffer): number | undefined {
  let first: number | undefined;
  for (const { startBit, inner } of PATTERNS) {
    for (let at = bytes.indexOf(inner, 1); at >= 0; at = bytes.indexOf(inner, at + 1)) {
      const markOffset = at - 1;
      if (markOffset + LOOK_AHEAD_BYTES > bytes.length) break;
      const bits = bytes.readBigUInt64BE(markOffset) >> BigInt(64 - MARK_BITS - startBit);
      if (BigInt.asUintN(MARK_BITS, bits) !== END_MARK) continue;
      const end = markOffset + Math.ceil((startBit + MARK_BITS) / 8) + CRC_BYTES;
      const isFollowed = STREAM_START.test(bytes.toString('latin1', end, end + STREAM_START_BYTES));
      if (!isFollowed) first = Math.min(first ?? end, end);
    }
  }
  return first;
}
