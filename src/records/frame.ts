import type { FrameLayout } from './descriptor.js';
import { leadingSpace } from './white-space.js';

/** Makes whole documents of some of a framed input's records, laid out as the input is. */
export class Frame {
  readonly separatorBytes: number;
  /** What goes before a work's first record. Unset where the header has records, or the format is binary. */
  readonly indent: Buffer | undefined;
  /** What stands between a record and its separator. */
  readonly gap: Buffer;
  /** What takes the place of a work's last separator. */
  readonly closing: Buffer;
  readonly #ending: Buffer;
  readonly #headerBytes: number;

  constructor(
    { separatorBytes, indent, gap, ending }: FrameLayout,
    headerBytes: number,
    isHeaderBare: boolean,
  ) {
    this.separatorBytes = separatorBytes;
    this.indent = isHeaderBare ? indent : undefined;
    this.gap = gap;
    // The work's last record has brought its gap already.
    this.closing = ending.subarray(0, gap.length).equals(gap) ? ending.subarray(gap.length) : ending;
    this.#ending = ending;
    this.#headerBytes = headerBytes;
  }

  /** The input's last records, as `close` takes any others. Unset where they do not end as expected. */
  reopen(last: Buffer): Buffer | undefined {
    const recordsEnd = last.length - this.#ending.length;
    if (!last.subarray(recordsEnd).equals(this.#ending)) return undefined;
    return Buffer.concat([last.subarray(0, recordsEnd), this.gap, Buffer.alloc(this.separatorBytes)]);
  }

  /** A whole document of the header and any records that follow it, each with its separator. */
  close(start: Buffer): Buffer {
    const recordsEnd = start.length - this.separatorBytes;
    if (!this.indent) return Buffer.concat([start.subarray(0, recordsEnd), this.closing]);
    const header = start.subarray(0, this.#headerBytes);
    const records = start.subarray(this.#headerBytes);
    if (records.length === 0) return Buffer.concat([header, this.#ending]);
    const unindented = start.subarray(header.length + leadingSpace(records).length, recordsEnd);
    return Buffer.concat([header, this.indent, unindented, this.closing]);
  }
}
