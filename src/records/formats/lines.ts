import type { FormatDescriptor } from '../descriptor.js';
import type { Scanner } from '../scanner.js';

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
  createScanner(format) {
    if (endsAtOneByte(format)) return byteScanner(format.delimiter.charCodeAt(0));
    return new DelimitedScanner(Buffer.from(format.delimiter, 'latin1'), format.perRecord);
  },
  isSelfSynchronizing: endsAtOneByte,
  terminator: ({ delimiter }) => delimiter,
};

function endsAtOneByte({ delimiter, perRecord }: DelimitedFormat): boolean {
  return delimiter.length === 1 && perRecord === 1;
}

/** Records that end in one given byte, such as lines. */
function byteScanner(byte: number): Scanner {
  return {
    next(bytes, from, target) {
      const index = bytes.indexOf(byte, Math.max(from, target - 1));
      return index < 0 ? -1 : index + 1;
    },
  };
}

/** Records that end at every `perRecord`th delimiter. Delimiters never overlap: `aaa` holds one `aa`. */
class DelimitedScanner implements Scanner {
  readonly #delimiter: Buffer;
  readonly #perRecord: number;
  /** Delimiters seen in the current record. */
  #seen = 0;
  /** The last bytes shown, which a delimiter may have begun in. */
  #tail: Buffer = Buffer.alloc(0);

  constructor(delimiter: Buffer, perRecord: number) {
    this.#delimiter = delimiter;
    this.#perRecord = perRecord;
  }

  next(bytes: Buffer, from: number, target: number): number {
    for (let end = this.#delimiterEnd(bytes, from); end >= 0; end = this.#delimiterEnd(bytes, end)) {
      this.#seen = (this.#seen + 1) % this.#perRecord;
      if (this.#seen === 0 && end >= target) return end;
    }
    return -1;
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
    const index = bytes.indexOf(length === 1 ? this.#delimiter[0]! : this.#delimiter, from);
    if (index >= 0) return index + length;
    const rest = Buffer.concat([tail, bytes.subarray(Math.max(from, bytes.length - length))]);
    this.#tail = rest.subarray(Math.max(0, rest.length - length + 1));
    return -1;
  }
}
