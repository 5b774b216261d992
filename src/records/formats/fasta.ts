import { startMatches, type FormatDescriptor } from '../descriptor.js';
import { LF, type Scanner } from '../scanner.js';

const GREATER_THAN = 0x3e;
const LONG_FIRST_RECORD = /^\s*>[^\n]*\n[A-Za-z*-]{10,}\r?(\n|$)/;
/** One short word could be a reply to quoted mail, so it must be in capitals, or be followed by others. */
const SHORT_RECORDS = /^\s*(>\S[^\n]*\n[A-Z*-]+\r?\n|(>\S[^\n]*\n([A-Za-z*-]+\r?\n)+(\r?\n)*){3})/;

export const fasta: FormatDescriptor<'fasta'> = {
  name: 'fasta',
  kind: 'fasta',
  extensions: ['fasta', 'fa', 'fna', 'faa', 'ffn', 'frn', 'fas'],
  recognition: {
    isPossible: (start) => startMatches(start, /^\s*>/),
    isCertain: (sample) => startMatches(sample, LONG_FIRST_RECORD) || startMatches(sample, SHORT_RECORDS),
  },
  // The first names show whether its reads are in pairs.
  needsSample: true,
  settle: () => ({ kind: 'fasta' }),
  content: 'sequences',
  createScanner: () => new FastaScanner(),
  isSelfSynchronizing: () => true,
  terminator: () => '\n',
};

/** A record ends where a line starts with `>`. */
class FastaScanner implements Scanner {
  /** Whether the byte before the next one to be shown is a newline. */
  #afterNewline = false;

  next(bytes: Buffer, from: number, target: number): number {
    const afterNewline = this.#afterNewline;
    this.#afterNewline = false;
    let index = bytes.indexOf(GREATER_THAN, Math.max(from, target));
    while (index >= 0) {
      const startsLine = index > from ? bytes[index - 1] === LF : afterNewline;
      if (startsLine) return index;
      index = bytes.indexOf(GREATER_THAN, index + 1);
    }
    this.#afterNewline = bytes.length > from ? bytes[bytes.length - 1] === LF : afterNewline;
    return -1;
  }
}
