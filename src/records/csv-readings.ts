/**
 * A table does not say whether a backslash escapes or whether a quote quotes. These are ways to read it, and
 * the one under which rows are equally wide is taken.
 */
import type { Dialect } from '../model/format.js';
import { MAY_OPEN, QUOTE, QUOTED, isBare, transitionsOf } from './quoting.js';
import { CR, LF, withoutBom } from './scanner.js';

export interface Row {
  /** The index after its newline. */
  readonly end: number;
  /** 0 for an empty line, and -1 where text follows a closing quote. */
  readonly width: number;
}

/** Follows a table's bytes one at a time under one dialect. */
export class RowReader {
  /** The current row's fields so far. */
  fields = 1;
  /** Text has followed a closing quote in the current row. */
  isMalformed = false;
  readonly #transitions: Uint8Array;
  #state: number;
  #hasJustClosed = false;
  #isEmpty = true;

  constructor(dialect: Dialect, state: number = MAY_OPEN) {
    this.#transitions = transitionsOf(dialect);
    this.#state = state;
  }

  /** Where the byte ends a row, gives that row's `width`. */
  read(byte: number): number | undefined {
    const before = this.#state;
    this.#state = this.#transitions[(before << 8) | byte]!;
    const endsField = isBare(before) && this.#state === MAY_OPEN;
    if (this.#hasJustClosed && !endsField && byte !== QUOTE) this.isMalformed = true;
    this.#hasJustClosed = before === QUOTED && this.#state === MAY_OPEN;
    if (endsField && byte === LF) return this.#endRow();
    if (byte === CR) return undefined;
    if (endsField) this.fields++;
    this.#isEmpty = false;
    return undefined;
  }

  #endRow(): number {
    const fields = this.#isEmpty ? 0 : this.fields;
    const width = this.isMalformed ? -1 : fields;
    this.fields = 1;
    this.isMalformed = false;
    this.#isEmpty = true;
    return width;
  }
}

/** The whole rows of `bytes`, which start at a row's start. */
export function rowsIn(bytes: Buffer, dialect: Dialect): Row[] {
  const reader = new RowReader(dialect);
  const rows: Row[] = [];
  for (let index = 0; index < bytes.length; index++) {
    const width = reader.read(bytes[index]!);
    if (width !== undefined) rows.push({ end: index + 1, width });
  }
  return rows;
}

/** The commonest width above `least`, and how many rows have it. */
export function usualWidth(widths: readonly number[], least: number): { width: number; rows: number } {
  const counts = new Map<number, number>();
  let usual = { width: 1, rows: 0 };
  for (const width of widths) {
    const count = (counts.get(width) ?? 0) + 1;
    counts.set(width, count);
    if (width > least && count > usual.rows) usual = { width, rows: count };
  }
  return usual;
}

/**
 * The dialect that a sample shows, and the rivals that it leaves open.
 * `escape` is the user's word, where a quote means that there is no escape character.
 */
export function judgeDialects(
  sample: Buffer,
  separators: string,
  escape: string | undefined,
): { dialect: Dialect; rivals: Dialect[] } {
  const usual: Dialect = escape === undefined || escape === '"' ? { separators } : { separators, escape };
  const candidates: Dialect[] = [];
  if (escape === undefined) candidates.push({ separators, escape: '\\' });
  if (separators === '\t' && !quotesMostRows(sample)) candidates.push({ ...usual, isUnquoted: true });
  const table = withoutBom(sample);
  const isShown = (rival: Dialect): boolean => table.includes(rival.isUnquoted ? '"' : '\\');
  if (!candidates.some(isShown)) return { dialect: usual, rivals: candidates };
  const usualFit = fitOf(table, usual);
  const judged = candidates.map((rival) => ({
    rival,
    gain: isShown(rival) ? fitOf(table, rival) - usualFit : 0,
  }));
  const [best] = judged.toSorted((one, other) => other.gain - one.gain);
  if (best && best.gain > 0) return { dialect: best.rival, rivals: [] };
  return { dialect: usual, rivals: judged.filter(({ gain }) => gain === 0).map(({ rival }) => rival) };
}

/** How many more rows have the usual width than another. */
function fitOf(table: Buffer, dialect: Dialect): number {
  const widths = rowsIn(table, dialect)
    .map(({ width }) => width)
    .filter((width) => width !== 0);
  return 2 * usualWidth(widths, 0).rows - widths.length;
}

/** R and spreadsheets write a TSV so. Its quotes are then plainly quotes. */
function quotesMostRows(sample: Buffer): boolean {
  const lines = sample.toString('latin1').split('\n');
  const quotedLines = lines.filter((line) => /"(\t|\r?$)/.test(line) && /(^|\t)"/.test(line));
  return quotedLines.length > lines.length / 2;
}
