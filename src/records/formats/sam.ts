import { startMatches, type FormatDescriptor } from '../descriptor.js';
import { PLAIN_LINES, lines, type DelimitedFormat } from './lines.js';

const FIRST_LINE = /^@(HD|SQ|RG|PG)\t[A-Za-z][A-Za-z\d]:|^@CO\t/;
const COLUMNS = 'QNAME FLAG RNAME POS MAPQ CIGAR RNEXT PNEXT TLEN SEQ QUAL'.split(' ');

/** Alignments, one a line, under header lines that start with `@`. No read's name may start so. */
export const sam: FormatDescriptor<'sam', DelimitedFormat> = {
  ...lines,
  name: 'sam',
  extensions: ['sam'],
  recognition: {
    isPossible: (start) => startMatches(start, /^@/),
    isCertain: (sample) => startMatches(sample, FIRST_LINE),
  },
  settle: () => PLAIN_LINES,
  headerMark: '@',
  columnsOf: () => ({ dialect: { separators: '\t', isUnquoted: true }, names: COLUMNS }),
};
