import { FixedSizeSource } from './fixed-size-source.js';

/** Bytes in memory. */
export class BufferSource extends FixedSizeSource {
  readonly #bytes: Buffer;

  constructor(bytes: Buffer) {
    super(bytes.length);
    this.#bytes = bytes;
  }

  read(into: Buffer, offset: number): Promise<Buffer> {
    return Promise.resolve(into.subarray(0, this.#bytes.subarray(offset).copy(into)));
  }
}
