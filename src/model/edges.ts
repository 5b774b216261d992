import { KiB } from './limits.js';
import type { Range } from './range.js';

export const EDGE_BYTES = 256 * KiB;
/** Stands for stdout, or `{out}`, where a command's outputs go by their files' names. */
export const MAIN_OUTPUT = '';

/**
 * The two ends of a work's output, against which its cuts are checked. Text has a character for each byte.
 */
export interface Edges {
  readonly head: string;
  readonly tail: string;
  /** The whole output's. Where it is no more than `EDGE_BYTES`, each end is all of it. */
  readonly size: number;
}

/** By the outputs' names. A file that is missing is empty. */
export type WorkEdges = ReadonlyMap<string, Edges>;

/** `read` gives the bytes among which the output lies in `range`. */
export function edgesOf(read: (from: number, length: number) => Buffer, { start, end }: Range): Edges {
  const length = Math.min(EDGE_BYTES, end - start);
  const head = read(start, length).toString('latin1');
  const tail = length === end - start ? head : read(end - length, length).toString('latin1');
  return { head, tail, size: end - start };
}

export function edgesOfOutputs(outputs: ReadonlyMap<string, Buffer>): WorkEdges {
  const edgesOfBytes = (bytes: Buffer): Edges =>
    edgesOf((from, length) => bytes.subarray(from, from + length), { start: 0, end: bytes.length });
  return new Map([...outputs].map(([name, bytes]) => [name, edgesOfBytes(bytes)]));
}
