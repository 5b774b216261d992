// A file in the shared folder is a row of blocks. Each is sealed for the file's name and its place in it, so
// that any slice can be read and verified by itself.
import { open, opendir, type FileHandle } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { GangsawError, codeOf, explain } from '../../model/errors.js';
import { KiB } from '../../model/limits.js';
import { steadyMs } from '../../model/time.js';
import { backOff } from './back-off.js';
import { SEAL_BYTES, type Cipher } from './cipher.js';

const BLOCK_BYTES = 64 * KiB;
const SEALED_BLOCK_BYTES = SEAL_BYTES + BLOCK_BYTES;
/** How many plain bytes are written, or best read, at a time. */
export const BATCH_BYTES = 16 * BLOCK_BYTES;
/** A network file system may show a new file, or its whole length, only after a while. */
const LATE_FILE_MS = 10_000;

/** `read` fills a buffer with the plain bytes from an offset on, and gives the part that it filled. */
export async function writeSealedFile(
  cipher: Cipher,
  path: string,
  size: number,
  read: (into: Buffer, offset: number) => Buffer | Promise<Buffer>,
): Promise<void> {
  const plain = Buffer.allocUnsafe(Math.min(size, BATCH_BYTES));
  const sealed = Buffer.allocUnsafe(sealedSizeOf(plain.length));
  const file = await open(path, 'wx', 0o600);
  try {
    for (let offset = 0; offset < size; offset += BATCH_BYTES) {
      const batch = await read(plain.subarray(0, size - offset), offset);
      for (let start = 0; start < batch.length; start += BLOCK_BYTES) {
        const block = batch.subarray(start, start + BLOCK_BYTES);
        cipher.sealBytes(purposeOf(path, offset + start), block, sealed.subarray(sealedSizeOf(start)));
      }
      await file.writeFile(sealed.subarray(0, sealedSizeOf(batch.length)));
    }
  } finally {
    // On NFS, it is the close that makes the bytes visible to other hosts.
    await file.close();
  }
}

export class SealedFile {
  readonly #cipher: Cipher;
  readonly #path: string;
  readonly #size: number;
  readonly #file: FileHandle;

  private constructor(cipher: Cipher, path: string, size: number, file: FileHandle) {
    this.#cipher = cipher;
    this.#path = path;
    this.#size = size;
    this.#file = file;
  }

  /** Waits for the file to be there, with all of its `size` plain bytes. */
  static async open(cipher: Cipher, path: string, size: number, signal: AbortSignal): Promise<SealedFile> {
    const deadlineMs = steadyMs() + LATE_FILE_MS;
    for (let tries = 0; ; tries++) {
      signal.throwIfAborted();
      const file = await openIfWhole(path, sealedSizeOf(size)).catch((error: unknown) => {
        throw explain(`cannot read ${path}`, error);
      });
      if (file) return new SealedFile(cipher, path, size, file);
      if (steadyMs() > deadlineMs) throw new GangsawError(`${path} is missing or short`);
      await backOff(tries);
    }
  }

  /** The plain bytes of a range within the file, in pieces. */
  async read(offset: number, length: number): Promise<Buffer[]> {
    const end = offset + length;
    const blocksStart = offset - (offset % BLOCK_BYTES);
    const blocksEnd = Math.min(this.#size, Math.ceil(end / BLOCK_BYTES) * BLOCK_BYTES);
    const sealed = Buffer.allocUnsafe(sealedSizeOf(blocksEnd - blocksStart));
    for (let filled = 0; filled < sealed.length;) {
      const position = sealedSizeOf(blocksStart) + filled;
      const { bytesRead } = await this.#file.read(sealed, filled, sealed.length - filled, position);
      if (bytesRead === 0) throw new GangsawError(`${this.#path} was cut short`);
      filled += bytesRead;
    }
    const pieces: Buffer[] = [];
    for (let start = blocksStart; start < end; start += BLOCK_BYTES) {
      const at = sealedSizeOf(start - blocksStart);
      const sealedBlock = sealed.subarray(at, at + SEALED_BLOCK_BYTES);
      const block = this.#cipher.openBytes(purposeOf(this.#path, start), sealedBlock);
      if (!block) throw new GangsawError(`${this.#path} was altered`);
      pieces.push(block.subarray(Math.max(0, offset - start), end - start));
    }
    return pieces;
  }

  close(): Promise<void> {
    return this.#file.close();
  }
}

function sealedSizeOf(plainBytes: number): number {
  return plainBytes + SEAL_BYTES * Math.ceil(plainBytes / BLOCK_BYTES);
}

function purposeOf(path: string, offset: number): string {
  return `file ${basename(path)} ${offset}`;
}

/** Throws if the folder itself is missing. */
async function openIfWhole(path: string, sealedBytes: number): Promise<FileHandle | undefined> {
  let file: FileHandle;
  try {
    file = await open(path, 'r');
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    // NFS remembers that a name was missing, until its folder is opened and found to have changed.
    const folder = await opendir(dirname(path));
    await folder.close();
    return undefined;
  }
  const { size } = await file.stat();
  if (size >= sealedBytes) return file;
  await file.close();
  return undefined;
}
