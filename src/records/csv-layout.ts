import type { Dialect } from '../model/format.js';
import { usualWidth } from './csv-readings.js';
import { CsvScanner } from './csv-scanner.js';
import { isPlainlyData } from './first-row.js';
import { MAY_OPEN, QUOTE, QUOTED, isBare, transitionsOf } from './quoting.js';
import { CR, LF, boundariesIn, withoutBom } from './scanner.js';

const SEPARATORS = [',', ';', '\t', '|'];
const SAMPLE_ROWS = 200;
/** Rows above the column names: a title, a date, empty rows. */
const PREAMBLE_ROWS_MAX = 20;
/** Enough to show the width and the header. Every run reads them before its code is warm. */
export const FIRST_ROWS = 2 * PREAMBLE_ROWS_MAX;

/**
 * The separator under which most rows of the sample have the same number of fields; all of them, in a tie.
 */
export function findSeparators(sample: Buffer, escape?: string): string {
  const declared = /^"?sep=(.)"?\r?\n/i.exec(withoutBom(sample).toString('latin1', 0, 16))?.[1];
  if (declared !== undefined) return declared;
  const candidates = SEPARATORS.filter((separator) => sample.includes(separator));
  if (candidates.every((separator) => separator === ',')) return ',';
  const scores = candidates.map((separators) => widthOf(rowsOf(sample, { separators, escape })).rows);
  const best = Math.max(...scores);
  return best === 0 ? ',' : candidates.filter((_, index) => scores[index] === best).join('');
}

/**
 * How many leading rows it takes to include the column names, or 0 where the first row is plainly data.
 * Empty rows above the names count, and titles where asked.
 */
export function countHeaderRows(sample: Buffer, dialect: Dialect, includesTitles: boolean): number {
  const rows = rowsOf(sample, dialect, FIRST_ROWS);
  const { width } = widthOf(rows);
  const isEmpty = (row: string[]): boolean => row.every((field) => field === '');
  // A spreadsheet pads a title to the table's width with empty fields.
  const isTitle = (row: string[]): boolean =>
    row[0]?.startsWith('#') === true ||
    row.length < width - 1 ||
    (row.length === 1 && row[0]?.toLowerCase().startsWith('sep=') === true) ||
    (width > 1 && row.filter(Boolean).length < 2);
  const index = rows
    .slice(0, PREAMBLE_ROWS_MAX)
    .findIndex((row) => !isEmpty(row) && !(includesTitles && isTitle(row)));
  const names = rows[index];
  if (!names) return 1;
  if (!isPlainlyData(names, rows.slice(index + 1))) return index + 1;
  // The row above the data holds the names, as `#id,name` does, or else there are none.
  return rows.slice(0, index).findLastIndex((row) => !isEmpty(row)) + 1;
}

/**
 * The fields of one row, unquoted and trimmed, a character for each byte.
 * For looking at, never for passing on.
 */
export function fieldsOf(row: Buffer, dialect: Dialect | string): string[] {
  const transitions = transitionsOf(typeof dialect === 'string' ? { separators: dialect } : dialect);
  const fields = [''];
  let state = MAY_OPEN;
  for (const byte of withoutBom(row)) {
    const before = state;
    state = transitions[(before << 8) | byte]!;
    const separates = isBare(before) && state === MAY_OPEN && byte !== LF && byte !== CR;
    const opensOrCloses = byte === QUOTE && ((before ^ state) & QUOTED) !== 0;
    if (separates) fields.push('');
    else if (!opensOrCloses) fields[fields.length - 1] += String.fromCharCode(byte);
  }
  // The byte 0xa0 at the end of a UTF-8 character would pass for a space.
  return fields.map((field) => (field.includes('\xa0') ? field.replace(/\r?\n$/, '') : field.trim()));
}

/** The fields of the first whole rows of a sample. */
export function rowsOf(sample: Buffer, dialect: Dialect, count: number = SAMPLE_ROWS): string[][] {
  const rows: string[][] = [];
  let start = 0;
  for (const end of boundariesIn(new CsvScanner(dialect, true), sample)) {
    rows.push(fieldsOf(sample.subarray(start, end), dialect));
    if (rows.length === count) break;
    start = end;
  }
  return rows;
}

/** The commonest number of fields above one, and how many rows have it. */
export function widthOf(rows: readonly string[][]): { width: number; rows: number } {
  const widths = rows.map(({ length }) => length);
  return usualWidth(widths, 1);
}
