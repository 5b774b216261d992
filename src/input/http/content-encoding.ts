import { createBrotliDecompress, createInflate, createInflateRaw } from 'node:zlib';
import { gunzip } from '../archives/gzip.js';
import { throughZlib } from '../archives/zlib-stream.js';
import { prepend } from '../sources/producer.js';
import type { Encoding } from './object-state.js';

/** The low bits of a zlib stream's first byte. Many servers send `deflate` without that wrapper. */
const ZLIB_METHOD = { mask: 0x0f, deflate: 8 };

/** Undoes one content encoding, and throws if the bytes are damaged or cut short. */
export async function* decoded(encoding: Encoding, body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const rest = body[Symbol.asyncIterator]();
  const first = await rest.next();
  if (first.done) return;
  const encoded = prepend(first.value, rest);
  if (encoding === 'gzip') return yield* gunzip(encoded);
  if (encoding === 'br') return yield* throughZlib('Brotli', createBrotliDecompress, encoded);
  const isWrapped = (first.value[0]! & ZLIB_METHOD.mask) === ZLIB_METHOD.deflate;
  yield* throughZlib('deflate', isWrapped ? createInflate : createInflateRaw, encoded);
}
