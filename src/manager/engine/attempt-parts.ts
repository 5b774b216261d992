// A module's host reports which of a failed attempt's records have succeeded. It counts in records, and the
// plan in bytes, so the report is turned into parts here.
import { boundariesByCount } from '../../input/cutting/boundaries-by-count.js';
import type { Input } from '../../input/input.js';
import type { Range } from '../../model/range.js';
import { Spool, type SpoolStore, type SpoolView } from '../../output/spool.js';
import type { Part } from '../../plan/facts.js';
import { chunksIn } from '../../protocol/held-part.js';
import type { RecordReport } from '../../protocol/record-report.js';

/** `outputStart` is where the part's output lies in its attempt's. */
export type PlacedPart = Part & { readonly outputStart: number };

type Boundaries = readonly (number | undefined)[];

/** The parts of an attempt whose output ends in a report. Unset where that does not fit the range. */
export async function partsOf(
  input: Input,
  range: Range,
  output: SpoolView,
  reportBytes: number,
): Promise<PlacedPart[] | undefined> {
  const report = JSON.parse(output.read(output.size - reportBytes).toString()) as RecordReport;
  const reported = report.stretches.reduce((sum, [records]) => sum + records, 0);
  const body = { start: Math.max(range.start, input.header.length), end: range.end };
  const boundaries = await boundariesByCount(input, body, reported - report.headerRecords);
  return boundaries && divide(range.start, report, boundaries);
}

/** A copy of one part's output, which the caller owns. */
export function outputOfPart(part: PlacedPart, ofAttempt: SpoolView, store: SpoolStore): Spool {
  const range = { start: part.outputStart, end: part.outputStart + part.outputBytes };
  return Spool.from(store, chunksIn(ofAttempt, range));
}

/**
 * A part can end only at a boundary. So a failed record takes its whole group with it, and with the group any
 * stretch that reaches into it.
 */
function divide(start: number, { headerRecords, stretches }: RecordReport, ends: Boundaries): PlacedPart[] {
  const parts: PlacedPart[] = [];
  /** The records past the header, and the output, up to the end of the present stretch. */
  const seen = { records: -headerRecords, outputBytes: 0 };
  /** The same up to the end of the last part. */
  let taken = { ...seen };

  for (const [records, outputBytes, reason] of stretches) {
    seen.records += records;
    seen.outputBytes += outputBytes;
    const isAtBoundary = ends[seen.records] !== undefined;
    if (reason === undefined && !isAtBoundary) continue;

    const part: PlacedPart = {
      start: parts.at(-1)?.end ?? start,
      end: boundaryFrom(ends, seen.records),
      firstRecordEnd: boundaryFrom(ends, Math.max(0, taken.records) + 1),
      outputStart: taken.outputBytes,
      outputBytes: seen.outputBytes - taken.outputBytes,
      failure: reason === undefined ? undefined : { kind: 'saidFail', reason },
    };
    addPart(parts, part);
    taken = { ...seen };
    // The next stretch begins inside the failed part.
    if (!isAtBoundary) break;
  }
  return parts;
}

/** Records that have succeeded side by side are one part. */
function addPart(parts: PlacedPart[], part: PlacedPart): void {
  const last = parts.at(-1);
  if (!last || last.failure || part.failure) parts.push(part);
  else parts[parts.length - 1] = { ...last, end: part.end, outputBytes: last.outputBytes + part.outputBytes };
}

/** The first boundary with at least so many records before it, or else the last that is known. */
function boundaryFrom(boundaries: Boundaries, records: number): number {
  for (let count = Math.min(records, boundaries.length - 1); ; count++) {
    const boundary = boundaries[count];
    if (boundary !== undefined) return boundary;
  }
}
