/** Finds record boundaries in bytes that it is shown in order, each byte once, from a boundary on. */
export interface Scanner {
  /**
   * Reads on from `from`, and stops at the first boundary whose index is `target` or more.
   * Gives -1 where `bytes` run out first; the next call then brings the bytes that follow.
   */
  next(bytes: Buffer, from: number, target: number): number;
}

export const LF = 0x0a;
export const CR = 0x0d;
export const UTF8_BOM = Buffer.from([0xef, 0xbb, 0xbf]);

export function withoutBom(bytes: Buffer): Buffer {
  return bytes.subarray(0, UTF8_BOM.length).equals(UTF8_BOM) ? bytes.subarray(UTF8_BOM.length) : bytes;
}

/** The boundaries in `bytes`. The first is 0 where only its first byte shows that a record has ended. */
export function* boundariesIn(scanner: Scanner, bytes: Buffer): Generator<number> {
  for (let end = scanner.next(bytes, 0, 0); end >= 0; end = scanner.next(bytes, end, end + 1)) yield end;
}

/** Every `count`th boundary of another scanner. */
export function everyNth(scanner: Scanner, count: number): Scanner {
  let seen = 0;
  return {
    next(bytes, from, target) {
      let end = scanner.next(bytes, from, from);
      for (; end >= 0; end = scanner.next(bytes, end, end + 1)) {
        seen = (seen + 1) % count;
        if (seen === 0 && end >= target) break;
      }
      return end;
    },
  };
}
