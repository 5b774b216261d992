import { createHash } from 'node:crypto';
import { existsSync, readlinkSync } from 'node:fs';
import { lstat, mkdir, readdir, rm, utimes } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { throwTruncated } from '../../input/read.js';
import { codeOf, reasonOf, usageError } from '../../model/errors.js';
import { invariant } from '../../model/invariant.js';
import type { Collector } from '../../model/ports.js';
import { lengthOf, totalLengthOf, type Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import type { Cipher } from '../wire/cipher.js';
import type { Link } from '../wire/link.js';
import { BATCH_BYTES, SealedFile, writeSealedFile } from '../wire/sealed-file.js';
import type { Slice } from '../wire/wire.js';

/** A run's folder is named for the client's host, its pid, and its id as a member. */
const RUN_FOLDER = /^gangsaw-([\da-f]{12})-(\d+)-q[\da-f]+$/;
/** A client touches its folder this often. */
const TOUCH_MS = 10_000;
/** The folder of a run on another host is left over once it has not been touched for this long. */
const ABANDONED_MS = 120_000;
const PID_NAMESPACE = '/proc/self/ns/pid';

/**
 * One run's own folder in --shared-dir, as its client uses it. The client keeps its own copy of all that it
 * has read from there, so a file that goes missing costs only the time to send it another way.
 */
export class SharedFolder {
  readonly path: string;
  readonly #cipher: Cipher;
  readonly #toucher = setInterval(() => this.#touch(), TOUCH_MS).unref();

  private constructor(path: string, cipher: Cipher) {
    this.path = path;
    this.#cipher = cipher;
  }

  /** Makes the run's folder, and removes those that crashed runs of this user have left. */
  static async create(sharedDir: string, link: Link): Promise<SharedFolder> {
    const path = resolve(sharedDir, `gangsaw-${hostId()}-${process.pid}-${link.id}`);
    try {
      await mkdir(path, 0o700);
    } catch (error) {
      throw usageError(`cannot use --shared-dir ${sharedDir}: ${reasonOf(error)}`);
    }
    // A folder that all may write to need not let them list it.
    await removeAbandoned(sharedDir, path).catch(() => {});
    return new SharedFolder(path, link.cipher);
  }

  /** Reads a work's output from the file that its agent wrote. `output` removes the file when it is freed. */
  async readOutput(name: string, size: number, output: Collector, signal: AbortSignal): Promise<void> {
    const file = await SealedFile.open(this.#cipher, join(this.path, name), size, signal);
    try {
      while (output.size < size) {
        const pieces = await file.read(output.size, Math.min(BATCH_BYTES, size - output.size));
        signal.throwIfAborted();
        for (const piece of pieces) output.append(piece);
      }
      output.attachCopy({ name, size, remove: () => this.removeFile(name) });
    } finally {
      await file.close();
    }
  }

  /**
   * Says where in the folder a range lies. Most of a shuffle is in the files that the agents wrote. What is
   * not there is written now, to the file `name`.
   */
  async slicesOf(source: Source, range: Range, name: string, signal: AbortSignal): Promise<Slice[]> {
    const parts = partsOf(source, range);
    const missing = parts.filter((part): part is Range => 'start' in part);
    const fileSize = totalLengthOf(missing);
    if (fileSize > 0) {
      signal.throwIfAborted();
      signal.addEventListener('abort', () => this.removeFile(name));
      await writeSealedFile(this.#cipher, join(this.path, name), fileSize, readerOf(source, missing, signal));
    }
    let offset = 0;
    return parts.map((part) => {
      if ('name' in part) return part;
      const slice = { name, fileSize, offset, length: lengthOf(part) };
      offset += slice.length;
      return slice;
    });
  }

  /** What cannot be removed now goes with the folder. */
  removeFile(name: string): void {
    rm(join(this.path, name), { force: true }).catch(() => {});
  }

  /** What cannot be removed now is removed by the next run. */
  async remove(): Promise<void> {
    clearInterval(this.#toucher);
    await removeFolder(this.path);
  }

  #touch(): void {
    const now = new Date();
    utimes(this.path, now, now).catch(() => {});
  }
}

/** A range as slices of the folder's files, and ranges that it does not have. Neighbours are joined. */
function partsOf(source: Source, range: Range): (Slice | Range)[] {
  const parts: (Slice | Range)[] = [];
  for (let start = range.start; start < range.end;) {
    const extent = source.locate?.(start);
    const length = Math.min(extent?.length ?? Infinity, range.end - start);
    const last = parts.at(-1);
    if (extent?.copy) {
      const { name, size: fileSize, shift } = extent.copy;
      const offset = extent.position + shift;
      const goesOn = last && 'name' in last && last.name === name && last.offset + last.length === offset;
      if (goesOn) parts[parts.length - 1] = { ...last, length: last.length + length };
      else parts.push({ name, fileSize, offset, length });
    } else if (last && 'start' in last) {
      parts[parts.length - 1] = { start: last.start, end: start + length };
    } else {
      parts.push({ start, end: start + length });
    }
    start += length;
  }
  return parts;
}

/** Each call fills a buffer with the next bytes of the ranges, which must have that many left. */
function readerOf(
  source: Source,
  ranges: readonly Range[],
  signal: AbortSignal,
): (into: Buffer) => Promise<Buffer> {
  const unread = ranges.toReversed();
  return async (into) => {
    for (let filled = 0; filled < into.length;) {
      signal.throwIfAborted();
      const range = unread.pop();
      invariant(range !== undefined, 'a read past the last range');
      const bytes = await source.read(into.subarray(filled, filled + lengthOf(range)), range.start);
      if (bytes.length === 0) throwTruncated(source);
      filled += bytes.length;
      if (bytes.length < lengthOf(range)) unread.push({ start: range.start + bytes.length, end: range.end });
    }
    return into;
  };
}

/** The new folder gives the file server's time, and the user as that server knows them. */
async function removeAbandoned(sharedDir: string, newFolder: string): Promise<void> {
  const { uid, mtimeMs: nowMs } = await lstat(newFolder);
  for (const name of await readdir(sharedDir)) {
    const [, host, pid] = RUN_FOLDER.exec(name) ?? [];
    const path = join(sharedDir, name);
    const stats = host === undefined ? undefined : await lstat(path).catch(() => undefined);
    if (!stats?.isDirectory() || stats.uid !== uid) continue;
    const hasDiedHere = host === hostId() && !isRunning(Number(pid));
    if (hasDiedHere || nowMs - stats.mtimeMs > ABANDONED_MS) await removeFolder(path);
  }
}

async function removeFolder(path: string): Promise<void> {
  // An agent may still be writing the output of a work that was stopped.
  await rm(path, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
}

/** The same for processes that see each other's pids. */
function hostId(): string {
  const namespace = existsSync(PID_NAMESPACE) ? readlinkSync(PID_NAMESPACE) : '';
  return createHash('sha256').update(`${hostname()} ${namespace}`).digest('hex').slice(0, 12);
}

function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}
