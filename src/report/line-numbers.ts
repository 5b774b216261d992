import { createReadStream, statSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { MiB } from '../model/limits.js';
import { isStdin } from '../model/stdin.js';
import { countNewlines } from '../records/newlines.js';

/** Whether `path` names a file that was last written by `time`, in epoch milliseconds. */
export function isUnchangedSince(path: string, time: number): boolean {
  try {
    const stats = isStdin(path) ? undefined : statSync(path);
    return stats?.isFile() === true && Math.floor(stats.mtimeMs) <= time;
  } catch {
    // Inputs are often gone, or on another machine.
    return false;
  }
}

/**
 * Maps each of `offsets` to the line that holds it, in one pass over a plain or gzipped file.
 * The map is empty unless the file holds exactly `bytes`, as it is or gunzipped.
 */
export async function lineNumbers(
  path: string,
  bytes: number,
  offsets: readonly number[],
): Promise<Map<number, number>> {
  const lines = new Map<number, number>();
  try {
    const isPlain = statSync(path).size === bytes;
    const file = createReadStream(path, { highWaterMark: MiB });
    // The loop below sees any error, such as that of a changed file that is no gzip.
    const chunks: AsyncIterable<Buffer> = isPlain
      ? file
      : pipeline(file, createGunzip({ chunkSize: MiB }), () => {});
    const lastOffset = Math.max(...offsets);
    let position = 0;
    let line = 1;
    for await (const chunk of chunks) {
      const end = position + chunk.length;
      for (const offset of offsets) {
        if (offset < position || offset >= end) continue;
        lines.set(offset, line + countNewlines(chunk.subarray(0, offset - position)));
      }
      // A gzipped file's size shows only at its end.
      if (isPlain && end > lastOffset) return lines;
      line += countNewlines(chunk);
      position = end;
      if (position > bytes) break;
    }
    return position === bytes ? lines : new Map();
  } catch {
    // The file is unreadable or no gzip. The bytes still name the range.
    return new Map();
  }
}
