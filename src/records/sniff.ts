import type { FormatName } from '../model/format.js';
import { findSeparators, rowsOf } from './csv-layout.js';

const TABLE_ROWS_MIN = 3;

/** The format that an input's start plainly shows. It is asked only where nothing else says, and only tells what is not in doubt. */
export function sniffFormat(sample: Buffer, tables: boolean): FormatName | undefined {
  const start = sample.toString('latin1', 0, 4096);
  if (/^>[^\n]*\n[A-Za-z*-]{10,}\r?(\n|$)/.test(start)) return 'fasta';
  if (/^@[^\n]*\n([A-Za-z]+\r?\n)+\+[^\n]*\n/.test(start)) return 'fastq';
  return tables && isTable(sample) ? 'csv' : undefined;
}

/** Whether the first line could be a row of column names. */
export function mayBeTable(sample: Buffer): boolean {
  return /^(\xef\xbb\xbf)?[\w "'.()%/\x80-\xff-]*([,;\t|][\w "'.()%/\x80-\xff-]+)+\r?\n/.test(
    sample.toString('latin1', 0, 4096),
  );
}

/** Distinct names, over rows that all have as many fields. */
function isTable(sample: Buffer): boolean {
  const [names = [], ...rows] = mayBeTable(sample) ? rowsOf(sample, findSeparators(sample)) : [];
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
