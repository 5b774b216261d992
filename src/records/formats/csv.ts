import { countHeaderRows, findSeparators, rowsOf } from '../csv-layout.js';
import { CsvScanner } from '../csv-scanner.js';
import { startMatches, type FormatDescriptor } from '../descriptor.js';

const TABLE_ROWS_MIN = 3;
/** A line that could be a row of column names, perhaps after a byte order mark. */
const NAMES_ROW = /^(\xef\xbb\xbf)?[\w "'.()%/\x80-\xff-]*([,;\t|][\w "'.()%/\x80-\xff-]+)+\r?\n/;

export interface CsvFormat {
  readonly kind: 'csv';
  /** There are several where the file's start fits them equally well. */
  readonly separators: string;
}

export const csv: FormatDescriptor<'csv', CsvFormat> = {
  name: 'csv',
  kind: 'csv',
  extensions: ['csv'],
  recognition: {
    onlyUnnamed: true,
    isPossible: (start) => startMatches(start, NAMES_ROW),
    isCertain: isTable,
  },
  needsSample: true,
  settle: ({ separator }, sample) => ({ kind: 'csv', separators: separator ?? findSeparators(sample) }),
  content: 'table',
  createScanner: (format, atFileStart) => new CsvScanner(format, atFileStart),
  isSelfSynchronizing: () => false,
  terminator: () => '\n',
  countHeaderRecords: ({ separators }, sample, includesTitles) =>
    countHeaderRows(sample, separators, includesTitles),
};

/** Whether a sample is a row of distinct names, over rows that all have as many fields. */
function isTable(sample: Buffer): boolean {
  const [names = [], ...rows] = rowsOf(sample, findSeparators(sample));
  // pandas and R leave the name of their index column empty.
  const isName = (name: string, index: number): boolean =>
    /^[A-Za-z_\x80-\xff]/.test(name) || (index === 0 && name === '');
  return (
    rows.length >= TABLE_ROWS_MIN &&
    names.length > 1 &&
    names.every(isName) &&
    new Set(names).size === names.length &&
    rows.every((row) => row.length === names.length || row.join('') === '')
  );
}
