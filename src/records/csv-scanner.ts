import type { Dialect } from '../model/format.js';
import { MAY_OPEN, QUOTE, isBare, transitionsOf } from './quoting.js';
import { LF, UTF8_BOM, type Scanner } from './scanner.js';
import { LONG_SPAN_BYTES, scanBlocks } from './simd/scans.js';

/** How many of a span's last quotes are looked at for one that settles the state. */
const QUOTES_TRIED = 16;

/** Rows end at a newline that is neither in quotes nor escaped. */
export class CsvScanner implements Scanner {
  /** The quoting state before the next byte to be shown. */
  state = MAY_OPEN;
  readonly #dialect: Dialect;
  readonly #transitions: Uint8Array;
  /** How much of a byte order mark may still come. */
  #bomLeft: number;

  constructor(dialect: Dialect, atFileStart: boolean) {
    this.#dialect = dialect;
    this.#transitions = transitionsOf(dialect);
    this.#bomLeft = atFileStart ? UTF8_BOM.length : 0;
  }

  next(bytes: Buffer, from: number, target: number): number {
    let index = this.#skipBom(bytes, from);
    while (index < bytes.length) {
      const newline = bytes.indexOf(LF, Math.max(index, target - 1));
      this.#read(bytes, index, newline < 0 ? bytes.length : newline);
      if (newline < 0) break;
      const endsRow = isBare(this.state);
      index = newline + 1;
      this.#readEachByte(bytes, newline, index);
      if (endsRow) return index;
    }
    return -1;
  }

  #skipBom(bytes: Buffer, from: number): number {
    let index = from;
    while (this.#bomLeft > 0 && index < bytes.length) {
      if (bytes[index] === UTF8_BOM[UTF8_BOM.length - this.#bomLeft]) {
        index++;
        this.#bomLeft--;
        this.state = this.#bomLeft === 0 ? MAY_OPEN : 0;
      } else this.#bomLeft = 0;
    }
    return index;
  }

  #read(bytes: Buffer, from: number, to: number): void {
    const start = this.#skipToKnownState(bytes, from, to);
    this.#readEachByte(bytes, to - start < LONG_SPAN_BYTES ? start : this.#readBlocks(bytes, start, to), to);
  }

  /** Gives an index before which the span need not be read, and sets the state that holds there. */
  #skipToKnownState(bytes: Buffer, from: number, to: number): number {
    const { escape, isUnquoted } = this.#dialect;
    let quote = isUnquoted ? -1 : lastQuoteIn(bytes, from, to);
    if (quote < 0 && escape === undefined) return Math.max(from, to - 1);
    for (let tried = 0; tried < QUOTES_TRIED && quote > from; tried++) {
      const before = bytes[quote - 1]!;
      const followsText = before !== QUOTE && this.#transitions[before] === 0;
      // A single quote after text either closes a field or is text itself. What follows is outside quotes.
      if (followsText && quote + 1 < bytes.length && bytes[quote + 1] !== QUOTE) {
        this.state = 0;
        return quote + 1;
      }
      quote = lastQuoteIn(bytes, from, quote);
    }
    return from;
  }

  #readBlocks(bytes: Buffer, from: number, to: number): number {
    const { separators, escape, isUnquoted } = this.#dialect;
    if (isUnquoted) return from;
    const packedSeparators = Buffer.from(separators, 'latin1').readUIntLE(0, separators.length);
    return scanBlocks(bytes, from, to, (scans, length) => {
      this.state = scans.csv(length, this.state, packedSeparators, escape?.charCodeAt(0) ?? -1);
    });
  }

  #readEachByte(bytes: Buffer, from: number, to: number): void {
    const transitions = this.#transitions;
    let { state } = this;
    for (let index = from; index < to; index++) state = transitions[(state << 8) | bytes[index]!]!;
    this.state = state;
  }
}

/** Gives -1 where the span has none. */
function lastQuoteIn(bytes: Buffer, from: number, to: number): number {
  if (to - from >= LONG_SPAN_BYTES) {
    const index = bytes.subarray(from, to).lastIndexOf(QUOTE);
    return index < 0 ? -1 : from + index;
  }
  for (let index = to - 1; index >= from; index--) if (bytes[index] === QUOTE) return index;
  return -1;
}
