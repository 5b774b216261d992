import { MiB } from '../../model/limits.js';
import type { Source } from '../../model/source.js';
import { nextTurn } from '../../model/time.js';

/** Reads any source once, in order, and checks and drops it on the way. */
export class SourceReader {
  readonly #source: Source;
  readonly #buffer: Buffer;
  #isClosed = false;

  constructor(source: Source, buffer: Buffer = Buffer.allocUnsafeSlow(MiB)) {
    this.#source = source;
    this.#buffer = buffer;
  }

  /** The bytes from `start` on. Each chunk may be overwritten by the next. */
  async *chunks(start: number = 0): AsyncGenerator<Buffer> {
    const source = this.#source;
    source.drop({ start: 0, end: start });
    for (let offset = start; !this.#isClosed; await nextTurn()) {
      await source.reach(offset + 1);
      if (offset >= source.available) return await source.verifyWhole?.();
      const lent = await source.take?.({ start: offset, end: source.available });
      const chunk = lent?.bytes ?? (await source.read(this.#buffer, offset));
      source.verify({ start: offset, end: offset + chunk.length });
      source.drop({ start: offset, end: offset + chunk.length });
      offset += chunk.length;
      yield chunk;
      lent?.giveBack();
    }
    throw new Error('the input is closed');
  }

  /** Closes the source. A second call does nothing. */
  close(): void {
    if (!this.#isClosed) this.#source.close();
    this.#isClosed = true;
  }
}
