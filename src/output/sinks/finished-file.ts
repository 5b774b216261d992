import { closeSync, fstatSync, openSync, rmSync } from 'node:fs';
import { relative } from 'node:path';
import { GangsawError, reasonOf } from '../../model/errors.js';
import { readAt, writeAll } from '../../posix/descriptor.js';
import type { Readable } from '../../protocol/output-parts.js';
import type { Conversion } from '../conversion/conversion.js';
import type { SideFiles } from '../paths.js';

/** The side file that holds a complete output. */
export interface FinishedFile {
  readonly path: string;
  readonly fd: number;
}

export interface Finishing {
  readonly name: string;
  readonly paths: SideFiles;
  readonly conversion?: Conversion;
  /** Gives a signal that aborts when the run is stopped. */
  readonly signal: () => AbortSignal;
}

/**
 * Calls `use` with the partial file, or with the file that it is converted to. That lasts only for the call.
 */
export async function withFinishedFile(
  partialFd: number,
  { name, paths, conversion, signal }: Finishing,
  use: (file: FinishedFile) => Promise<void>,
): Promise<void> {
  const chunks = await conversion?.convert(untilAborted(readableAt(partialFd), signal()));
  if (!chunks) return use({ path: paths.partial, fd: partialFd });
  rmSync(paths.converted, { force: true });
  const fd = openSync(paths.converted, 'wx+', fstatSync(partialFd).mode & 0o777);
  try {
    await writeChunks(fd, chunks).catch((error: unknown) => {
      const printed = relative('.', paths.partial);
      throw new GangsawError(`cannot write ${name}: ${reasonOf(error)}. What was printed is in ${printed}`);
    });
    await use({ path: paths.converted, fd });
  } finally {
    closeSync(fd);
    rmSync(paths.converted, { force: true });
  }
}

export function readableAt(fd: number): Readable {
  const { size } = fstatSync(fd);
  return {
    size,
    read(from, length) {
      const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(length, size - from)));
      return bytes.subarray(0, readAt(fd, bytes, from));
    },
  };
}

function untilAborted(file: Readable, signal: AbortSignal): Readable {
  return {
    size: file.size,
    read(from, length) {
      signal.throwIfAborted();
      return file.read(from, length);
    },
  };
}

async function writeChunks(fd: number, chunks: AsyncIterable<Buffer>): Promise<void> {
  for await (const chunk of chunks) await writeAll(fd, [chunk]);
}
