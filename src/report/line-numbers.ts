import { createReadStream, statSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { MiB } from '../model/limits.js';
import { isStdin } from '../model/stdin.js';
import { countNewlines } from '../records/newlines.js';

/** The line that holds each of `offsets`, from one pass over a file. Empty unless it still has `bytes`, as it is or gunzipped. */
export async function lineNumbers(
  path: string,
  bytes: number,
  offsets: readonly number[],
): Promise<Map<number, number>> {
  const found = new Map<number, number>();
  try {
    const stats = isStdin(path) ? undefined : statSync(path);
    if (!stats?.isFile()) return found;
    const isPlain = stats.size === bytes;
    const file = createReadStream(path, { highWaterMark: MiB });
    // The loop below sees any error, such as that of a changed file that is no gzip.
    const chunks: AsyncIterable<Buffer> = isPlain
      ? file
      : pipeline(file, createGunzip({ chunkSize: MiB }), () => {});
    const wanted = offsets.toSorted((a, b) => b - a);
    let position = 0;
    let line = 1;
    for await (const chunk of chunks) {
      while (wanted.length > 0 && wanted.at(-1)! < position + chunk.length) {
        const offset = wanted.pop()!;
        found.set(offset, line + countNewlines(chunk.subarray(0, offset - position)));
      }
      if (isPlain && wanted.length === 0) return found;
      line += countNewlines(chunk);
      position += chunk.length;
      if (position > bytes) break;
    }
    return position === bytes ? found : new Map();
  } catch {
    // Inputs are often gone, or on another machine. The bytes still name the range.
    return new Map();
  }
}
