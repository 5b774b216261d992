import { KiB, MiB } from '../../src/model/limits.js';

const LF = 0x0a;
const TAB = 0x09;
const CR = 0x0d;
/** The slots start few and are doubled, since those that fit the CPU's cache are searched twice as fast. */
const SLOTS_FIRST = 1 << 14;
const SLOTS_MAX = 1 << 20;
const ENTRY_BYTES_MAX = 32 * MiB;
/** An entry is a hash, a count, and then the line with its newline, padded with zeros to whole words. */
const HEAD_WORDS = 2;
const OUTPUT_BYTES = 256 * KiB;
/** Room for a count and a tab. */
const COUNT_BYTES_MAX = 11;
/** The table is emptied after this many bytes, so that no count can overflow. */
const ADDED_BYTES_MAX = 1024 * MiB;

/** Which lines may be added up with an earlier copy, however far back that is. */
export type Gathering = 'all' | 'plainAscii' | 'none';

export interface LineTableOptions {
  readonly gathers: Gathering;
  /** Whether each line is printed after its count and a tab. */
  readonly printsCounts: boolean;
  /** The bytes are overwritten after the call. */
  readonly write: (bytes: Buffer) => void;
}

/**
 * Counts equal lines in a hash table of bounded size. When the table is full, its lines are printed in the
 * order of their first copies, and it starts afresh. So a line may be printed more than once.
 */
export class LineTable {
  readonly #options: LineTableOptions;
  /** Each slot holds the position of an entry's line in `#words`, or 0. */
  #slots = new Int32Array(SLOTS_FIRST);
  readonly #words = new Int32Array(ENTRY_BYTES_MAX / 4);
  #usedWords = 0;
  #lineCount = 0;
  #addedBytes = 0;

  constructor(options: LineTableOptions) {
    this.#options = options;
  }

  /**
   * Adds the whole lines before `end`, which must fit an empty table. `input` must go on for three more
   * bytes, which may hold anything.
   */
  add(input: DataView, end: number): void {
    const wordsNeeded = HEAD_WORDS + (end >>> 2) + 1;
    for (let offset = 0; offset < end;) {
      if (this.#isCrowded && this.#slots.length < SLOTS_MAX) this.#doubleSlots();
      const isFull = this.#isCrowded || this.#usedWords + wordsNeeded > this.#words.length;
      if (isFull || this.#addedBytes > ADDED_BYTES_MAX) this.flush();
      offset = this.#addUntilFull(input, offset, end, this.#words.length - wordsNeeded);
    }
    this.#addedBytes += end;
  }

  /** Prints the table, and empties it. */
  flush(): void {
    const { printsCounts, write } = this.#options;
    const words = this.#words;
    const bytes = Buffer.from(words.buffer);
    const output = Buffer.allocUnsafe(OUTPUT_BYTES);
    let filled = 0;
    for (let entry = 0; entry < this.#usedWords;) {
      if (filled + COUNT_BYTES_MAX > OUTPUT_BYTES) {
        write(output.subarray(0, filled));
        filled = 0;
      }
      if (printsCounts) {
        filled = writeNumber(output, filled, words[entry + 1]!);
        output[filled++] = TAB;
      }
      let offset = (entry + HEAD_WORDS) * 4;
      for (let byte = 0; byte !== LF;) {
        if (filled === OUTPUT_BYTES) {
          write(output);
          filled = 0;
        }
        byte = bytes[offset++]!;
        output[filled++] = byte;
      }
      entry = (offset + 3) >>> 2;
    }
    write(output.subarray(0, filled));
    this.#slots.fill(0);
    this.#usedWords = 0;
    this.#lineCount = 0;
    this.#addedBytes = 0;
  }

  /** Half of the slots stay empty, so that a search is short. */
  get #isCrowded(): boolean {
    return 2 * this.#lineCount >= this.#slots.length;
  }

  #doubleSlots(): void {
    const slots = new Int32Array(2 * this.#slots.length);
    const lastSlot = slots.length - 1;
    for (const line of this.#slots) {
      if (line === 0) continue;
      let slot = this.#words[line - HEAD_WORDS]! >>> Math.clz32(lastSlot);
      while (slots[slot] !== 0) slot = (slot + 1) & lastSlot;
      slots[slot] = line;
    }
    this.#slots = slots;
  }

  /**
   * Returns the offset that it got to. Each line is copied to the table's end, four bytes at a time, while it
   * is hashed. It stays there only if it is new.
   */
  #addUntilFull(input: DataView, start: number, end: number, usedWordsMax: number): number {
    const words = this.#words;
    const slots = this.#slots;
    const lastSlot = slots.length - 1;
    // A slot is chosen by the hash's top bits, which are its best mixed.
    const shift = Math.clz32(lastSlot);
    let offset = start;
    let line = this.#usedWords + HEAD_WORDS;
    while (offset < end) {
      let lineEnd = line;
      let hash = 0;
      for (;;) {
        const word = input.getInt32(offset, true);
        const zeroed = word ^ 0x0a0a0a0a;
        // The lowest bit that is set here is the top bit of the first newline.
        const newlines = (zeroed - 0x01010101) & ~zeroed & 0x80808080;
        const mask = newlines ^ (newlines - 1);
        words[lineEnd++] = word & mask;
        hash = Math.imul((hash ^ (hash >>> 15)) + (word & mask), 0x9e3779b1);
        offset += 4 - (Math.clz32(mask) >>> 3);
        if (newlines !== 0) break;
      }
      const length = lineEnd - line;
      let slot = hash >>> shift;
      let found = slots[slot]!;
      while (found !== 0) {
        if (words[found - HEAD_WORDS] === hash) {
          let same = 0;
          while (same < length && words[found + same] === words[line + same]) same++;
          if (same === length) break;
        }
        slot = (slot + 1) & lastSlot;
        found = slots[slot]!;
      }
      if (found !== 0) {
        words[found - 1]!++;
        continue;
      }
      words[line - HEAD_WORDS] = hash;
      words[line - 1] = 1;
      if (this.#mayGather(line, lineEnd)) slots[slot] = line;
      this.#usedWords = lineEnd;
      this.#lineCount++;
      line = lineEnd + HEAD_WORDS;
      if (this.#isCrowded || lineEnd > usedWordsMax) break;
    }
    return offset;
  }

  #mayGather(line: number, lineEnd: number): boolean {
    const { gathers } = this.#options;
    if (gathers !== 'plainAscii') return gathers === 'all';
    for (let index = line; index < lineEnd; index++) {
      const word = this.#words[index]!;
      for (let shift = 0; shift < 32; shift += 8) {
        const byte = (word >>> shift) & 0xff;
        if (byte === LF) return true;
        if (byte > 0x7e || (byte < 0x20 && byte !== TAB && byte !== CR)) return false;
      }
    }
    return true;
  }
}

/** Returns the offset after the digits. */
function writeNumber(into: Buffer, offset: number, number: number): number {
  if (number >= 10) return offset + into.write(String(number), offset, 'latin1');
  into[offset] = 0x30 + number;
  return offset + 1;
}
