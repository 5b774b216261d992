import { KiB } from '../../model/limits.js';
import type { Source } from '../../model/source.js';

/** The most that is scanned between two turns of the event loop, so that the workers' pipes are kept full. */
export const SLICE_BYTES = 512 * KiB;

/** Reads overlap, so each takes a buffer of its own from here and puts it back. */
const freeBuffers: Buffer[] = [];

/**
 * Reads up to `SLICE_BYTES` of a source, and gives what `scan` makes of them. `scan` must not keep the bytes.
 */
export async function scanSlice<Result>(
  source: Source,
  offset: number,
  length: number,
  scan: (slice: Buffer) => Result,
): Promise<Result> {
  const buffer = freeBuffers.pop() ?? Buffer.allocUnsafeSlow(SLICE_BYTES);
  try {
    const slice = await source.read(buffer.subarray(0, Math.min(length, SLICE_BYTES)), offset);
    return scan(slice);
  } finally {
    freeBuffers.push(buffer);
  }
}
