import { analysisOf, takesArrays } from '../../commands/split-plan.js';
import { Input } from '../../input/input.js';
import { SAMPLE_BYTES, readStart } from '../../input/read-start.js';
import { LINES_END_IN_CR, type Reading } from '../../input/settle.js';
import { GangsawError } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import type { Source } from '../../model/source.js';
import { isBinary } from '../../records/binary.js';
import {
  descriptorNamed,
  formatNameOf,
  possibleFormats,
  type FormatName,
  type RecordOptions,
} from '../../records/formats.js';
import { startsOneArray } from '../../records/formats/json.js';
import { LF, withoutBom } from '../../records/scanner.js';
import { isFieldNumber } from '../../records/settle-grouping.js';
import { isUtf16 } from '../../records/utf16.js';
import type { CommandSpec } from '../command/command-spec.js';
import { readContainer, type ContainerRequest } from './open-container.js';

/** How far a JSON file's first line is read, to learn whether other values follow it. */
const FIRST_LINE_BYTES_MAX = 4 * MiB;
const BINARY = 'it is binary data (--format says where it may be cut)';

/** Settles how a source's records are read for one command. */
export async function readRecords(path: string, source: Source, request: ContainerRequest): Promise<Input> {
  const { options, spec } = request;
  const contained = await readContainer(source, request);
  if (contained) return contained;
  const { name, settings } = await readingOf(path, source, options, spec);
  const input = await Input.read(source, name, settings, spec.outputHeader === undefined);
  // A filter can be given all of it, but a module would take it for one record.
  if (input.indivisible === LINES_END_IN_CR && spec.header === 'context')
    throw new GangsawError(LINES_END_IN_CR);
  const isSaidToBeText = options.format !== undefined || options.delimiter !== undefined;
  if (!isSaidToBeText && mayReadBinary(spec, input.sample)) input.indivisible ??= BINARY;
  return input;
}

/** The format and the settings by which a source is read for one command. */
export async function readingOf(
  path: string,
  source: Source,
  options: RecordOptions,
  spec: CommandSpec,
): Promise<Reading> {
  const name = await formatFor(path, source, options, spec);
  const listed = { path: source.contentName ?? path, source, name };
  const header =
    options.header ??
    (spec.each
      ? await (await import('./list-reading.js')).listHeaderOf(listed, options, spec.each)
      : await impliedHeader(name, source, options, spec));
  const headerOf = overriddenFormat(source.contentName ?? path, options);
  const countsLines = analysisOf(spec.splitRequest)?.reads === 'fastq';
  return { name, settings: Object.assign({}, options, { header, headerOf, countsLines }) };
}

/**
 * The flags decide an input's format, and then its extension. Failing those, its start is looked at, so that
 * a filter is not handed half a record. That is skipped for a command which is known to treat each line by
 * itself.
 */
async function formatFor(
  path: string,
  source: Source,
  options: RecordOptions,
  spec: CommandSpec,
): Promise<FormatName> {
  const named = formatNameOf(source.contentName ?? path, options);
  // A container's own bytes are read as any others are.
  if (descriptorNamed(named).content === 'contained') return 'lines';
  if (named === 'json') return jsonOrLines(source, options, spec);
  const flags = [options.format, options.delimiter, options.linesPerRecord];
  const isSettled = named !== 'lines' || flags.some((flag) => flag !== undefined);
  return isSettled ? named : recogniseFormat(path, source, options, spec);
}

/** How many records the header has, where the command or `--group-by` overrides the format's own rule. */
async function impliedHeader(
  name: FormatName,
  source: Source,
  options: RecordOptions,
  spec: CommandSpec,
): Promise<number | undefined> {
  const needsNoHeader = options.format === undefined && options.groupBy === undefined && dropsHeader(spec);
  if (descriptorNamed(name).headerMark !== undefined && needsNoHeader) return 0;
  return (await namesColumnOfLines(name, source, options)) ? 1 : undefined;
}

