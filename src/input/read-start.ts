import { KiB } from '../model/limits.js';
import type { Source } from '../model/source.js';
import { inTime } from '../model/time.js';
import { readRange } from './read.js';

/** How much of an input's start is enough to settle its format and header. */
export const SAMPLE_BYTES = 64 * KiB;
/** How long a slow producer is waited for, before making do with what it has written. */
export const PRODUCER_WAIT_MS = 200;
/** This much is given if it has arrived, even where less was asked for. */
const UNASKED_BYTES = 16 * KiB;

/**
 * The start of a source. The first byte is waited for without limit, and the rest of `bytes` only briefly.
 */
export async function readStart(source: Source, bytes: number): Promise<Buffer> {
  await source.reach(1);
  if (source.size === Infinity && source.available < bytes)
    await inTime(PRODUCER_WAIT_MS, source.reach(bytes));
  return readRange(source, { start: 0, end: Math.max(bytes, UNASKED_BYTES) });
}
