import type { LineIndex, Source } from '../../model/source.js';
import { nextTurn } from '../../model/time.js';
import { countNewlines } from '../../records/newlines.js';
import { SLICE_BYTES, scanSlice } from './slices.js';

/**
 * The line numbers of a source that drops nothing.
 * The source is read only when one is asked for, and only once.
 */
export class LazyLineIndex implements LineIndex {
  readonly #source: Source;
  /** The newlines before each slice that has been reached. */
  readonly #newlinesBeforeSlice = [0];
  /** The count of the next slice, which all who wait share. */
  #counting: Promise<void> | undefined;
  #closed = false;

  constructor(source: Source) {
    this.#source = source;
  }

  async at(offset: number): Promise<number> {
    const slice = Math.floor(offset / SLICE_BYTES);
    let before = this.#newlinesBeforeSlice[slice];
    while (before === undefined) {
      this.#counting ??= this.#countNextSlice().finally(() => (this.#counting = undefined));
      await this.#counting;
      before = this.#newlinesBeforeSlice[slice];
    }
    const within = await this.#count(slice * SLICE_BYTES, offset % SLICE_BYTES);
    return before + within + 1;
  }

  close(): void {
    this.#closed = true;
  }

  async #countNextSlice(): Promise<void> {
    const start = (this.#newlinesBeforeSlice.length - 1) * SLICE_BYTES;
    const newlines = await this.#count(start, SLICE_BYTES);
    this.#newlinesBeforeSlice.push(this.#newlinesBeforeSlice.at(-1)! + newlines);
    await nextTurn();
  }

  async #count(offset: number, length: number): Promise<number> {
    if (this.#closed) throw new Error('the input is closed');
    return scanSlice(this.#source, offset, length, countNewlines);
  }
}
