import { closeSync, constants, fstatSync, openSync, statSync } from 'node:fs';
import { GangsawError, explain } from '../model/errors.js';
import type { FileState } from '../model/file-state.js';
import { KiB, MiB } from '../model/limits.js';
import { isStdin } from '../model/stdin.js';
import type { BlockFile } from '../posix/block-file.js';
import { keepSpare, positionOf } from '../posix/descriptor.js';
import type { Guard } from '../posix/guard.js';
import { resizePipe } from '../posix/pipe.js';
import { Reader } from '../posix/reader.js';
import { packerOf, unpacked } from './archive.js';
import { ChangeCheck } from './change-check.js';
import { FileSource } from './file-source.js';
import { sampleOf, stateOf, versionOf } from './fingerprint.js';
import { StreamSource, type Stream } from './stream-source.js';

/** Inputs leave more spare than workers do, so that open inputs can never keep every worker from starting. */
const SPARE_DESCRIPTORS = 14;

export interface Opened {
  readonly source: FileSource | StreamSource;
  /** Changes when a file does. A pipe has none. */
  readonly version?: () => string;
  /** Of a regular file, when it was opened. */
  readonly state?: FileState;
  /** For a packed file, a guess at its size unpacked. */
  readonly guessSize?: () => number;
}

/** Of the file at `path` now. Unset where there is no regular file. */
export function versionAt(path: string): string | undefined {
  let fd: number | undefined;
  try {
    const stats = statSync(path, { bigint: true });
    return stats.isFile()
      ? versionOf(stats, sampleOf((fd = openSync(path, 'r')), Number(stats.size)))
      : undefined;
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** `-` is stdin. */
export function openSource(path: string, unpacks: boolean, guard: Guard, spill: BlockFile): Opened {
  let fd: number | undefined;
  try {
    // Opening a FIFO would otherwise block until it had a writer.
    fd = isStdin(path) ? 0 : openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    keepSpare(fd, SPARE_DESCRIPTORS);
    const stats = fstatSync(fd, { bigint: true });
    if (stats.isDirectory()) throw new GangsawError('it is a directory; name the files in it instead');
    const whole = stats.isFile() && (fd !== 0 || positionOf(fd) === 0);
    const sample = stats.isFile() ? sampleOf(fd, Number(stats.size)) : Buffer.alloc(0);
    const version = whole ? (): string => versionOf(stats, sample) : undefined;
    const state = stats.isFile() ? stateOf(stats) : undefined;
    // The files in /proc and /sys state a size that is not theirs.
    const isStored = stats.blocks > 0n || stats.size > 64 * KiB;
    const check = state && isStored ? new ChangeCheck(fd, state, sample) : undefined;
    const sized = whole && check !== undefined;
    const isPacked = unpacks && !['none', 'undecided'].includes(packerOf(sample));
    if (sized && !isPacked) return { source: new FileSource(fd, Number(stats.size), check), version, state };
    if (stats.isFIFO()) resizePipe(fd, MiB);
    const stream = streamOf(fd);
    const source = new StreamSource(unpacks ? unpacked(stream, guard) : stream, spill, check);
    const packedFd = fd;
    return {
      source,
      version,
      state,
      guessSize: sized
        ? () => (source.available * Number(stats.size)) / Math.max(1, positionOf(packedFd))
        : undefined,
    };
  } catch (error) {
    if (fd) closeSync(fd);
    throw explain('cannot read it', error);
  }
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
