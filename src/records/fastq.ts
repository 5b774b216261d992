import { CR, LF, type Scanner } from './scanner.js';

const AT = 0x40;
const PLUS = 0x2b;

/**
 * A record is an `@` line, sequence lines, a `+` line, and as many quality characters as it had bases.
 * Only that count tells a quality line from the next record, since both may start with `@`.
 */
export class FastqScanner implements Scanner {
  #part: 'title' | 'sequence' | 'quality' = 'title';
  #qualitiesDue = 0;
  #lineLength = 0;
  #lineFirst = -1;
  #lineLast = -1;

  next(bytes: Buffer, from: number, target: number): number {
    for (let index = from; index < bytes.length;) {
      const newline = bytes.indexOf(LF, index);
      const end = newline < 0 ? bytes.length : newline;
      if (end > index) {
        // A byte order mark may come before the first title.
        if (this.#lineFirst < 0 || this.#lineFirst > 0x7f) this.#lineFirst = firstAscii(bytes, index, end);
        this.#lineLast = bytes[end - 1]!;
        this.#lineLength += end - index;
      }
      if (newline < 0) break;
      index = newline + 1;
      if (this.#endLine() && index >= target) return index;
    }
    return -1;
  }

  /** Whether the line that has just ended was the last of a record. */
  #endLine(): boolean {
    const length = this.#lineLength - (this.#lineLast === CR ? 1 : 0);
    const first = this.#lineFirst;
    this.#lineLength = 0;
    this.#lineFirst = this.#lineLast = -1;
    if (this.#part === 'title') {
      if (first === AT) this.#part = 'sequence';
    } else if (this.#part === 'sequence') {
      if (first === PLUS) this.#part = 'quality';
      else this.#qualitiesDue += length;
    } else if ((this.#qualitiesDue -= length) <= 0) {
      this.#qualitiesDue = 0;
      this.#part = 'title';
      return true;
    }
    return false;
  }
}

function firstAscii(bytes: Buffer, from: number, to: number): number {
  let index = from;
  while (index < to - 1 && bytes[index]! > 0x7f) index++;
  return bytes[index]!;
}
