import { KiB } from '../model/limits.js';
import type { Difference } from '../model/verdict.js';
import { LF } from '../records/scanner.js';
import { differenceAt, linesOf } from './lines.js';

/** What a sample's parts have given, and the joined sample, which has so many `copies` of the second. */
export interface Compared<Given> {
  readonly first: Given;
  readonly second: Given;
  readonly joined: Given;
  readonly copies: number;
}

export type Outputs = Compared<Buffer>;

/** The outputs agree once the second part's loses `headerLines` and `trailer`. It then has `lines` left. */
export interface Agreement {
  readonly headerLines: number;
  readonly trailer?: string;
  readonly lines: readonly string[];
}

export const COLUMN_BREAK = /[\s,;|]+/;
const RANDOM_ID = /\b[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}\b/gi;
/** In fewer lines, an id could be one record's. */
const RUN_ID_LINES_MIN = 5;
/** A longer ending that every run has is the result of another input, which each work would make again. */
const TRAILER_BYTES_MAX = 64 * KiB;
const NUMBER = /-?\d+(?:\.\d+)?/g;

/**
 * `givenHeaderLines` is --output-header. Otherwise the dropped lines must be the ones that open the first
 * output.
 */
export function agreementOf(outputs: Outputs, givenHeaderLines: number | undefined): Agreement | undefined {
  const { first, second, joined, copies } = outputs;
  const keptBytes = (joined.length - first.length) / copies;
  if (!Number.isInteger(keptBytes) || keptBytes < 0 || keptBytes > second.length) return undefined;
  // The shortest trailer comes first, and a header takes the rest.
  for (
    let bytes = 0;
    bytes <= Math.min(second.length - keptBytes, first.length, TRAILER_BYTES_MAX);
    bytes++
  ) {
    if (bytes > 0 && first[first.length - bytes] !== second[second.length - bytes]) break;
    const startsLine = bytes === 0 || bytes === second.length || second[second.length - bytes - 1] === LF;
    const agreement = startsLine
      ? agreementWithTrailer(outputs, keptBytes, bytes, givenHeaderLines)
      : undefined;
    if (agreement) return agreement;
  }
  return undefined;
}

function agreementWithTrailer(
  { first, second, joined, copies }: Outputs,
  keptBytes: number,
  trailerBytes: number,
  givenHeaderLines: number | undefined,
): Agreement | undefined {
  const header = second.subarray(0, second.length - keptBytes - trailerBytes);
  const kept = second.subarray(header.length, header.length + keptBytes);
  const trailer = second.subarray(header.length + keptBytes);
  const headerLines = linesOf(header);
  if (headerLines.at(-1)?.endsWith('\n') === false) return undefined;
  const isHeader =
    givenHeaderLines === undefined
      ? first.subarray(0, header.length).equals(header)
      : second.length === 0 || headerLines.length === givenHeaderLines;
  if (!isHeader) return undefined;
  const parts = [
    first.subarray(0, first.length - trailerBytes),
    ...Array<Buffer>(copies).fill(kept),
    trailer,
  ];
  if (!joined.equals(Buffer.concat(parts))) return undefined;
  const agreement = { headerLines: givenHeaderLines ?? headerLines.length, lines: linesOf(kept) };
  return trailerBytes === 0 ? agreement : { ...agreement, trailer: trailer.toString('latin1') };
}

/** Whether any output for the second part could agree. If not, no header rule is worth a run. */
export function couldAgree(first: Buffer, joined: Buffer, copies: number): boolean {
  let common = 0;
  while (common < first.length && first[common] === joined[common]) common++;
  const second = joined.subarray(common, common + (joined.length - first.length) / copies);
  const parts = [first.subarray(0, common), ...Array<Buffer>(copies).fill(second), first.subarray(common)];
  return joined.equals(Buffer.concat(parts));
}

/** For a command that prints something else each time. `again` is a second output for the first part. */
export function agreementInLineCounts(outputs: Outputs, again: Buffer): Agreement | undefined {
  const first = linesOf(outputs.first);
  const second = linesOf(outputs.second);
  const joined = linesOf(outputs.joined);
  const keptLines = (joined.length - first.length) / outputs.copies;
  if (!Number.isInteger(keptLines) || keptLines < 0 || keptLines > second.length) return undefined;
  const headerLines = second.length - keptLines;
  const lines = second.slice(headerLines);
  const expected = [...first, ...Array<string[]>(outputs.copies).fill(lines).flat()];
  const secondTime = linesOf(again);
  const varying = varyingColumnsOf(first, secondTime);
  if (varying && differInSteadyColumns(expected.slice(first.length), joined.slice(first.length), varying))
    return undefined;
  if (headerLines === 0) return { headerLines, lines };
  // The counts cannot tell a header from a closing line, but the lines' shapes can.
  const variesInHeaderAlone = first.every((line, index) => index < headerLines || line === secondTime[index]);
  const isLike = (line: string, index: number): boolean =>
    variesInHeaderAlone && index >= headerLines
      ? line === joined[index]
      : shapeOf(line) === shapeOf(joined[index] ?? '');
  return expected.every(isLike) ? { headerLines, lines } : undefined;
}

