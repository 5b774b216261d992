// The last step of a joined file: from its side folder to its own name, as the serial run would leave it.
import {
  chmodSync,
  closeSync,
  copyFileSync,
  existsSync,
  fchmodSync,
  fstatSync,
  fsync,
  ftruncateSync,
  openSync,
  renameSync,
  statSync,
  utimesSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { codeOf } from '../../model/errors.js';
import type { HeldFile } from '../../model/held-files.js';
import { MiB } from '../../model/limits.js';
import { readAt, writeAll } from '../../posix/descriptor.js';
import { prepareToReplace } from '../sinks/replace-file.js';
import { isWritable } from './side-folders.js';

const syncFile = promisify(fsync);

/** With `isDurable`, even a new file's bytes are on disk before it has its name. */
export async function replaceWith(
  path: string,
  target: string,
  file: HeldFile,
  isDurable: boolean,
): Promise<void> {
  const old = file.kind === 'replaced' ? undefined : statSync(target, { throwIfNoEntry: false });
  const fd = openSync(path, 'r');
  let isEmpty: boolean;
  try {
    isEmpty = fstatSync(fd).size === 0;
    if (old) await prepareToReplace(fd, target);
    else if (isDurable || existsSync(target)) await syncFile(fd);
    if (!old || file.hasOwnMode) fchmodSync(fd, file.mode);
  } finally {
    closeSync(fd);
  }
  // Another name of the old file must show the new bytes, and another process may hold a lock on an empty
  // one.
  const keepsInode = old !== undefined && (old.nlink > 1 || isEmpty || !isWritable(dirname(target)));
  if (keepsInode) await writeInto(path, target, file);
  else moveTo(path, target);
  setTime(target, file);
}

/**
 * `begunAt` is the target's size when an earlier run began this append. What that run has written is not
 * written again. A failure leaves the target as it was.
 */
export async function appendTo(
  path: string,
  target: string,
  file: HeldFile,
  begunAt?: number,
): Promise<void> {
  const isNew = !existsSync(target);
  const fd = openSync(target, 'a', file.mode);
  const { size } = fstatSync(fd);
  try {
    if (isNew || file.hasOwnMode) fchmodSync(fd, file.mode);
    const from = begunAt === undefined || isNew ? 0 : bytesAppended(path, target, begunAt);
    await copyInto(fd, path, from).catch((error: unknown) => {
      ftruncateSync(fd, size);
      throw error;
    });
  } finally {
    closeSync(fd);
  }
  setTime(target, file);
}

/** A container mounts single files, and folders from one disk, across which nothing can be renamed. */
function moveTo(path: string, target: string): void {
  try {
    renameSync(path, target);
  } catch (error) {
    if (codeOf(error) !== 'EXDEV' && codeOf(error) !== 'EBUSY') throw error;
    copyFileSync(path, target);
  }
}

async function writeInto(path: string, target: string, { mode, hasOwnMode }: HeldFile): Promise<void> {
  const fd = openSync(target, 'w');
  try {
    await copyInto(fd, path, 0);
  } finally {
    closeSync(fd);
  }
  if (hasOwnMode) chmodSync(target, mode);
}

async function copyInto(fd: number, path: string, from: number): Promise<void> {
  for (const chunk of chunksOfFile(path, from)) await writeAll(fd, [chunk]);
}

/**
 * How much of the file at `path` lies in `target` from `offset` on, with no other writer's bytes after it.
 */
function bytesAppended(path: string, target: string, offset: number): number {
  const fd = openSync(target, 'r');
  try {
    let bytes = 0;
    for (const chunk of chunksOfFile(path, 0)) {
      const found = Buffer.allocUnsafe(chunk.length);
      const count = readAt(fd, found, offset + bytes);
      if (!found.subarray(0, count).equals(chunk.subarray(0, count))) return 0;
      bytes += count;
      if (count < chunk.length) break;
    }
    return bytes;
  } finally {
    closeSync(fd);
  }
}

/** Each chunk is overwritten by the next. */
function* chunksOfFile(path: string, from: number): Generator<Buffer> {
  const fd = openSync(path, 'r');
  try {
    const { size } = fstatSync(fd);
    const buffer = Buffer.allocUnsafe(Math.min(MiB, size));
    for (let offset = from; offset < size; offset += buffer.length)
      yield buffer.subarray(0, readAt(fd, buffer, offset));
  } finally {
    closeSync(fd);
  }
}

function setTime(target: string, { mtimeMs }: HeldFile): void {
  if (mtimeMs !== undefined) utimesSync(target, mtimeMs / 1000, mtimeMs / 1000);
}
