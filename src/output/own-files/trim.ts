import { LF } from '../../records/scanner.js';

/** Takes one work's copy of a file in chunks, and tells its header and its trailer from what lies between. */
export class Trim {
  /** Complete once `body` has ended. */
  header: Buffer = Buffer.alloc(0);
  /** As many of the last bytes as a trailer has. */
  ending: Buffer = Buffer.alloc(0);
  #linesLeft: number;
  readonly #trailerBytes: number;

  constructor(headerLines: number, trailerBytes: number) {
    this.#linesLeft = headerLines;
    this.#trailerBytes = trailerBytes;
  }

  /** Each chunk may be overwritten by the next. */
  async *body(
    chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
    keepsHeader: boolean,
  ): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      const headerEnd = this.#takeHeader(chunk);
      if (keepsHeader) yield chunk.subarray(0, headerEnd);
      yield this.#withoutEnding(chunk.subarray(headerEnd));
    }
  }

  #takeHeader(chunk: Buffer): number {
    let end = 0;
    while (this.#linesLeft > 0 && end < chunk.length) {
      const lineEnd = chunk.indexOf(LF, end);
      if (lineEnd >= 0) this.#linesLeft--;
      end = lineEnd < 0 ? chunk.length : lineEnd + 1;
    }
    if (end > 0) this.header = Buffer.concat([this.header, chunk.subarray(0, end)]);
    return end;
  }

  #withoutEnding(chunk: Buffer): Buffer {
    if (this.#trailerBytes === 0) return chunk;
    const bytes = Buffer.concat([this.ending, chunk]);
    const end = Math.max(0, bytes.length - this.#trailerBytes);
    this.ending = bytes.subarray(end);
    return bytes.subarray(0, end);
  }
}
