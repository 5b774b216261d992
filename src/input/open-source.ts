import { closeSync, constants, fstatSync, openSync, type BigIntStats } from 'node:fs';
import { GangsawError, explain } from '../model/errors.js';
import { KiB, MiB } from '../model/limits.js';
import type { Source, SourceDescription } from '../model/source.js';
import { isStdin } from '../model/stdin.js';
import type { BlockFile } from '../posix/block-file.js';
import { keepSpare, positionOf } from '../posix/descriptor.js';
import type { Guard } from '../posix/guard.js';
import { resizePipe } from '../posix/pipe.js';
import { compressionOf } from '../records/compressions.js';
import { descriptorNamed, type RecordOptions } from '../records/formats.js';
import { ChangeCheck } from './change-check.js';
import { decompressed } from './decompress.js';
import { FileSource } from './file-source.js';
import { sampleOf, stateOf, versionOf } from './fingerprint.js';
import { producerOf } from './producer.js';
import { StreamSource, type StreamOrigin } from './stream-source.js';

/** Inputs leave more spare than workers do, so that open inputs can never keep every worker from starting. */
const SPARE_DESCRIPTORS = 14;
/** Without O_NONBLOCK, opening a FIFO would block until it had a writer. */
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY;

export interface SourceResources {
  /** Sees to it that a decompressor does not outlive gangsaw. */
  readonly guard: Guard;
  /** Holds a stream's bytes until they are dropped. */
  readonly spill: BlockFile;
}

/** The source that a user means by a path. */
export function describeSource(path: string, { format }: RecordOptions): SourceDescription {
  const wantsRawBytes = format !== undefined && descriptorNamed(format).content === 'raw';
  return { kind: 'path', path, decompresses: !wantsRawBytes };
}

export async function openSource(
  description: SourceDescription,
  resources: SourceResources,
): Promise<Source> {
  let fd: number | undefined;
  try {
    fd = isStdin(description.path) ? 0 : openSync(description.path, OPEN_FLAGS);
    keepSpare(fd, SPARE_DESCRIPTORS);
    const stats = fstatSync(fd, { bigint: true });
    if (stats.isDirectory()) throw new GangsawError('it is a directory; name the files in it instead');
    if (stats.isFile()) return openRegularFile(fd, stats, description, resources);
    if (stats.isFIFO()) resizePipe(fd, MiB);
    return openStream(fd, { description }, resources);
  } catch (error) {
    if (fd !== undefined && fd !== 0) closeSync(fd);
    throw explain('cannot read it', error);
  }
}

function openRegularFile(
  fd: number,
  stats: BigIntStats,
  description: SourceDescription,
  resources: SourceResources,
): Source {
  const fileState = stateOf(stats);
  const { size } = fileState;
  // The shell may have read part of stdin already.
  const isAtStart = fd !== 0 || positionOf(fd) === 0;
  const sample = sampleOf(fd, size);
  const identity = { version: () => (isAtStart ? versionOf(stats, sample) : undefined), fileState };
  // The files in /proc and /sys state a size that is not theirs.
  const isStored = stats.blocks > 0n || size > 64 * KiB;
  if (!isStored) return openStream(fd, { description, identity }, resources);

  const origin = { description, identity, check: new ChangeCheck(fd, fileState, sample) };
  if (!isAtStart) return openStream(fd, origin, resources);
  const compression = description.decompresses ? compressionOf(sample) : 'none';
  if (compression === 'none' || compression === 'undecided') return new FileSource(fd, size, origin);
  const compressedFile = { size, bytesRead: () => positionOf(fd) };
  return openStream(fd, { ...origin, compressedFile }, resources);
}

function openStream(fd: number, origin: StreamOrigin, { guard, spill }: SourceResources): Source {
  const raw = producerOf(fd);
  const producer = origin.description?.decompresses ? decompressed(raw, guard) : raw;
  return new StreamSource(producer, spill, origin);
}
