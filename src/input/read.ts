import { GangsawError } from '../model/errors.js';
import type { Source, Supply } from '../model/source.js';
import type { Range } from '../model/range.js';
import { readAt } from '../posix/descriptor.js';

/** Copies what has arrived from `offset` on into `into`, and returns the part that it filled. */
export function readInto(source: Source, into: Buffer, offset: number): Buffer {
  const wanted = into.subarray(0, Math.max(0, Math.min(into.length, source.available - offset)));
  for (let filled = 0; filled < wanted.length;) {
    const { fd, position, length } = source.locate(offset + filled);
    const count = readAt(fd, wanted.subarray(filled, filled + length), position);
    if (count === 0) throwShort(source);
    filled += count;
  }
  return wanted;
}

export function readRange(source: Source, { start, end }: Range): Buffer {
  return readInto(source, Buffer.allocUnsafe(Math.min(end, source.available) - start), start);
}

/** For a read that found the end too soon. */
export function throwShort(source: Supply): never {
  source.verify();
  throw new GangsawError('the input was truncated during the run');
}

/** The range in chunks, each overwritten by the next. */
export function* chunksOf(source: Source, range: Range, scratch: Buffer): Generator<Buffer> {
  for (let offset = range.start; offset < Math.min(range.end, source.available);) {
    const chunk = readInto(source, scratch.subarray(0, Math.min(scratch.length, range.end - offset)), offset);
    offset += chunk.length;
    yield chunk;
  }
}
