import type { Guard } from '../../posix/processes/guard.js';
import { decompressed } from './decompress.js';

/** What an archive holds. Each chunk may be overwritten by the next. */
export async function* unpackedChunks(packed: Iterable<Buffer>, guard: Guard): AsyncGenerator<Buffer> {
  async function* chunks(): AsyncGenerator<Buffer> {
    for (const chunk of packed) yield await Promise.resolve(chunk);
  }
  const producer = decompressed({ chunks: chunks(), close: () => {} }, guard);
  try {
    yield* producer.chunks;
  } finally {
    producer.close();
  }
}

/**
 * Shows `use` what an archive in memory holds, chunk by chunk. Returns false where it only begins like one.
 */
export async function unpackBytes(
  packed: Buffer,
  guard: Guard,
  use: (chunk: Buffer) => void,
): Promise<boolean> {
  try {
    for await (const chunk of unpackedChunks([packed], guard)) use(chunk);
    return true;
  } catch {
    return false;
  }
}