async function recogniseFormat(
  path: string,
  source: Source,
  { header, groupBy, paired, batch }: RecordOptions & { batch?: number },
  spec: CommandSpec,
): Promise<FormatName> {
  if (spec.each) return (await import('./list-reading.js')).listFormatOf(source, spec.each);
  const mayNeedWholeRecords =
    spec.worker.kind === 'filter' && spec.header !== 'first' && header === undefined;
  const looksAtRecords = groupBy !== undefined || paired === true || batch !== undefined;
  if (!mayNeedWholeRecords && !looksAtRecords)
    return takesArrays(spec.splitRequest) && header === undefined ? jsonOrLines(source, {}, spec) : 'lines';
  if (spec.reads === 'table') return 'csv';
  const hasFileName = path !== '-' && !path.startsWith('/dev/');
  const namesColumn = groupBy !== undefined && !isFieldNumber(groupBy);
  const candidates = possibleFormats(await readStart(source, 1), hasFileName && !namesColumn).filter(
    ({ framing }) => !framing || (readsElements(spec) && !paired),
  );
  if (candidates.length === 0) return 'lines';
  const sample = await readStart(source, SAMPLE_BYTES);
  return candidates.find(({ recognition }) => recognition?.isCertain(sample))?.name ?? 'lines';
}

/** A `.json` file may hold an array, JSON Lines, or one value of another kind. */
async function jsonOrLines(source: Source, options: RecordOptions, spec: CommandSpec): Promise<FormatName> {
  const isDemanded = options.format !== undefined;
  const wantsLines = options.paired === true || options.recordStart !== undefined;
  if (!isDemanded && (wantsLines || !readsElements(spec))) return 'lines';
  let sample = await readStart(source, SAMPLE_BYTES);
  if (startsOneArray(sample) && !sample.includes(LF)) sample = await readStart(source, FIRST_LINE_BYTES_MAX);
  if (startsOneArray(sample)) return 'json';
  const [firstLine = ''] = withoutBom(sample).toString('latin1').trimStart().split('\n', 1);
  const spansLines = /[{[,:]$/.test(firstLine.trimEnd()) && sample.includes(LF);
  if (isDemanded && spansLines && !isUtf16(sample))
    throw new GangsawError('--format json needs one top-level array, and the input is another kind of JSON');
  return 'lines';
}

/** Whether the command could take an array's elements, and is not known to go by lines. */
function readsElements(spec: CommandSpec): boolean {
  return (
    takesArrays(spec.splitRequest) ||
    (analysisOf(spec.splitRequest)?.reads === undefined && spec.header !== 'first')
  );
}

/** As `grep -v '^#' | …` does. Such a pipeline knows header lines by their mark, and needs none repeated. */
function dropsHeader({ splitRequest }: CommandSpec): boolean {
  return analysisOf(splitRequest)?.headerHazard !== undefined;
}

/** A worker that is no filter was written for gangsaw's lines, so only a packed format is kept from it. */
function mayReadBinary({ worker, header, reads, each }: CommandSpec, sample: Buffer): boolean {
  if (each || header === 'first' || reads !== undefined) return false;
  return worker.kind === 'filter' ? isBinary(sample) : sample.toString('hex', 0, 3) === '1f8b08';
}

/** Whether `--group-by` gives a name that only a first line of column names could explain. */
async function namesColumnOfLines(
  name: FormatName,
  source: Source,
  { groupBy }: RecordOptions,
): Promise<boolean> {
  if (name !== 'lines' || groupBy === undefined || isFieldNumber(groupBy)) return false;
  const start = withoutBom(await readStart(source, SAMPLE_BYTES));
  return !/^\s*\{/.test(start.toString('latin1', 0, 256));
}

/** The format with a header that the path names, where `--lines-per-record` or `--delimiter` is given. */
function overriddenFormat(path: string, options: RecordOptions): FormatName | undefined {
  const { format, delimiter, linesPerRecord, separator, escape } = options;
  if (format !== undefined || (delimiter === undefined && linesPerRecord === undefined)) return undefined;
  const name = formatNameOf(path, { separator, escape });
  const descriptor = descriptorNamed(name);
  return descriptor.content === 'table' || descriptor.headerMark !== undefined ? name : undefined;
}
