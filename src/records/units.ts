import type { Format } from '../model/format.js';
import { cutScannerFor, terminatorOf } from './formats.js';
import { Grouper, type StartTest } from './grouper.js';
import { boundariesIn } from './scanner.js';

/** Some of an input's bytes, from a place at which it may be cut. */
export interface Stretch {
  readonly bytes: Buffer;
  readonly isAtStart: boolean;
  readonly isAtEnd: boolean;
}

/** The places in a stretch at which the input may be cut: between records, and between groups or pairs. */
export function* cutsIn(
  { bytes, isAtStart, isAtEnd }: Stretch,
  format: Format,
  startsRecord: StartTest | undefined,
): Generator<number> {
  const scanned = boundariesIn(cutScannerFor(format, isAtStart), bytes);
  if (!format.grouping) return yield* scanned;
  const grouper = new Grouper(format.grouping, terminatorOf(format), startsRecord);
  let start = 0;
  const isCut = (end: number): boolean =>
    grouper.judge(bytes, start, end, true, start === 0) === 'newGroup' && start > 0;
  for (const end of scanned) {
    if (isCut(end)) yield start;
    start = end;
  }
  if (isAtEnd && start < bytes.length && isCut(bytes.length)) yield start;
}
