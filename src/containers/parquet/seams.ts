// Where one Parquet file ends and another starts, in bytes that hold several.
import { MiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import type { Readable } from '../../protocol/output-parts.js';
import { MAGIC } from './footer.js';

export const SEAM = Buffer.concat([MAGIC, MAGIC]);

/** The parts in which a range is searched, from its end. They overlap, so any seam lies whole in one. */
export function* seamWindowsOf(range: Range): Generator<Range> {
  for (let end = range.end; end > range.start; end -= MiB)
    yield { start: Math.max(range.start, end - MiB - SEAM.length), end };
}

/** The offset of the last file that starts in a range, right after another. */
export function lastSeamIn(file: Readable, range: Range): number | undefined {
  for (const { start, end } of seamWindowsOf(range)) {
    const index = file.read(start, end - start).lastIndexOf(SEAM);
    if (index >= 0) return start + index + MAGIC.length;
  }
  return undefined;
}
