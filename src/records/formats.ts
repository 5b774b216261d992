import type { Format, RecordSettings } from '../model/format.js';
import { invariant } from '../model/invariant.js';
import { withoutCompressionExtension } from './compressions.js';
import type { FormatDescriptor } from './descriptor.js';
import { bam } from './formats/bam.js';
import { bytes } from './formats/bytes.js';
import { csv } from './formats/csv.js';
import { fasta } from './formats/fasta.js';
import { fastq } from './formats/fastq.js';
import { json } from './formats/json.js';
import { lines } from './formats/lines.js';
import { parquet } from './formats/parquet.js';
import { sam } from './formats/sam.js';
import { tsv } from './formats/tsv.js';
import { vcf } from './formats/vcf.js';
import { everyNth, type Scanner } from './scanner.js';

/** A new format is a file in `formats/` and an entry here. */
const FORMATS = [lines, csv, tsv, json, fastq, fasta, sam, vcf, parquet, bam, bytes] as const;

export type FormatName = (typeof FORMATS)[number]['name'];
export type KnownFormat = FormatDescriptor<FormatName>;

const KNOWN_FORMATS: readonly KnownFormat[] = FORMATS;
export const FORMAT_NAMES: readonly FormatName[] = KNOWN_FORMATS.map(({ name }) => name);

/** What a user can say about records. The file's name and first bytes settle the rest. */
export interface RecordOptions extends RecordSettings {
  /** Default: by the file's extension, else `lines`. */
  format?: FormatName;
  /** Give the command a Parquet file's rows as JSON Lines. A module gets them in any case. */
  as?: 'jsonl';
}

/** Whether an input's header shows it to be of a format whose records must be sorted. */
export function demandsOrder(header: Buffer): boolean {
  return KNOWN_FORMATS.some(({ isSorted, recognition }) => isSorted && recognition?.isCertain(header));
}

export function descriptorNamed(name: FormatName): KnownFormat {
  const descriptor = KNOWN_FORMATS.find((known) => known.name === name);
  invariant(descriptor !== undefined, 'a format with an unknown name');
  return descriptor;
}

export function descriptorOf(format: Format): KnownFormat {
  const descriptor = KNOWN_FORMATS.find((known) => known.kind === format.kind);
  invariant(descriptor !== undefined, 'a format of an unknown kind');
  return descriptor;
}

/** The format that the options or else the path's extension name. Where neither does, it is `lines`. */
export function formatNameOf(path: string, options: RecordOptions): FormatName {
  if (options.format !== undefined) return options.format;
  if (options.delimiter !== undefined || options.linesPerRecord !== undefined) return 'lines';
  const extension = extensionOf(path);
  const byExtension = KNOWN_FORMATS.find(({ extensions }) => extensions.includes(extension));
  if (byExtension) return byExtension.name;
  return options.separator === undefined && options.escape === undefined ? 'lines' : 'csv';
}

/** The formats that an input which starts with these bytes might be recognised as. */
export function possibleFormats(start: Buffer, hasFileName: boolean): KnownFormat[] {
  return KNOWN_FORMATS.filter(({ recognition }) => {
    if (!recognition || (recognition.onlyUnnamed && hasFileName)) return false;
    return recognition.isPossible(start);
  });
}

export function scannerFor(format: Format, atFileStart: boolean): Scanner {
  return descriptorOf(format).createScanner(format, atFileStart);
}

/** As `scannerFor`, but of paired files it gives only the boundaries between pairs. */
export function cutScannerFor(format: Format, atFileStart: boolean): Scanner {
  const scanner = scannerFor(format, atFileStart);
  return format.grouping?.isPaired ? everyNth(scanner, 2) : scanner;
}

/** The bytes that every record but the last ends in. */
export function terminatorOf(format: Format): string {
  return descriptorOf(format).terminator(format);
}

/** In lower case. A compression's extension is passed over, so that of `a.CSV.gz` is `csv`. */
function extensionOf(path: string): string {
  const [, ...extensions] = withoutCompressionExtension(path).toLowerCase().split('.');
  return extensions.at(-1) ?? '';
}
