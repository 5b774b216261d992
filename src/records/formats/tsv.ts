import type { FormatDescriptor } from '../descriptor.js';
import { csv, settleTable, type CsvFormat } from './csv.js';

/** CSV whose separator is a tab. */
export const tsv: FormatDescriptor<'tsv', CsvFormat> = {
  ...csv,
  name: 'tsv',
  extensions: ['tsv'],
  // A table with no file name is recognised as CSV, whatever its separator.
  recognition: undefined,
  // A spreadsheet may save commas or semicolons under this name.
  settle: (settings, sample) =>
    settleTable(settings, sample, settings.separator ?? (hasOtherSeparator(sample) ? undefined : '\t')),
};

function hasOtherSeparator(sample: Buffer): boolean {
  return !sample.includes('\t') && /^[^\n]*[,;|]/.test(sample.toString('latin1'));
}
