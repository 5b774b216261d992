import type { Format, FormatName, RecordOptions } from '../model/format.js';
import { findSeparators } from './csv-layout.js';
import { CsvScanner } from './csv.js';
import { DelimitedScanner, byteScanner } from './delimited.js';
import { FastaScanner } from './fasta.js';
import { FastqScanner } from './fastq.js';
import type { Scanner } from './scanner.js';

const BY_EXTENSION = new Map<string, FormatName>([
  ['csv', 'csv'],
  ['tsv', 'tsv'],
  ['fastq', 'fastq'],
  ['fq', 'fastq'],
  ...['fasta', 'fa', 'fna', 'faa', 'ffn', 'frn', 'fas'].map((extension) => [extension, 'fasta'] as const),
]);

export function formatNameOf(path: string, options: RecordOptions): FormatName {
  if (options.format !== undefined) return options.format;
  if (options.delimiter !== undefined || options.linesPerRecord !== undefined) return 'lines';
  const extension = /\.(\w+?)(?:\.(?:gz|bgz|zst|xz|bz2))?$/.exec(path.toLowerCase())?.[1] ?? '';
  return BY_EXTENSION.get(extension) ?? (options.separator === undefined ? 'lines' : 'csv');
}

/** `sample` is the start of the input. */
export function settleFormat(name: FormatName, options: RecordOptions, sample: Buffer): Format {
  if (name === 'csv') return { kind: 'csv', separators: options.separator ?? findSeparators(sample) };
  if (name === 'tsv') return { kind: 'csv', separators: options.separator ?? '\t' };
  if (name !== 'lines') return { kind: name };
  return {
    kind: 'delimited',
    delimiter: Buffer.from(options.delimiter ?? '\n').toString('latin1'),
    perRecord: options.linesPerRecord ?? 1,
  };
}

export function scannerFor(format: Format, atFileStart: boolean): Scanner {
  switch (format.kind) {
    case 'delimited':
      return isLocal(format)
        ? byteScanner(format.delimiter.charCodeAt(0))
        : new DelimitedScanner(Buffer.from(format.delimiter, 'latin1'), format.perRecord);
    case 'csv':
      return new CsvScanner(format.separators, atFileStart);
    case 'fastq':
      return new FastqScanner();
    case 'fasta':
      return new FastaScanner();
    case 'bytes':
      return { next: (bytes, _from, target) => (target <= bytes.length ? target : -1) };
  }
}

/** Whether the byte before an offset and those after it settle the next boundary. If not, a scan starts from a known one. */
export function isLocal(format: Format): boolean {
  if (format.kind === 'delimited') return format.delimiter.length === 1 && format.perRecord === 1;
  return format.kind === 'fasta' || format.kind === 'bytes';
}

/** The bytes that every record but the last ends in. */
export function terminatorOf(format: Format): string {
  if (format.kind === 'delimited') return format.delimiter;
  return format.kind === 'bytes' ? '' : '\n';
}

/** By its byte order mark, or by the zero beside each of its first characters. A newline byte is no place to cut it. */
export function isUtf16(sample: Buffer): boolean {
  if (/^(\xff\xfe|\xfe\xff)/.test(sample.toString('latin1', 0, 2))) return true;
  const start = [...sample.subarray(0, 8)];
  return (
    start.length === 8 &&
    [0, 1].some((zeroAt) => start.every((byte, index) => (byte === 0) === (index % 2 === zeroAt)))
  );
}
