import { GangsawError } from '../model/errors.js';
import type { Dialect, Field, Format, Grouping, MateName, RecordSettings } from '../model/format.js';
import { excerpt } from '../model/text.js';
import { decoded, indexOfName, lastLineOf, listed } from './columns.js';
import { fieldsOf } from './csv-layout.js';
import type { Columns, FormatDescriptor } from './descriptor.js';
import { objectIn } from './group-key.js';
import { nameOf, showsFastaPairs, showsPair } from './mates.js';
import { boundariesIn, withoutBom } from './scanner.js';

const RECORDS_JUDGED = 200;
/** Plain lines have a separator where at least this share of them hold it. */
const SEPARATED_SHARE_MIN = 0.8;

/** An input whose format and header are settled. */
export interface SettledStart {
  readonly descriptor: FormatDescriptor;
  readonly format: Format;
  readonly header: Buffer;
  /** The first bytes after the header. */
  readonly sample: Buffer;
  /** The sample reaches the input's end. */
  readonly isComplete: boolean;
}

/** Which records must stay together, if any. Throws where `--group-by` names no field of the input. */
export function settleGrouping(start: SettledStart, settings: RecordSettings): Grouping | undefined {
  const { recordStart, groupBy, paired } = settings;
  const matesBy = paired ? undefined : mateNameOf(start, settings);
  const fields = groupBy === undefined ? undefined : findFields(start, String(groupBy));
  if (recordStart === undefined && !fields && !matesBy && !paired) return undefined;
  return { recordStart, fields, matesBy, isPaired: paired };
}

/** How mates are known, where neighbouring records may be such. */
function mateNameOf(start: SettledStart, { recordStart, groupBy }: RecordSettings): MateName | undefined {
  const { name: format } = start.descriptor;
  if (format === 'fastq') {
    const names = readNames(start);
    // Reads may be too long for the sample to hold two.
    return names.length < 2 || showsPair(names) ? 'title' : undefined;
  }
  if (recordStart !== undefined || groupBy !== undefined) return undefined;
  if (format === 'fasta') return showsFastaPairs(readNames(start)) ? 'title' : undefined;
  // An aligner writes all of a read's alignments, and its mate's, side by side.
  if (format === 'bam') return 'read_name';
  return format === 'sam' ? 'QNAME' : undefined;
}

/** Whether a `--group-by` value counts fields. Otherwise it names one. */
export function isFieldNumber(field: string | number): boolean {
  return /^\s*\d+\s*$/.test(String(field));
}

function readNames(start: SettledStart): string[] {
  return firstRecords(start).map((record) => nameOf(record, 0, record.length));
}

function firstRecords({ descriptor, format, header, sample, isComplete }: SettledStart): Buffer[] {
  const records: Buffer[] = [];
  let from = 0;
  for (const end of boundariesIn(descriptor.createScanner(format, header.length === 0), sample)) {
    records.push(sample.subarray(from, end));
    from = end;
    if (records.length === RECORDS_JUDGED) return records;
  }
  return isComplete && from < sample.length ? [...records, sample.subarray(from)] : records;
}

/** Several fields are several ways to read the same lines. */
function findFields(start: SettledStart, wanted: string): Field[] {
  const { descriptor, format, header, sample } = start;
  const records = firstRecords(start).filter((record) => record.toString('latin1').trim() !== '');
  if (header.length === 0 && sample.length === 0) return [];
  const holdsObjects = /^\s*\{/.test(withoutBom(sample).toString('latin1', 0, 256));
  if (descriptor.framing || (holdsObjects && !isFieldNumber(wanted))) return [findMember(records, wanted)];
  const namesRow = lastLineOf(header, descriptor, format);
  const known = descriptor.columnsOf?.(format, namesRow);
  const readings = known ? [known] : readingsOfLines(records, namesRow, descriptor.content === 'sequences');
  const fields = readings.flatMap((reading) => fieldIn(reading, records, wanted) ?? []);
  if (fields.length > 0) return fields;
  const names = (readings[0]?.names ?? []).map(decoded).filter(Boolean);
  if (names.length > 0) throw noSuchField(wanted, `its columns are ${listed(names)}`);
  const width = Math.max(1, ...readings.map((reading) => widestOf(records, reading.dialect)));
  throw noSuchField(wanted, `its columns have no names, and are numbered from 1 to ${width}`);
}

/** With no dialect, the fields are words. */
type Reading = Omit<Columns, 'dialect'> & { readonly dialect?: Dialect };

/**
 * Tabs settle it. A comma in each line may be a separator or part of a log's time stamp, so then both it and
 * white space are kept, and the input is cut only where the field changes under each.
 */
function readingsOfLines(records: readonly Buffer[], namesRow: Buffer, areTitles: boolean): Reading[] {
  const isInMost = (separator: string): boolean =>
    records.filter((record) => record.includes(separator)).length >= SEPARATED_SHARE_MIN * records.length;
  const by = (dialect: Dialect): Reading => ({ dialect, names: fieldsOf(namesRow, dialect) });
  const byWords = { names: wordsOf(namesRow) };
  if (areTitles) return [byWords];
  if (records.length > 0 && isInMost('\t')) return [by({ separators: '\t', isUnquoted: true })];
  return [...[',', ';', '|'].filter(isInMost).map((separators) => by({ separators })), byWords];
}

function fieldIn({ dialect, names }: Reading, records: readonly Buffer[], wanted: string): Field | undefined {
  const width = Math.max(names.length, widestOf(records, dialect));
  const isCounted = isFieldNumber(wanted) && (Number(wanted) <= width || records.length === 0);
  const index = isCounted ? Number(wanted) - 1 : indexOfName(names.map(decoded), wanted);
  if (index < 0) return undefined;
  return dialect ? { kind: 'column', index, dialect } : { kind: 'word', index };
}

function findMember(records: readonly Buffer[], wanted: string): Field {
  const objects = records.map((record) => objectIn(record.toString()) ?? {});
  const names = [...new Set(objects.flatMap((object) => Object.keys(object)))];
  const name = names[indexOfName(names, wanted)];
  const isEmpty = records.every((record) => record.toString().trim() === ']');
  if (name !== undefined || isEmpty) return { kind: 'member', name: name ?? wanted };
  throw noSuchField(wanted, names.length > 0 ? `its keys are ${listed(names)}` : 'its records have no keys');
}

function widestOf(records: readonly Buffer[], dialect: Dialect | undefined): number {
  return Math.max(
    0,
    ...records.map((record) => (dialect ? fieldsOf(record, dialect) : wordsOf(record)).length),
  );
}

function wordsOf(record: Buffer): string[] {
  const [line = ''] = withoutBom(record).toString('latin1').split('\n', 1);
  return line.split(/[ \t\r]+/).filter(Boolean);
}

function noSuchField(wanted: string, whatThereIs: string): GangsawError {
  return new GangsawError(
    `--group-by names ${excerpt(wanted)}, which the input does not have; ${whatThereIs}`,
  );
}
