import { closeSync, constants, fstatSync, openSync, statSync, type BigIntStats } from 'node:fs';
import { GangsawError, explain } from '../model/errors.js';
import { KiB, MiB } from '../model/limits.js';
import type { BlockFile } from '../posix/block-file.js';
import { keepSpare, positionOf, readAt } from '../posix/descriptor.js';
import type { Guard } from '../posix/guard.js';
import { resizePipe } from '../posix/pipe.js';
import { Reader } from '../posix/reader.js';
import { MAGIC_BYTES, packerOf, unpacked } from './archive.js';
import { FileSource } from './file-source.js';
import { StreamSource, type Stream } from './stream-source.js';

/** Inputs leave more spare than workers do, so that open inputs can never keep every worker from starting. */
const SPARE_DESCRIPTORS = 20;

export interface Opened {
  readonly source: FileSource | StreamSource;
  /** Changes when a file does. A pipe has none. */
  readonly version?: string;
  /** For a packed file, a guess at its size unpacked. */
  readonly guessSize?: () => number;
}

export function versionOf(stats: BigIntStats): string {
  return `${stats.size} bytes, modified ${stats.mtimeNs}`;
}

/** Of the file at `path` now. Unset where there is no regular file. */
export function versionAt(path: string): string | undefined {
  try {
    const stats = statSync(path, { bigint: true });
    return stats.isFile() ? versionOf(stats) : undefined;
  } catch {
    return undefined;
  }
}

/** `-` is stdin. */
export function openSource(path: string, unpacks: boolean, guard: Guard, spill: BlockFile): Opened {
  let fd: number | undefined;
  try {
    // Opening a FIFO would otherwise block until it had a writer.
    fd = path === '-' || path === '/dev/stdin' ? 0 : openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    keepSpare(fd, SPARE_DESCRIPTORS);
    const stats = fstatSync(fd, { bigint: true });
    if (stats.isDirectory()) throw new GangsawError('it is a directory; name the files in it instead');
    const whole = stats.isFile() && (fd !== 0 || positionOf(fd) === 0);
    const version = whole ? versionOf(stats) : undefined;
    // The files in /proc and /sys state a size that is not theirs.
    const sized = whole && (stats.blocks > 0n || stats.size > 64 * KiB);
    if (sized && !(unpacks && isPacked(fd))) return { source: new FileSource(fd, Number(stats.size)), version };
    if (stats.isFIFO()) resizePipe(fd, MiB);
    const stream = streamOf(fd);
    const source = new StreamSource(unpacks ? unpacked(stream, guard) : stream, spill);
    const packedFd = fd;
    return { source, version, guessSize: sized ? () => (source.available * Number(stats.size)) / Math.max(1, positionOf(packedFd)) : undefined };
  } catch (error) {
    if (fd) closeSync(fd);
    throw explain('cannot read it', error);
  }
}

function isPacked(fd: number): boolean {
  const start = Buffer.alloc(MAGIC_BYTES);
  return !['none', 'undecided'].includes(packerOf(start.subarray(0, readAt(fd, start, 0))));
}

function streamOf(fd: number): Stream {
  const reader = new Reader(fd);
  let open = fd !== 0;
  return {
    chunks: reader.chunks(MiB),
    close(): void {
      reader.close();
      if (open) closeSync(fd);
      open = false;
    },
  };
}
