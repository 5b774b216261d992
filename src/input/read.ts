import { GangsawError } from '../model/errors.js';
import { invariant } from '../model/invariant.js';
import type { Range } from '../model/range.js';
import type { Extent, FeedSource, Source } from '../model/source.js';
import { readAt } from '../posix/descriptor.js';

/** The bytes of a range, as far as they have arrived. */
export function readRange(source: Source, range: Range): Promise<Buffer> {
  return source.read(bufferFor(source, range), range.start);
}

/** The bytes of a range in chunks, as far as they have arrived. Each chunk is overwritten by the next. */
export async function* chunksOf(source: Source, range: Range, scratch: Buffer): AsyncGenerator<Buffer> {
  for (let offset = range.start; offset < Math.min(range.end, source.available);) {
    const chunk = await source.read(
      scratch.subarray(0, Math.min(scratch.length, range.end - offset)),
      offset,
    );
    offset += chunk.length;
    yield chunk;
  }
}

/** Throws the reason why a read found the end too soon. */
export function throwTruncated(source: FeedSource): never {
  source.verify();
  throw new GangsawError('the input was truncated during the run');
}

// The rest of this file reads without waiting, which only a source with a descriptor allows.

export function extentAt(source: Source, offset: number): Extent {
  invariant(source.locate !== undefined, 'a synchronous read of a source with no descriptor');
  return source.locate(offset);
}

/** As `Source.read`. */
export function readIntoSync(source: Source, into: Buffer, offset: number): Buffer {
  const arrivedBytes = Math.max(0, source.available - offset);
  const wanted = into.subarray(0, Math.min(into.length, arrivedBytes));
  for (let filled = 0; filled < wanted.length;) {
    const { fd, position, length } = extentAt(source, offset + filled);
    const count = readAt(fd, wanted.subarray(filled, filled + length), position);
    if (count === 0) throwTruncated(source);
    filled += count;
  }
  return wanted;
}

export function readRangeSync(source: Source, range: Range): Buffer {
  return readIntoSync(source, bufferFor(source, range), range.start);
}

export function* chunksOfSync(source: Source, range: Range, scratch: Buffer): Generator<Buffer> {
  for (let offset = range.start; offset < Math.min(range.end, source.available);) {
    const chunk = readIntoSync(
      source,
      scratch.subarray(0, Math.min(scratch.length, range.end - offset)),
      offset,
    );
    offset += chunk.length;
    yield chunk;
  }
}

function bufferFor(source: Source, { start, end }: Range): Buffer {
  return Buffer.allocUnsafe(Math.min(end, source.available) - start);
}
