import { closeSync, constants, fstatSync, openSync, type BigIntStats } from 'node:fs';
import { GangsawError, codeOf, explain } from '../../model/errors.js';
import { KiB, MiB } from '../../model/limits.js';
import type { SourceDescription } from '../../model/source.js';
import { isStdin } from '../../model/stdin.js';
import { keepSpare, positionOf } from '../../posix/descriptor.js';
import { resizePipe } from '../../posix/pipes/pipe.js';
import { ChangeCheck } from '../changes/change-check.js';
import { sampleOf, stateOf, versionOf } from '../changes/fingerprint.js';
import { FileSource } from './file-source.js';
import { producerOf, type CountingProducer } from './producer.js';
import type { StoredInput } from './stored-input.js';
import type { StreamOrigin } from './stream-source.js';

/** Inputs leave more spare than workers do, so that open inputs can never keep every worker from starting. */
const SPARE_DESCRIPTORS = 14;
/** Without O_NONBLOCK, opening a FIFO would block until it had a writer. */
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY;

/** Opens a file, a FIFO, a device or stdin. */
export function openPath(description: SourceDescription): StoredInput {
  let fd: number | undefined;
  try {
    fd = isStdin(description.path) ? 0 : openSync(description.path, OPEN_FLAGS);
    keepSpare(fd, SPARE_DESCRIPTORS);
    const stats = fstatSync(fd, { bigint: true });
    if (stats.isDirectory()) throw new GangsawError('it is a directory; here, name the files in it');
    if (stats.isFile()) return openRegularFile(fd, stats, description);
    if (stats.isFIFO()) resizePipe(fd, MiB);
    return streamOf(fd, { description });
  } catch (error) {
    if (fd !== undefined && fd !== 0) closeSync(fd);
    throw explain('cannot read it', whyUnopened(description.path, error));
  }
}

/** Node puts U+FFFD in place of a name's bytes that are not UTF-8, so that the file then seems missing. */
export function whyUnopened(path: string, error: unknown): unknown {
  if (codeOf(error) !== 'ENOENT' || !path.includes('\uFFFD')) return error;
  return new Error('gangsaw opens only names that are UTF-8; rename it', { cause: error });
}

function openRegularFile(fd: number, stats: BigIntStats, description: SourceDescription): StoredInput {
  const fileState = stateOf(stats);
  const { size } = fileState;
  // The shell may have read part of stdin already.
  const isAtStart = fd !== 0 || positionOf(fd) === 0;
  const sample = sampleOf(fd, size);
  const identity = { version: () => (isAtStart ? versionOf(stats, sample) : undefined), fileState };
  // The files in /proc and /sys state a size that is not theirs.
  const isStored = stats.blocks > 0n || size > 64 * KiB;
  if (!isStored) return streamOf(fd, { description, identity });

  const origin = { description, identity, check: new ChangeCheck(fd, fileState, sample) };
  const readToEnd = (): CountingProducer => {
    const producer = producerOf(fd);
    const close = (): void => {
      origin.check.close();
      producer.close();
    };
    return { chunks: producer.chunks, close, bytesRead: () => positionOf(fd) };
  };
  if (!isAtStart) return { kind: 'stream', producer: readToEnd(), origin };
  const source = new FileSource(fd, size, origin, sample.length === size ? sample : undefined);
  return {
    kind: 'ranges',
    source,
    start: sample,
    readToEnd,
    takeChecksums: () => origin.check.takeChecksums(),
  };
}

function streamOf(fd: number, origin: StreamOrigin): StoredInput {
  return { kind: 'stream', producer: producerOf(fd), origin };
}
