import type { Dialect, RecordSettings } from '../../model/format.js';
import { FIRST_ROWS, countHeaderRows, fieldsOf, findSeparators, rowsOf, widthOf } from '../csv-layout.js';
import { judgeDialects } from '../csv-readings.js';
import { CsvScanner } from '../csv-scanner.js';
import { startMatches, type FormatDescriptor } from '../descriptor.js';
import { DoubtingScanner, rowEndsIn, type Doubt } from '../doubting-scanner.js';
import type { Scanner } from '../scanner.js';

const TABLE_ROWS_MIN = 3;
const NAMES_ROW_BYTES_MAX = 4096;
/** A line that could be a row of column names. */
const NAMES_ROW = /^[\w "'.()%/\x80-\xff-]*([,;\t|][\w "'.()%/\x80-\xff-]+)+\r?\n/;

export interface CsvFormat extends Dialect {
  readonly kind: 'csv';
  readonly doubt?: Doubt;
}

export const csv: FormatDescriptor<'csv', CsvFormat> = {
  name: 'csv',
  kind: 'csv',
  extensions: ['csv'],
  recognition: {
    onlyUnnamed: true,
    isPossible: (start) => startMatches(start.subarray(0, NAMES_ROW_BYTES_MAX), NAMES_ROW),
    isCertain: isTable,
  },
  needsSample: true,
  settle: (settings, sample) => settleTable(settings, sample, settings.separator),
  countHeaderRecords: (format, sample, includesTitles) => countHeaderRows(sample, format, includesTitles),
  columnsOf: (format, namesRow) => ({ dialect: dialectOf(format), names: fieldsOf(namesRow, format) }),
  content: 'table',
  createScanner,
  recordEndsIn: (format, bytes, scanned) =>
    format.doubt ? rowEndsIn(bytes, scanned, format, format.doubt) : scanned,
  findBoundary,
  isSelfSynchronizing: () => false,
  terminator: () => '\n',
};

function createScanner(format: CsvFormat, atFileStart: boolean): Scanner {
  const { doubt } = format;
  return doubt ? new DoubtingScanner(format, doubt, atFileStart) : new CsvScanner(format, atFileStart);
}

/**
 * A single quote after text either closes a field or is text itself, so under every reading what follows is
 * outside quotes. The next newline then ends a row, if no quote or escape comes before it.
 */
function findBoundary({ separators, escape = '\\' }: CsvFormat, bytes: Buffer): number {
  const lines = bytes.toString('latin1').split('\n');
  let end = 0;
  for (const line of lines.slice(0, -1)) {
    end += line.length + 1;
    const quote = line.lastIndexOf('"');
    const before = line[quote - 1];
    const followsText = before !== undefined && !`"\r${separators}${escape}`.includes(before);
    if (followsText && !line.includes(escape, quote)) return end;
  }
  return -1;
}

export function settleTable(
  { escape }: RecordSettings,
  sample: Buffer,
  separator: string | undefined,
): CsvFormat {
  const separators = separator ?? findSeparators(sample, escape === '"' ? undefined : escape);
  const { dialect, rivals } = judgeDialects(sample, separators, escape);
  if (rivals.length === 0) return { kind: 'csv', ...dialect };
  const { width } = widthOf(rowsOf(sample, dialect, FIRST_ROWS));
  return { kind: 'csv', ...dialect, doubt: { rivals, width } };
}

function dialectOf({ separators, escape, isUnquoted }: CsvFormat): Dialect {
  return { separators, escape, isUnquoted };
}

/** Whether a sample is a row of distinct names, over rows that all have as many fields. */
function isTable(sample: Buffer): boolean {
  const [names = [], ...rows] = rowsOf(sample, settleTable({}, sample, undefined));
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
