import { startMatches, type FormatDescriptor } from '../descriptor.js';
import { CR, LF, type Scanner } from '../scanner.js';

const AT = 0x40;
const PLUS = 0x2b;
/** A title, bases and a `+` line; or a title and bases up to the sample's end, as a long read has. */
const FIRST_RECORD = /^\s*@[^\n]*\n(([A-Za-z.*-]+\r?\n)+\+|[ACGTUNacgtun\r\n]{1000,}$)/;

export interface FastqFormat {
  readonly kind: 'fastq';
  /** A record ends only after a multiple of four lines, so a read of more lines is joined to others. */
  readonly countsLines?: boolean;
}

export const fastq: FormatDescriptor<'fastq', FastqFormat> = {
  name: 'fastq',
  kind: 'fastq',
  extensions: ['fastq', 'fq'],
  recognition: {
    isPossible: (start) => startMatches(start, /^\s*@/),
    isCertain: (sample) => startMatches(sample, FIRST_RECORD),
  },
  // The first reads' names show whether the file holds pairs.
  needsSample: true,
  settle: ({ countsLines }) => ({ kind: 'fastq', ...(countsLines && { countsLines }) }),
  content: 'sequences',
  createScanner: ({ countsLines = false }) => new FastqScanner(countsLines),
  isSelfSynchronizing: () => false,
  terminator: () => '\n',
};

/**
 * A record is an `@` line, sequence lines, a `+` line, and as many quality characters as it had bases.
 * Only that count tells a quality line from the next record, since both may start with `@`.
 */
class FastqScanner implements Scanner {
  readonly #countsLines: boolean;
  #lineCount = 0;
  #part: 'title' | 'sequence' | 'quality' = 'title';
  #qualitiesDue = 0;
  #lineLength = 0;
  /** The first and last bytes of the line being read, or -1 while it is empty. */
  #lineFirst = -1;
  #lineLast = -1;

  constructor(countsLines: boolean) {
    this.#countsLines = countsLines;
  }

  next(bytes: Buffer, from: number, target: number): number {
    for (let index = from; index < bytes.length;) {
      const newline = bytes.indexOf(LF, index);
      const end = newline < 0 ? bytes.length : newline;
      if (end > index) {
        // A byte order mark may come before the first title.
        if (this.#lineFirst < 0 || this.#lineFirst > 0x7f) this.#lineFirst = firstAscii(bytes, index, end);
        this.#lineLast = bytes[end - 1]!;
        this.#lineLength += end - index;
      }
      if (newline < 0) break;
      index = newline + 1;
      this.#lineCount++;
      const endsRecord = this.#endLine() && (!this.#countsLines || this.#lineCount % 4 === 0);
      if (endsRecord && index >= target) return index;
    }
    return -1;
  }

  /** Takes in a whole line, and says whether it was the last of a record. */
  #endLine(): boolean {
    const length = this.#lineLength - (this.#lineLast === CR ? 1 : 0);
    const first = this.#lineFirst;
    this.#lineLength = 0;
    this.#lineFirst = -1;
    this.#lineLast = -1;
    if (this.#part === 'title') {
      if (first === AT) this.#part = 'sequence';
    } else if (this.#part === 'sequence') {
      if (first === PLUS) this.#part = 'quality';
      else this.#qualitiesDue += length;
    } else {
      this.#qualitiesDue -= length;
      if (this.#qualitiesDue > 0) return false;
      this.#qualitiesDue = 0;
      this.#part = 'title';
      return true;
    }
    return false;
  }
}

/** The first ASCII byte in a span, or its last byte if it has none. */
function firstAscii(bytes: Buffer, from: number, to: number): number {
  let index = from;
  while (index < to - 1 && bytes[index]! > 0x7f) index++;
  return bytes[index]!;
}
