import { scannerFor } from '../../records/formats.js';
import type { Input } from '../input.js';
import { countUntil, type CountedCut } from './count-records.js';

export interface CountedCutRequest {
  readonly from: number;
  readonly target: number;
  readonly exact: boolean;
  readonly recordsMax: number;
}

/** As `Input.cut`, but no later than after `recordsMax` records. The header is not counted. */
export async function cutCounted(input: Input, request: CountedCutRequest): Promise<CountedCut> {
  const { from, target, exact } = request;
  const start = Math.max(from, input.header.length);
  const isFinal = ({ at, records }: CountedCut): boolean => at >= target || records >= request.recordsMax;
  const countTo = (end: number): Promise<CountedCut> =>
    countUntil(input.source, scannerFor(input.format, start === 0), { start, end }, isFinal);
  // A stream is waited for only if what it has brought is too little.
  const arrived = await countTo(input.source.available);
  if (isFinal(arrived)) return arrived;
  const end = await input.cut(from, target, exact);
  const last = await countTo(end);
  return isFinal(last) || last.at === end ? last : { at: end, records: last.records + 1 };
}
