// How the files that a sample's runs have left compare, run whole and in parts.
import { isLog } from '../model/footprint.js';
import { digestOf, withoutClock, type FileRule } from '../model/held-files.js';
import type { Difference, FileDiffers } from '../model/verdict.js';
import { countNewlines } from '../records/newlines.js';
import {
  agreementInLineCounts,
  agreementOf,
  couldAgree,
  firstDifferenceOf,
  hasRunId,
  isReordered,
  outputOfParts,
  type Agreement,
  type Compared,
  type Outputs,
} from './comparison.js';
import { linesOf } from './lines.js';
import type { SampleFile, SampleResult } from './ports.js';

const NO_BYTES: Buffer = Buffer.alloc(0);
const TIME_OF_DAY = /\d\d:\d\d:\d\d/;
/** At each end of a log. */
const ONCE_LINES_MAX = 50;

/** One file that can be joined. */
export interface AgreedFile {
  readonly rule: FileRule;
  /** What the second part's records have added to it. */
  readonly lines: readonly string[];
  /** It is an `{out:FILE}`. */
  readonly isDeclared: boolean;
  /** The second part has written none of it, so the rule says little. */
  readonly isOfFirstPart: boolean;
}

export type FilesAgreement =
  { readonly kind: 'agrees'; readonly files: ReadonlyMap<string, AgreedFile> } | FileDiffers;

/** `input` is the first part, and `again` a second run on it, which shows a clock or random ids in a file. */
export function filesAgreementOf(
  runs: Compared<SampleResult>,
  input: Buffer,
  again?: SampleResult,
): FilesAgreement {
  const files = new Map<string, AgreedFile>();
  const names = new Set([runs.joined, runs.first, runs.second].flatMap((run) => [...run.files.keys()]));
  for (const name of names) {
    const [first, second, joined] = [runs.first, runs.second, runs.joined].map((run) => run.files.get(name));
    const copies = { first, second, joined, copies: runs.copies };
    const isDeclared = joined?.kind === 'declared';
    const bytesAgain = again?.files.get(name)?.bytes;
    const agreed =
      isLog(name) && !isDeclared
        ? agreementOfLog(copies, input, bytesAgain)
        : agreementOfFile(copies, bytesAgain);
    // A container's records are compared as lines that nobody could read.
    if (!agreed && runs.joined.hasContainer) return { kind: 'fileDiffers', file: name };
    if (!agreed) return { kind: 'fileDiffers', file: name, difference: differenceOf(copies) };
    files.set(name, { ...agreed, isDeclared, isOfFirstPart: isDeclared ? !second?.bytes.length : !second });
  }
  return { kind: 'agrees', files };
}

/** Whether any run on the second part could make the files agree. */
export function filesCouldAgree(first: SampleResult, joined: SampleResult, copies: number): boolean {
  return [...joined.files].every(
    ([name, { bytes }]) => isLog(name) || couldAgree(first.files.get(name)?.bytes ?? NO_BYTES, bytes, copies),
  );
}

type Copies = Compared<SampleFile | undefined>;
type Found = Pick<AgreedFile, 'rule' | 'lines'> | undefined;

function differenceOf(copies: Copies): Difference | undefined {
  const outputs = outputsOf(copies);
  const difference = firstDifferenceOf(outputs.joined, outputOfParts(outputs));
  return difference.whole === difference.parts ? undefined : difference;
}

function agreementOfFile(copies: Copies, again: Buffer | undefined): Found {
  const { first, second, joined } = copies;
  if (!joined || !(first ?? second)) return undefined;
  const present = [first, second].filter((file) => file !== undefined);
  if (present.some(({ kind }) => (kind === 'appended') !== (joined.kind === 'appended'))) return undefined;
  const isSame = joined.kind !== 'declared' && present.every(({ bytes }) => bytes.equals(joined.bytes));
  if (isSame) return { rule: { kind: 'same', digest: digestOf(joined.bytes) }, lines: [] };
  const outputs = outputsOf(copies);
  const agreement = agreementOf(outputs, undefined) ?? agreementInNoise(outputs, again);
  if (!agreement) return undefined;
  const { headerLines, trailer, lines } = agreement;
  return { rule: { kind: 'joined', headerLines, trailer }, lines };
}

/** A file that holds no line for any record, and differs, is a report. */
function agreementInNoise(outputs: Outputs, again: Buffer | undefined): Agreement | undefined {
  const { first } = outputs;
  if (!again || again.equals(first) || isReordered(first, again) || hasRunId(first, again)) return undefined;
  if (linesOf(first).length !== linesOf(again).length) return undefined;
  const agreement = agreementInLineCounts(outputs, again);
  return agreement?.lines.length ? agreement : undefined;
}

/** A file with a log's name may still hold results: it grows with the records, and tells no time. */
function agreementOfLog(copies: Copies, input: Buffer, again: Buffer | undefined): Found {
  const log: Found = { rule: { kind: 'log', onceLines: onceLinesOf(copies) }, lines: [] };
  const { first, joined } = outputsOf(copies);
  // A logger appends. A file that is made anew and stays empty may be for rare results.
  if (joined.length === 0 && copies.joined?.kind !== 'appended') return agreementOfFile(copies, undefined);
  if (!copies.first || countNewlines(joined) < countNewlines(first) + copies.copies) return log;
  const agreed = agreementOfFile(copies, undefined);
  const [time] = TIME_OF_DAY.exec(first.toString('latin1')) ?? [];
  const isNoisy = again?.equals(first) === false || (time !== undefined && !input.includes(time));
  const hasTrailer = agreed?.rule.kind === 'joined' && agreed.rule.trailer !== undefined;
  return isNoisy && (!agreed || hasTrailer) ? log : agreed;
}

/** The lines that each run has written once, however many records it had. */
function onceLinesOf({ first, second, joined }: Copies): string[] {
  const [ofFirst = [], ...others] = [first, second, joined].map((file) =>
    linesOf(file?.bytes ?? NO_BYTES).map(withoutClock),
  );
  const isOnceIn = (lines: readonly string[], line: string): boolean =>
    lines.includes(line) && lines.indexOf(line) === lines.lastIndexOf(line);
  const atEnds = new Set([...ofFirst.slice(0, ONCE_LINES_MAX), ...ofFirst.slice(-ONCE_LINES_MAX)]);
  return [...atEnds].filter((line) => [ofFirst, ...others].every((lines) => isOnceIn(lines, line)));
}

function outputsOf({ first, second, joined, copies }: Copies): Outputs {
  const bytesOf = (file: SampleFile | undefined): Buffer => file?.bytes ?? NO_BYTES;
  return { first: bytesOf(first), second: bytesOf(second), joined: bytesOf(joined), copies };
}
