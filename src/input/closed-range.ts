import type { Source } from '../model/source.js';
import { FixedSizeSource } from './fixed-size-source.js';

/**
 * An input up to the end of one work, for a format that frames its records. The separator that the work ends
 * in is read as the byte that closes the frame, so the work keeps its length and its offsets.
 */
export class ClosedRange extends FixedSizeSource {
  readonly #source: Source;
  readonly #closingByte: number;
  #end: number;
  #readTo = 0;

  /** The bytes before `end` must have arrived. */
  constructor(source: Source, end: number, closingByte: number) {
    super(end);
    this.#source = source;
    this.#end = end;
    this.#closingByte = closingByte;
  }

  async read(into: Buffer, offset: number): Promise<Buffer> {
    const wanted = into.subarray(0, Math.max(0, this.#end - offset));
    this.#readTo = Math.max(this.#readTo, offset + wanted.length);
    const bytes = await this.#source.read(wanted, offset);
    // The input's last work has the real end of the frame, or the damage that the command should see.
    const closes = offset + bytes.length === this.#end && this.#end < this.#source.size;
    if (closes && bytes.length > 0) bytes[bytes.length - 1] = this.#closingByte;
    return bytes;
  }

  override verify(): void {
    this.#source.verify();
  }

  /** Ends the work at a boundary at or past `offset` whose separator nobody has read, and gives its end. */
  async trim(offset: number, findBoundary: (offset: number) => Promise<number>): Promise<number> {
    const boundary = await findBoundary(Math.max(offset, this.#readTo + 1));
    if (boundary > this.#readTo) this.#end = Math.min(this.#end, boundary);
    return this.#end;
  }
}
