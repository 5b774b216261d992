import { KiB } from './limits.js';
import type { Range } from './range.js';

export const EDGE_BYTES = 256 * KiB;

/**
 * The two ends of a work's output, against which its cuts are checked. Text has a character for each byte.
 */
export interface Edges {
  readonly head: string;
  readonly tail: string;
  /** The whole output's. Where it is no more than `EDGE_BYTES`, each end is all of it. */
  readonly size: number;
}

/** `read` gives the bytes among which the output lies in `range`. */
export function edgesOf(read: (from: number, length: number) => Buffer, { start, end }: Range): Edges {
  const length = Math.min(EDGE_BYTES, end - start);
  const head = read(start, length).toString('latin1');
  const tail = length === end - start ? head : read(end - length, length).toString('latin1');
  return { head, tail, size: end - start };
}

export function edgesOfBytes(output: Buffer): Edges {
  return edgesOf((from, length) => output.subarray(from, from + length), { start: 0, end: output.length });
}
