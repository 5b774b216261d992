import { LF, type Scanner } from './scanner.js';

const MARK = 0x3e;

/** A record ends where a line starts with `>`. */
export class FastaScanner implements Scanner {
  #afterNewline = false;

  next(bytes: Buffer, from: number, target: number): number {
    const afterNewline = this.#afterNewline;
    this.#afterNewline = false;
    for (
      let index = bytes.indexOf(MARK, Math.max(from, target));
      index >= 0;
      index = bytes.indexOf(MARK, index + 1)
    ) {
      if (index > from ? bytes[index - 1] === LF : afterNewline) return index;
    }
    this.#afterNewline = bytes.length > from ? bytes[bytes.length - 1] === LF : afterNewline;
    return -1;
  }
}
