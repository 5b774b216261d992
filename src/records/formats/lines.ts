import type { FormatDescriptor } from '../descriptor.js';
import { everyNth, type Scanner } from '../scanner.js';

export interface DelimitedFormat {
  readonly kind: 'delimited';
  readonly delimiter: string;
  /** How many delimiters a record holds. It ends at the last. */
  readonly perRecord: number;
}

export const PLAIN_LINES: DelimitedFormat = { kind: 'delimited', delimiter: '\n', perRecord: 1 };

/** Records that end in a delimiter, which is a newline unless the user names another. */
export const lines: FormatDescriptor<'lines', DelimitedFormat> = {
  name: 'lines',
  kind: 'delimited',
  extensions: [],
  settle: ({ delimiter = '\n', linesPerRecord = 1 }) => ({
    kind: 'delimited',
    delimiter: Buffer.from(delimiter).toString('latin1'),
    perRecord: linesPerRecord,
  }),
  content: 'text',
  createScanner({ delimiter, perRecord }) {
    const scanner =
      delimiter.length === 1 ? byteScanner(delimiter.charCodeAt(0)) : new DelimitedScanner(delimiter);
    return perRecord === 1 ? scanner : everyNth(scanner, perRecord);
  },
  isSelfSynchronizing: ({ delimiter, perRecord }) => delimiter.length === 1 && perRecord === 1,
  terminator: ({ delimiter }) => delimiter,
};

/** Records that end in one given byte, such as lines. */
function byteScanner(byte: number): Scanner {
  return {
    next(bytes, from, target) {
      const index = bytes.indexOf(byte, Math.max(from, target - 1));
      return index < 0 ? -1 : index + 1;
    },
  };
}

/** Records that end in several given bytes. Delimiters never overlap: `aaa` holds one `aa`. */
class DelimitedScanner implements Scanner {
  readonly #delimiter: Buffer;
  /** The last bytes shown, which a delimiter may have begun in. */
  #tail: Buffer = Buffer.alloc(0);

  constructor(delimiter: string) {
    this.#delimiter = Buffer.from(delimiter, 'latin1');
  }

  next(bytes: Buffer, from: number, target: number): number {
    let end = this.#delimiterEnd(bytes, from);
    while (end >= 0 && end < target) end = this.#delimiterEnd(bytes, end);
    return end;
  }

  #delimiterEnd(bytes: Buffer, from: number): number {
    const { length } = this.#delimiter;
    const tail = this.#tail;
    if (tail.length > 0) {
      this.#tail = tail.subarray(0, 0);
      const seam = Buffer.concat([tail, bytes.subarray(from, from + length - 1)]);
      const index = seam.indexOf(this.#delimiter);
      if (index >= 0) return from + index + length - tail.length;
    }
    const index = bytes.indexOf(this.#delimiter, from);
    if (index >= 0) return index + length;
    const rest = Buffer.concat([tail, bytes.subarray(Math.max(from, bytes.length - length))]);
    this.#tail = rest.subarray(Math.max(0, rest.length - length + 1));
    return -1;
  }
}
