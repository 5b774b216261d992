import { CsvScanner } from './csv-scanner.js';
import { boundariesIn, withoutBom } from './scanner.js';

const SEPARATORS = [',', ';', '\t', '|'];
const SAMPLE_ROWS = 200;
/** Rows above the column names: a title, a date, empty rows. */
const PREAMBLE_ROWS_MAX = 20;

/**
 * The separator under which most rows of the sample have the same number of fields; all of them, in a tie.
 */
export function findSeparators(sample: Buffer): string {
  const declared = /^"?sep=(.)"?\r?\n/i.exec(withoutBom(sample).toString('latin1', 0, 16))?.[1];
  if (declared !== undefined) return declared;
  const scores = SEPARATORS.map((separator) => usualWidth(rowsOf(sample, separator)).rows);
  const best = Math.max(...scores);
  return best === 0 ? ',' : SEPARATORS.filter((_, index) => scores[index] === best).join('');
}

/**
 * How many leading rows it takes to include the column names.
 * Empty rows above them count, and titles where asked.
 */
export function countHeaderRows(sample: Buffer, separators: string, includesTitles: boolean): number {
  const rows = rowsOf(sample, separators);
  const { width } = usualWidth(rows);
  const isEmpty = (row: string[]): boolean => row.length === 1 && row[0] === '';
  // A spreadsheet pads a title to the table's width with empty fields.
  const isTitle = (row: string[]): boolean =>
    row[0]?.startsWith('#') === true ||
    row.length < width - 1 ||
    (width > 1 && row.filter(Boolean).length < 2);
  const names = rows
    .slice(0, PREAMBLE_ROWS_MAX)
    .findIndex((row) => !isEmpty(row) && !(includesTitles && isTitle(row)));
  return names < 0 ? 1 : names + 1;
}

/**
 * The fields of one row, unquoted and trimmed, a character for each byte.
 * For looking at, never for passing on.
 */
export function fieldsOf(row: Buffer, separators: string): string[] {
  const text = withoutBom(row).toString('latin1');
  const fields = [''];
  let quoted = false;
  let mayOpen = true;
  for (const character of text) {
    const separates: boolean = !quoted && separators.includes(character);
    if (character === '"' && (quoted || mayOpen)) {
      quoted = !quoted;
      mayOpen = true;
      continue;
    }
    if (separates) fields.push('');
    else fields[fields.length - 1] += character;
    mayOpen = separates;
  }
  return fields.map((field) => field.trim());
}

/** The fields of the first whole rows of a sample. */
export function rowsOf(sample: Buffer, separators: string): string[][] {
  const rows: string[][] = [];
  let start = 0;
  for (const end of boundariesIn(new CsvScanner({ separators }, true), sample)) {
    rows.push(fieldsOf(sample.subarray(start, end), separators));
    if (rows.length === SAMPLE_ROWS) break;
    start = end;
  }
  return rows;
}

/** The commonest number of fields above one, and how many rows have it. */
function usualWidth(rows: string[][]): { width: number; rows: number } {
  const counts = new Map<number, number>();
  let usual = { width: 1, rows: 0 };
  for (const { length: width } of rows) {
    const count = (counts.get(width) ?? 0) + 1;
    counts.set(width, count);
    if (width > 1 && count > usual.rows) usual = { width, rows: count };
  }
  return usual;
}
