import type { FormatDescriptor } from '../descriptor.js';
import { csv, settleTable, type CsvFormat } from './csv.js';

/** CSV whose separator is a tab. */
export const tsv: FormatDescriptor<'tsv', CsvFormat> = {
  ...csv,
  name: 'tsv',
  extensions: ['tsv'],
  // A table with no file name is recognised as CSV, whatever its separator.
  recognition: undefined,
  settle: (settings, sample) => settleTable(settings, sample, settings.separator ?? '\t'),
};
