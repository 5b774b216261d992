/**
 * A confined attempt's files follow its other outputs, so that all are sent, committed and held together:
 * each file's bytes, then their list in JSON, and then that list's size.
 */
import type { HeldFile } from '../model/held-files.js';
import { MiB } from '../model/limits.js';
import type { Range } from '../model/range.js';
import { SIZE_BYTES, sizesTrailer, type Readable } from './output-parts.js';

/** A held file, with where its bytes lie in the attempt's output. */
export type HeldPart = HeldFile & Range;

/** What follows the files' bytes. */
export function listOf(files: readonly HeldFile[]): Buffer {
  const list = Buffer.from(JSON.stringify(files));
  return Buffer.concat([list, sizesTrailer([list.length])]);
}

/** `rest` is where the attempt's other outputs end. */
export function heldPartsOf(output: Readable): { rest: number; parts: HeldPart[] } {
  const listEnd = output.size - SIZE_BYTES;
  const listBytes = output.read(listEnd, SIZE_BYTES).readUIntLE(0, SIZE_BYTES);
  const files = JSON.parse(output.read(listEnd - listBytes, listBytes).toString()) as HeldFile[];
  const rest = files.reduce((start, { size }) => start - size, listEnd - listBytes);
  let end = rest;
  return { rest, parts: files.map((file) => ({ start: end, end: (end += file.size), ...file })) };
}

/** Reads an output a MiB at a time, for a reader of many small files in order. */
export function buffered(output: Readable): Readable {
  let start = 0;
  let bytes: Buffer = Buffer.alloc(0);
  return {
    size: output.size,
    read(from, length) {
      if (from < start || from + length > start + bytes.length) {
        start = from;
        bytes = output.read(from, Math.max(length, MiB));
      }
      return bytes.subarray(from - start, from - start + length);
    },
  };
}

/** The bytes of a range. */
export function* chunksIn(output: Readable, { start, end }: Range, step: number = MiB): Generator<Buffer> {
  for (let from = start; from < end; from += step) yield output.read(from, Math.min(step, end - from));
}
