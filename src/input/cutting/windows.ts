// The whole records next to a cut, inside the work on one side of it.
import type { Range } from '../../model/range.js';
import type { Input } from '../input.js';

/** The work's last records: about `bytes` of them, and at least one. Empty for a work of the header alone. */
export async function windowAtEnd(input: Input, work: Range, bytes: number): Promise<Range> {
  const { end } = work;
  const first = Math.min(end, Math.max(work.start, input.header.length));
  for (let back = Math.max(1, Math.floor(bytes)); end - back > first; back *= 2) {
    const start = await input.recordCutter.next(first, end - back, end);
    if (start < end) return { start, end };
  }
  return { start: first, end };
}

/** The same for the work's first records. A framed input's last is left out: it holds the frame's end. */
export async function windowAtStart(input: Input, work: Range, bytes: number): Promise<Range> {
  const { start } = work;
  const end = await input.recordCutter.next(start, start + Math.max(1, Math.floor(bytes)), work.end);
  if (!input.frame || end < input.source.size) return { start, end };
  const lastRecord = await windowAtEnd(input, { start, end }, 1);
  return { start, end: lastRecord.start };
}
