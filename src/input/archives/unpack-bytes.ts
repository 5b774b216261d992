import type { Guard } from '../../posix/processes/guard.js';
import { decompressed } from './decompress.js';

/**
 * Shows `use` what an archive in memory holds, chunk by chunk. Returns false where it only begins like one.
 */
export async function unpackBytes(
  packed: Buffer,
  guard: Guard,
  use: (chunk: Buffer) => void,
): Promise<boolean> {
  async function* whole(): AsyncGenerator<Buffer> {
    yield await Promise.resolve(packed);
  }
  const producer = decompressed({ chunks: whole(), close: () => {} }, guard);
  try {
    for await (const chunk of producer.chunks) use(chunk);
    return true;
  } catch {
    return false;
  } finally {
    producer.close();
  }
}
