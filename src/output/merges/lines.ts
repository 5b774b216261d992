import { MiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import { nextTurn } from '../../model/time.js';
import { LF } from '../../records/scanner.js';
import type { Spool, SpoolView } from '../spool.js';
import { copyRange } from './ranges.js';

/** It is more than a spool's chunk holds. */
export const LINE_BYTES_MAX = MiB;
/** Enough of a line's start for the number that a work has put in front of it. */
export const NUMBER_BYTES_MAX = 32;
const BUFFER_BYTES = 64 * 1024;
const SPACE = 0x20;
const ZERO = 0x30;

/**
 * An output's bytes from `from` on, in runs of whole lines. Only the last run may lack its newline. A line of
 * over `LINE_BYTES_MAX` is not read into memory, and its range in the output comes in its place.
 * A run may be overwritten once the next is asked for. Other work gets a turn between them.
 */
export async function* wholeLinesOf(output: SpoolView, from: number): AsyncGenerator<Buffer | Range> {
  /** The range of the line that the last chunk has left unended. */
  let start = from;
  let end = from;
  const unendedLine = (): Buffer | Range =>
    end - start > LINE_BYTES_MAX ? { start, end } : output.read(start, end - start);
  for (const chunk of output.chunks(from)) {
    const chunkStart = end;
    const firstEnd = chunk.indexOf(LF) + 1;
    const lastEnd = chunk.lastIndexOf(LF) + 1;
    if (firstEnd > 0) {
      end = chunkStart + firstEnd;
      yield unendedLine();
      start = chunkStart + lastEnd;
    }
    if (lastEnd > firstEnd) yield chunk.subarray(firstEnd, lastEnd);
    end = chunkStart + chunk.length;
    await nextTurn();
  }
  if (end > start) yield unendedLine();
}

/** The offset after the line that holds `offset`. */
export function endOfLine(lines: Buffer, offset: number): number {
  let end = offset;
  while (end < lines.length && lines[end] !== LF) end++;
  return Math.min(end + 1, lines.length);
}

/** The offset after the digits that start at `start`. */
export function endOfDigits(bytes: Buffer, start: number): number {
  let end = start;
  while (end < bytes.length && bytes[end]! >= ZERO && bytes[end]! <= ZERO + 9) end++;
  return end;
}

export function numberAt(bytes: Buffer, start: number, end: number): number {
  let number = 0;
  for (let offset = start; offset < end; offset++) number = 10 * number + bytes[offset]! - ZERO;
  return number;
}

/**
 * Writes short pieces to a spool. It loops over bytes, since a call into Node costs more than a short line.
 */
export class LineWriter {
  readonly #spool: Spool;
  readonly #buffer = Buffer.allocUnsafe(BUFFER_BYTES);
  #filled = 0;

  constructor(spool: Spool) {
    this.#spool = spool;
  }

  byte(byte: number): void {
    if (this.#filled === BUFFER_BYTES) this.flush();
    this.#buffer[this.#filled++] = byte;
  }

  bytes(from: Buffer, start: number, end: number): void {
    if (this.#filled + end - start > BUFFER_BYTES) {
      this.flush();
      return this.#spool.append(from.subarray(start, end));
    }
    const buffer = this.#buffer;
    let filled = this.#filled;
    for (let offset = start; offset < end; offset++) buffer[filled++] = from[offset]!;
    this.#filled = filled;
  }

  range(from: SpoolView, range: Range): void {
    this.flush();
    copyRange(from, range, this.#spool);
  }

  /** Pads the number on its left to `width`. */
  number(number: number, width: number): void {
    let digits = 1;
    for (let limit = 10; limit <= number; limit *= 10) digits++;
    const length = Math.max(width, digits);
    if (this.#filled + length > BUFFER_BYTES) this.flush();
    let rest = number;
    for (let place = 1; place <= length; place++) {
      const tens = Math.floor(rest / 10);
      this.#buffer[this.#filled + length - place] = place <= digits ? ZERO + rest - 10 * tens : SPACE;
      rest = tens;
    }
    this.#filled += length;
  }

  flush(): void {
    this.#spool.append(this.#buffer.subarray(0, this.#filled));
    this.#filled = 0;
  }
}
