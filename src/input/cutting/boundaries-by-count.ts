import type { Range } from '../../model/range.js';
import { cutScannerFor, descriptorOf, terminatorOf } from '../../records/formats.js';
import { Grouper } from '../../records/grouper.js';
import type { Input } from '../input.js';
import { startTestOf } from './record-start.js';
import { walkRecords } from './walk.js';

/**
 * The offsets at which a range may be cut, each at the index of how many of a module's records lie before it.
 * A count that would part a group has none. The range starts past the header, and is read up to the first
 * boundary that has `count` records before it. Unset where its records cannot be counted.
 */
export async function boundariesByCount(
  { source, format }: Input,
  range: Range,
  count: number,
): Promise<(number | undefined)[] | undefined> {
  const descriptor = descriptorOf(format);
  const { grouping } = format;
  const grouper = grouping && new Grouper(grouping, terminatorOf(format), startTestOf(format));
  const boundaries: (number | undefined)[] = [];
  let counted = 0;
  let isCountable = true;

  const recordsIn = (piece: Buffer): number => {
    const ends = descriptor.recordEndsIn?.(format, piece, [piece.length]);
    return (ends?.length ?? 1) * (grouping?.isPaired ? 2 : 1);
  };
  const visit = (bytes: Buffer, from: number, to: number, offset: number, isWhole: boolean): boolean => {
    const standing = grouper?.judge(bytes, from, to, isWhole, offset === range.start) ?? 'newGroup';
    const isBoundary = standing === 'newGroup' || offset === range.start;
    if (isBoundary) boundaries[counted] = offset;
    if (isBoundary && counted >= count) return true;
    // The unseen part of a long piece may hold further rows.
    isCountable = isWhole || descriptor.recordEndsIn === undefined;
    if (standing !== 'sameRecord') counted += recordsIn(bytes.subarray(from, to));
    return !isCountable;
  };

  const end = await walkRecords(source, cutScannerFor(format, range.start === 0), range, visit);
  boundaries[counted] = end;
  return isCountable && counted >= count ? boundaries : undefined;
}