/** The columns in which two outputs for one input differ. Unset where their lines do not align that way. */
function varyingColumnsOf(one: readonly string[], other: readonly string[]): Set<number> | undefined {
  const varying = new Set<number>();
  for (const [index, line] of one.entries()) {
    const columns = line.split(COLUMN_BREAK);
    const otherColumns = (other[index] ?? '').split(COLUMN_BREAK);
    if (columns.length !== otherColumns.length) return undefined;
    for (const [column, text] of columns.entries()) if (text !== otherColumns[column]) varying.add(column);
  }
  return varying;
}

/** A counter beside a random id shows in most lines. A duration that is nearly always 0 shows in few. */
function differInSteadyColumns(
  one: readonly string[],
  other: readonly string[],
  varying: Set<number>,
): boolean {
  const steadyPartOf = (line: string = ''): string =>
    line
      .split(COLUMN_BREAK)
      .filter((_, column) => !varying.has(column))
      .join(' ');
  const differing = one.filter((line, index) => steadyPartOf(line) !== steadyPartOf(other[index]));
  return differing.length > one.length / 2;
}

/** A line with its numbers, times and ids made alike. */
export function shapeOf(line: string): string {
  return line.replace(/[\w.:+-]+/g, (word) => (/\d/.test(word) ? '0' : word));
}

/** Whether most lines of an output share an id, such as a UUID, that another run's output lacks. */
export function hasRunId(output: Buffer, again: Buffer): boolean {
  const lines = linesOf(output);
  const isRunId = (id: string): boolean =>
    !again.includes(id) && lines.filter((line) => line.includes(id)).length > lines.length / 2;
  const middle = lines.length < RUN_ID_LINES_MIN ? undefined : lines[lines.length >> 1];
  return middle?.match(RANDOM_ID)?.some(isRunId) === true;
}

export function isReordered(one: Buffer, other: Buffer): boolean {
  return linesOf(one).sort().join('') === linesOf(other).sort().join('');
}

export function firstDifferenceOf(wholeOutput: Buffer, partsOutput: Buffer): Difference {
  const whole = linesOf(wholeOutput);
  const parts = linesOf(partsOutput);
  let index = 0;
  while (index < whole.length && whole[index] === parts[index]) index++;
  return differenceAt(index, whole[index], parts[index]);
}

/** The parts' outputs in turn. The later ones lose a header: the lines that open all three outputs. */
export function outputOfParts({ first, second, joined, copies }: Outputs): Buffer {
  const [firsts, seconds, wholes] = [linesOf(first), linesOf(second), linesOf(joined)];
  let headerLines = 0;
  const opensAll = (index: number): boolean =>
    seconds[index] === firsts[index] && seconds[index] === wholes[index];
  while (headerLines < seconds.length && opensAll(headerLines)) headerLines++;
  // A line that the whole output has again is a record's, and an output that is all header is an answer.
  const isHeader = headerLines < seconds.length && wholes[firsts.length] !== seconds[0];
  const later = Buffer.from(seconds.slice(isHeader ? headerLines : 0).join(''), 'latin1');
  return Buffer.concat([first, ...Array<Buffer>(copies).fill(later)]);
}

/** Whether the outputs differ in their numbers alone, and the joined sample's are the sums of the parts'. */
export function addsUp({ first, second, joined, copies }: Outputs): boolean {
  const texts = [first, second, joined].map((output) => output.toString('latin1'));
  const frames = new Set(texts.map((text) => text.replace(NUMBER, '0').replaceAll(' ', '')));
  const [firsts = [], seconds = [], sums = []] = texts.map((text) => text.match(NUMBER)?.map(Number));
  const isSum = (sum: number, index: number): boolean =>
    Math.abs((firsts[index] ?? NaN) + copies * (seconds[index] ?? NaN) - sum) <= Math.abs(sum) * 1e-5;
  return frames.size === 1 && sums.length > 0 && sums.every(isSum);
}
