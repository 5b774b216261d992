import { ClosedRange } from '../input/closed-range.js';
import type { Input } from '../input/input.js';
import { chunksOf, readRange } from '../input/read.js';
import type { Format } from '../model/format.js';
import { KiB } from '../model/limits.js';
import type { AttemptRequest } from '../model/ports.js';
import type { Range } from '../model/range.js';
import { descriptorOf, terminatorOf } from '../records/formats.js';
import type { JobSetup } from './job-setup.js';
import { repeatsHeader } from './shape.js';

const RECORD_CHUNK_BYTES = 64 * KiB;

/** Makes a work a whole document, where its format frames the records as a JSON array's brackets do. */
export function framed(request: AttemptRequest, { input, spec, shape, runner }: JobSetup): AttemptRequest {
  const { framing } = descriptorOf(input.format);
  const { range } = request;
  const hasEnd = range.end !== Infinity;
  if (!framing || !shape.divisible || !hasEnd || !repeatsHeader(spec, input)) return request;
  if (range.end <= input.header.length && range.end < input.source.size)
    return { ...request, header: framing.close(input.header), range: { start: 0, end: 0 } };
  const source = new ClosedRange(request.source, range.end, framing.closingByte);
  // An agent may have gone past the boundary by the time it hears of a trim.
  const boundary = async (offset: number): Promise<number> =>
    runner.isRemote ? range.end : source.trim(offset, (target) => request.boundary(target));
  return { ...request, source, boundary };
}

/** What follows each record in the `--rejects` file. An array's elements go there one after another. */
export function rejectTerminatorOf(format: Format): Buffer {
  return Buffer.from(descriptorOf(format).framing ? '\n' : terminatorOf(format), 'latin1');
}

/** A record as the `--rejects` file is to have it. */
export async function* rejectedRecord({ source, format }: Input, range: Range): AsyncGenerator<Buffer> {
  const { framing } = descriptorOf(format);
  if (!framing) return yield* chunksOf(source, range, Buffer.allocUnsafe(RECORD_CHUNK_BYTES));
  const record = await readRange(source, range);
  yield framing.unframe(record) ?? record;
  yield rejectTerminatorOf(format);
}
