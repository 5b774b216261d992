import { BACKSLASH, ESCAPED, QUOTE, QUOTED } from './quoting.js';
import type { Scanner } from './scanner.js';
import { scanBlocks } from './simd/scans.js';

const COMMA = 0x2c;
/** With this bit set, `[` is `{` and `]` is `}`. */
const BRACE_BIT = 0x20;
const OPENING_BRACE = 0x7b;
const CLOSING_BRACE = 0x7d;

/**
 * In one top-level array, records end after the opening bracket and after each comma between elements.
 * The last record runs on from its element to the input's end. No boundary is ever at that end, so that an
 * array which is cut short after a comma still has a last work, which fails as the serial run does.
 */
export class JsonScanner implements Scanner {
  /** The array has ended. */
  isClosed = false;
  /** How many arrays and objects are open. */
  #depth: number;
  #state = 0;
  /** The last byte shown ends a record. */
  #isAtBoundary = false;

  constructor(atFileStart: boolean) {
    this.#depth = atFileStart ? 0 : 1;
  }

  next(bytes: Buffer, from: number, target: number): number {
    if (from >= bytes.length) return -1;
    const wasAtBoundary = this.#isAtBoundary;
    this.#isAtBoundary = false;
    if (wasAtBoundary && from >= target) return from;
    const start = this.#readBlocks(bytes, from, Math.min(bytes.length, target) - 1);
    const end = this.isClosed ? -1 : this.#readToBoundary(bytes, start, target);
    this.#isAtBoundary = end === bytes.length;
    return this.#isAtBoundary ? -1 : end;
  }

  #readBlocks(bytes: Buffer, from: number, to: number): number {
    if (this.#depth === 0) return from;
    return scanBlocks(bytes, from, to, (scans, length) => {
      if (this.isClosed) return;
      scans.depth.value = this.#depth;
      this.#state = scans.json(length, this.#state);
      this.#depth = scans.depth.value;
      this.isClosed = this.#depth === 0;
    });
  }

  /** Gives the first boundary that is at or past `target`, or that is the end of `bytes`. */
  #readToBoundary(bytes: Buffer, from: number, target: number): number {
    const lastSkipped = Math.min(target, bytes.length) - 1;
    let state = this.#state;
    let depth = this.#depth;
    let boundary = -1;
    for (let index = from; index < bytes.length && boundary < 0; index++) {
      const byte = bytes[index]!;
      if (state & ESCAPED) state &= QUOTED;
      else if (byte === QUOTE) state ^= QUOTED;
      else if (byte === BACKSLASH) state |= ESCAPED;
      else if (state === QUOTED) continue;
      else if (byte === COMMA || (byte | BRACE_BIT) === OPENING_BRACE) {
        if (byte !== COMMA) depth++;
        if (depth === 1 && index >= lastSkipped) boundary = index + 1;
      } else if ((byte | BRACE_BIT) === CLOSING_BRACE && --depth <= 0) {
        this.isClosed = true;
        break;
      }
    }
    this.#state = state;
    this.#depth = depth;
    return boundary;
  }
}
