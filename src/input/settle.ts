import type { CommandNeeds, Format } from '../model/format.js';
import { HEADER_BYTES_MAX } from '../model/limits.js';
import type { Source } from '../model/source.js';
import { inTime } from '../model/time.js';
import {
  descriptorNamed,
  scannerFor,
  type FormatName,
  type KnownFormat,
  type RecordOptions,
} from '../records/formats.js';
import { PLAIN_LINES, lines } from '../records/formats/lines.js';
import { Frame } from '../records/frame.js';
import { CR, LF, withoutBom } from '../records/scanner.js';
import { settleGrouping } from '../records/settle-grouping.js';
import { isUtf16 } from '../records/utf16.js';
import { endOfRecords } from './cutting/count-records.js';
import { walkRecords } from './cutting/walk.js';
import { readRange } from './read.js';
import { PRODUCER_WAIT_MS, SAMPLE_BYTES, readStart } from './read-start.js';

const UTF16_MARK_BYTES = 2;
/** Enough for a frame's end, and the white space around it. */
const END_BYTES = 256;
export const LINES_END_IN_CR = "its lines end in a carriage return alone (--delimiter '\\r' cuts there)";
const NO_BYTES: Buffer = Buffer.alloc(0);

export interface ReadSettings extends RecordOptions, CommandNeeds {
  /** The format whose rule finds the header, where a flag has put other record ends in place of its own. */
  readonly headerOf?: FormatName;
}

/** How an input is to be read. */
export interface Reading {
  readonly name: FormatName;
  readonly settings: ReadSettings;
}

/** What an input's start shows. */
export interface Settled {
  readonly format: Format;
  /** The source's first bytes. */
  readonly sample: Buffer;
  readonly header: Buffer;
  /** Set where a header and records are a whole document only with more, as a JSON array's are. */
  readonly frame?: Frame;
  /** Why the input cannot be cut, if it cannot. */
  readonly indivisible?: string;
}

/** Settles the format and finds the header. With `includesTitles`, that runs from a title to the names. */
export async function settleInput(
  source: Source,
  name: FormatName,
  settings: ReadSettings,
  includesTitles: boolean,
): Promise<Settled> {
  const descriptor = descriptorNamed(name);
  const needsSample = descriptor.needsSample === true || settings.headerOf !== undefined;
  const sample = await readStart(source, needsSample ? SAMPLE_BYTES : UTF16_MARK_BYTES);
  const format = descriptor.settle(settings, sample);
  const whole = { format, sample, header: NO_BYTES };
  const isCutAsText =
    descriptor.content !== 'raw' && descriptor.content !== 'contained' && settings.delimiter === undefined;
  if (isCutAsText && isUtf16(sample)) return { ...whole, indivisible: 'it is UTF-16' };
  if (isCutAsText && !descriptor.framing && settings.format !== 'lines' && endsLinesInCr(sample))
    return { ...whole, indivisible: LINES_END_IN_CR };
  const headerEnd = await findHeaderEnd({ source, descriptor, format, settings, sample, includesTitles });
  if (headerEnd >= HEADER_BYTES_MAX) return { ...whole, indivisible: 'its header is over 16 MiB' };
  const header = await readRange(source, { start: 0, end: headerEnd });

  const records =
    settings.groupBy === undefined ? sample.subarray(headerEnd) : await readRecords(source, headerEnd);
  const isComplete = headerEnd + records.length >= source.size;
  const grouping = settleGrouping({ descriptor, format, header, sample: records, isComplete }, settings);
  const layout = descriptor.framing?.layoutOf(sample, await readEnd(source));
  const frame = layout && new Frame(layout, header.length, (settings.header ?? 0) === 0);
  return { format: grouping ? { ...format, grouping } : format, sample, header, frame };
}

/** A source's last bytes. Unset where they have yet to arrive. */
async function readEnd(source: Source): Promise<Buffer | undefined> {
  const { size } = source;
  return size === Infinity
    ? undefined
    : readRange(source, { start: Math.max(0, size - END_BYTES), end: size });
}

/** As the old Mac format of a spreadsheet has them. */
function endsLinesInCr(sample: Buffer): boolean {
  return !sample.includes(LF) && sample.indexOf(CR) !== sample.lastIndexOf(CR);
}

interface HeaderSearch {
  readonly source: Source;
  readonly descriptor: KnownFormat;
  readonly format: Format;
  readonly settings: ReadSettings;
  readonly sample: Buffer;
  readonly includesTitles: boolean;
}

async function findHeaderEnd(search: HeaderSearch): Promise<number> {
  const { source, descriptor, format, settings, sample, includesTitles } = search;
  if (settings.header === undefined && settings.headerOf !== undefined)
    return findHeaderOf(descriptorNamed(settings.headerOf), search);
  if (settings.header === undefined && descriptor.headerMark !== undefined)
    return endOfMarkedLines(source, descriptor.headerMark);
  const records = settings.header ?? descriptor.countHeaderRecords?.(format, sample, includesTitles) ?? 0;
  // To the scanner, the opening of a frame is a record.
  return endOfHeaderRecords(source, format, descriptor.framing ? records + 1 : records);
}

/** The header of a table or the like, which `--lines-per-record` or `--delimiter` cuts otherwise. */
async function findHeaderOf(descriptor: KnownFormat, search: HeaderSearch): Promise<number> {
  const { source, settings, sample, includesTitles } = search;
  const asLines = lines.settle({ delimiter: settings.delimiter }, sample);
  const text = sample.toString('latin1');
  const [firstRecord = ''] = text.split(asLines.delimiter, 1);
  if (descriptor.headerMark !== undefined || firstRecord.includes('\n') || asLines.delimiter === '\n') {
    const format = descriptor.settle(settings, sample);
    return findHeaderEnd({ ...search, descriptor, format, settings: {} });
  }
  // The delimiter ends the table's rows.
  const rows = Buffer.from(text.replaceAll(asLines.delimiter, '\n'), 'latin1');
  const count = descriptor.countHeaderRecords?.(descriptor.settle(settings, rows), rows, includesTitles);
  return endOfHeaderRecords(source, asLines, count ?? 0);
}

async function endOfHeaderRecords(source: Source, format: Format, count: number): Promise<number> {
  if (count === 0) return 0;
  return endOfRecords(source, scannerFor(format, true), { start: 0, end: HEADER_BYTES_MAX }, count);
}

/** Empty lines before the last marked one are part of the header. */
async function endOfMarkedLines(source: Source, mark: string): Promise<number> {
  let end = 0;
  const range = { start: 0, end: HEADER_BYTES_MAX };
  await walkRecords(source, scannerFor(PLAIN_LINES, true), range, (bytes, from, to, offset, isWhole) => {
    const start = withoutBom(bytes.subarray(from, to)).toString('latin1', 0, 2);
    if (!start.startsWith(mark)) return start.trim() !== '';
    end = isWhole ? offset + to - from : HEADER_BYTES_MAX;
    return false;
  });
  return end;
}

/** The first records after the header. A stream is waited for until it has given a line of them. */
async function readRecords(source: Source, start: number): Promise<Buffer> {
  const range = { start, end: start + SAMPLE_BYTES };
  await endOfRecords(source, scannerFor(PLAIN_LINES, false), range, 1);
  await inTime(PRODUCER_WAIT_MS, source.reach(range.end));
  return readRange(source, range);
}
