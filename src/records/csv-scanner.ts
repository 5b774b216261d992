import { CR, LF, UTF8_BOM, type Scanner } from './scanner.js';

const QUOTE = 0x22;
/** In a shorter span, a search for the first quote costs more than it saves. */
const MEMCHR_BYTES_MIN = 4096;

/**
 * Rows end at a newline outside quotes. A quote opens only at a field's start, so `5" nail` is plain text.
 * A doubled quote is read as one that closes and one that opens again.
 */
export class CsvScanner implements Scanner {
  /** 1 for each byte after which a quote opens. */
  readonly #opensAfter = new Uint8Array(256);
  #quoted = false;
  /** Whether a quote would open if it were the next byte shown. */
  #opensNext = true;
  /** How much of a byte order mark may still come. */
  #bomLeft: number;

  constructor(separators: string, atFileStart: boolean) {
    for (const byte of [...Buffer.from(separators, 'latin1'), LF, CR]) this.#opensAfter[byte] = 1;
    this.#bomLeft = atFileStart ? UTF8_BOM.length : 0;
  }

  next(bytes: Buffer, from: number, target: number): number {
    let index = this.#skipBom(bytes, from);
    while (index < bytes.length) {
      const newline = bytes.indexOf(LF, Math.max(index, target - 1));
      const end = newline < 0 ? bytes.length : newline + 1;
      this.#trackQuotes(bytes, index, end);
      if (newline >= 0 && !this.#quoted) return end;
      index = end;
    }
    return -1;
  }

  #skipBom(bytes: Buffer, from: number): number {
    let index = from;
    while (this.#bomLeft > 0 && index < bytes.length) {
      if (bytes[index] === UTF8_BOM[UTF8_BOM.length - this.#bomLeft]) {
        index++;
        this.#bomLeft--;
        this.#opensNext = this.#bomLeft === 0;
      } else this.#bomLeft = 0;
    }
    return index;
  }

  #trackQuotes(bytes: Buffer, from: number, to: number): void {
    const opensAfter = this.#opensAfter;
    let quoted = this.#quoted;
    // An index at which a quote opens whatever byte lies before it.
    let opensAt = this.#opensNext ? from : -1;
    // Many files have no quote at all, and memchr is the fastest way to learn that.
    const first = to - from > MEMCHR_BYTES_MIN ? bytes.subarray(0, to).indexOf(QUOTE, from) : from;
    for (let index = first < 0 ? to : first; index < to; index++) {
      if (bytes[index] !== QUOTE) continue;
      if (quoted) {
        quoted = false;
        opensAt = index + 1;
      } else quoted = index === opensAt || (index > from && opensAfter[bytes[index - 1]!] === 1);
    }
    this.#quoted = quoted;
    this.#opensNext = opensAt === to || opensAfter[bytes[to - 1]!] === 1;
  }
}
