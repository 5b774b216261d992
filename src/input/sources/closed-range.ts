import type { Source } from '../../model/source.js';
import type { Frame } from '../../records/frame.js';
import { FixedSizeSource } from './fixed-size-source.js';

/**
 * An input up to the end of one work, for a format that frames its records. The separator that the work ends
 * in is read as the bytes that close the frame. Every byte before it keeps its offset.
 */
export class ClosedRange extends FixedSizeSource {
  /** Where the work ends in the input. A trim moves it back. */
  inputEnd: number;
  readonly #source: Source;
  readonly #frame: Frame;
  #readTo = 0;

  /** The bytes before `inputEnd` must have arrived. */
  constructor(source: Source, inputEnd: number, frame: Frame) {
    super(closedEnd(source, inputEnd, frame));
    this.inputEnd = inputEnd;
    this.#source = source;
    this.#frame = frame;
  }

  async read(into: Buffer, offset: number): Promise<Buffer> {
    const isClosedHere = this.inputEnd < this.#source.size;
    const recordsEnd = isClosedHere ? this.inputEnd - this.#frame.separatorBytes : this.inputEnd;
    const wanted = into.subarray(0, Math.max(0, recordsEnd - offset));
    this.#readTo = Math.max(this.#readTo, offset + into.length);
    const records = wanted.length > 0 ? await this.#source.read(wanted, offset) : wanted;
    if (!isClosedHere || records.length < wanted.length) return records;
    const closing = this.#frame.closing.subarray(Math.max(0, offset - recordsEnd));
    return into.subarray(0, records.length + closing.copy(into, records.length));
  }

  override verify(): void {
    this.#source.verify();
  }

  /**
   * Ends the work at a boundary at or past `offset` whose separator nobody has read. Gives the offset at
   * which its bytes now end, which is never past the one before.
   */
  async trim(offset: number, findBoundary: (offset: number) => Promise<number>): Promise<number> {
    const endAt = (inputEnd: number): number => closedEnd(this.#source, inputEnd, this.#frame);
    const boundary = await findBoundary(Math.min(this.inputEnd, Math.max(offset, this.#readTo + 1)));
    if (boundary > this.#readTo && endAt(boundary) < endAt(this.inputEnd)) this.inputEnd = boundary;
    return endAt(this.inputEnd);
  }
}

/** The input's last work has the real end of the frame, or the damage that the command should see. */
function closedEnd(source: Source, inputEnd: number, frame: Frame): number {
  return inputEnd < source.size ? inputEnd - frame.separatorBytes + frame.closing.length : inputEnd;
}
