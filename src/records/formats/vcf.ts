import { fieldsOf } from '../csv-layout.js';
import { startMatches, type FormatDescriptor } from '../descriptor.js';
import { PLAIN_LINES, lines, type DelimitedFormat } from './lines.js';

const DIALECT = { separators: '\t', isUnquoted: true };

/** Variants, one a line, under header lines that start with `#`. The last of those names the columns. */
export const vcf: FormatDescriptor<'vcf', DelimitedFormat> = {
  ...lines,
  name: 'vcf',
  extensions: ['vcf', 'gvcf'],
  recognition: {
    isPossible: (start) => startMatches(start, /^#(#|$)/),
    isCertain: (sample) => startMatches(sample, /^##fileformat=VCF/i),
  },
  settle: () => PLAIN_LINES,
  headerMark: '#',
  isSorted: true,
  columnsOf: (_, namesRow) => ({ dialect: DIALECT, names: fieldsOf(namesRow, DIALECT) }),
};
