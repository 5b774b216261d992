import { startMatches, type FormatDescriptor } from '../descriptor.js';
import { PLAIN_LINES, lines, type DelimitedFormat } from './lines.js';

const FIRST_LINE = /^@(HD|SQ|RG|PG)\t[A-Za-z][A-Za-z\d]:|^@CO\t/;
/** `samtools view` prints no header. These are an alignment's columns from QNAME to TLEN. */
const FIRST_ALIGNMENT = /^\S+\t\d+\t\S+\t\d+\t\d+\t(\*|(\d+[MIDNSHP=X])+)\t\S+\t\d+\t-?\d+\t/;
const COLUMNS = 'QNAME FLAG RNAME POS MAPQ CIGAR RNEXT PNEXT TLEN SEQ QUAL'.split(' ');

/** Alignments, one a line, under header lines that start with `@`. No read's name may start so. */
export const sam: FormatDescriptor<'sam', DelimitedFormat> = {
  ...lines,
  name: 'sam',
  extensions: ['sam'],
  recognition: {
    isPossible: (start) => startMatches(start, /^@|^\S+\t\d+\t\S+\t\d+\t\d+\t/),
    isCertain: (sample) => startMatches(sample, FIRST_LINE) || startMatches(sample, FIRST_ALIGNMENT),
  },
  settle: () => PLAIN_LINES,
  headerMark: '@',
  columnsOf: () => ({ dialect: { separators: '\t', isUnquoted: true }, names: COLUMNS }),
};
