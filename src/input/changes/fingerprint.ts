import { statSync, type BigIntStats } from 'node:fs';
import type { FileState } from '../../model/file-state.js';
import { readAt } from '../../posix/descriptor.js';
import { tryFile } from '../../posix/files/try-file.js';

const SAMPLES = 16;
const SAMPLE_BYTES = 1024;

/**
 * Samples from all over a file's first `size` bytes: all of a small file,
 * and enough of a large one to show that it was replaced.
 */
export function sampleOf(fd: number, size: number): Buffer {
  const sample = Buffer.allocUnsafe(Math.min(size, SAMPLES * SAMPLE_BYTES));
  if (sample.length === size) return sample.subarray(0, readAt(fd, sample, 0));
  for (let index = 0; index < SAMPLES; index++) {
    const part = sample.subarray(index * SAMPLE_BYTES, (index + 1) * SAMPLE_BYTES);
    const position = Math.floor((index * (size - SAMPLE_BYTES)) / (SAMPLES - 1));
    const count = readAt(fd, part, position);
    part.fill(0, count);
  }
  return sample;
}

/** A text that changes when the file does, even if its size and time are put back. Journals store it. */
export function versionOf({ size, mtimeNs }: BigIntStats, sample: Buffer): string {
  // FNV-1a, which unlike node:crypto and node:zlib costs nothing to load.
  const hash = sample.reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0x811c9dc5) >>> 0;
  return `${size} bytes, modified ${mtimeNs}, sample ${hash.toString(16)}`;
}

/** The version of the file that is at `path` now. Unset where there is no regular file. */
export function versionAt(path: string): string | undefined {
  const stats = statsAt(path);
  if (!stats?.isFile()) return undefined;
  return tryFile(path, 'r', (fd) => versionOf(stats, sampleOf(fd, Number(stats.size))));
}

/** Follows links. Unset where that fails for any reason. */
export function statsAt(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function stateOf(stats: BigIntStats): FileState {
  return {
    file: `${stats.ino} ${stats.birthtimeNs}`,
    size: Number(stats.size),
    mtimeNs: String(stats.mtimeNs),
    ctimeNs: String(stats.ctimeNs),
    attributes: [stats.nlink, stats.mode, stats.uid, stats.gid].join(' '),
  };
}
