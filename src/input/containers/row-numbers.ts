import type { LineIndex, Source } from '../../model/source.js';
import { FixedSizeSource } from '../sources/fixed-size-source.js';

const HEADER = 'PAR1\n';
/** Room for any row's number. */
const WIDTH_MIN = 16;

/**
 * What the engine cuts in place of a Parquet file: a header, and then a line for each row, which has only the
 * row's number. It is padded to a row's mean size, so that sizes mean what they do for other inputs.
 */
export class RowNumbers extends FixedSizeSource {
  /** A row's line has the row's own number, from 1. */
  override readonly lines: LineIndex = { at: async (offset) => this.rowAt(offset) + 1, close: () => {} };
  readonly contentName: string | undefined;
  readonly #file: Source;
  readonly #width: number;

  constructor(file: Source, rows: number, unpackedBytes: number) {
    const width = Math.max(WIDTH_MIN, Math.round(unpackedBytes / rows));
    super(HEADER.length + rows * width, file.identity);
    this.contentName = file.contentName;
    this.#file = file;
    this.#width = width;
  }

  override get growth(): number {
    return this.#file.growth;
  }

  /** From 0. The header counts as part of the first. */
  rowAt(offset: number): number {
    return Math.max(0, Math.floor((offset - HEADER.length) / this.#width));
  }

  offsetOf(row: number): number {
    return HEADER.length + row * this.#width;
  }

  /** The rows of the whole lines in some bytes that were read from here. */
  rowsIn(bytes: Buffer): number[] {
    return Array.from(bytes.toString('latin1').matchAll(/^(\d+) *\n/gm), ([, row]) => Number(row));
  }

  async read(into: Buffer, offset: number): Promise<Buffer> {
    const filled = into.subarray(0, Math.max(0, this.size - offset)).fill(' ');
    const put = (text: string, at: number): void => {
      if (at < offset + filled.length)
        filled.write(text.slice(Math.max(0, offset - at)), Math.max(0, at - offset));
    };
    put(HEADER, 0);
    for (let row = this.rowAt(offset); this.offsetOf(row) < offset + filled.length; row++) {
      put(String(row), this.offsetOf(row));
      put('\n', this.offsetOf(row + 1) - 1);
    }
    return filled;
  }

  override verify(): void {
    this.#file.verify();
  }

  async verifyWhole(isAbandoned?: () => boolean): Promise<void> {
    await this.#file.verifyWhole?.(isAbandoned);
  }

  override close(): void {
    this.#file.close();
  }
}
