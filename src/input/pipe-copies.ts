import { closeSync, openSync, statSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import { explain } from '../model/errors.js';
import { KiB } from '../model/limits.js';
import { writeAllSync } from '../posix/descriptor.js';
import { isInheritedReadEnd } from '../posix/inherited.js';
import { openFreeEnd, openReadEnd, openWriteEnd, type FifoEnd } from '../posix/pipes/fifo.js';
import { Reader } from '../posix/pipes/reader.js';
import type { Guard } from '../posix/processes/guard.js';

const CHUNK_BYTES = 256 * KiB;
const WAIT_NOTICE_MS = 5000;

export interface PipeCopy {
  readonly path: string;
  /** SHA-256, in hex. */
  readonly digest: string;
}

/**
 * Copies of the pipes and FIFOs that commands name.
 * A pipe can be read only once, and every attempt needs all of it.
 */
export class PipeCopies {
  readonly #guard: Guard;
  readonly #notice: (text: string) => void;
  /** By the pipe's device and inode. */
  readonly #copies = new Map<string, Promise<PipeCopy | undefined>>();
  readonly #readers = new Set<Reader>();
  /** FIFOs that a command writes to are held open, so that their readers see no end between two works. */
  readonly #writeEnds: number[] = [];
  #isClosed = false;

  constructor(guard: Guard, notice: (text: string) => void) {
    this.#guard = guard;
    this.#notice = notice;
  }

  /** Unset where `path` is no pipe, or one that the command is to write to. */
  copyOf(path: string, isSurelyRead: boolean): Promise<PipeCopy | undefined> | undefined {
    const stats = readablePipeAt(path);
    if (!stats) return undefined;
    const key = `${stats.dev} ${stats.ino}`;
    if (!this.#copies.has(key)) this.#copies.set(key, this.#copyUnlessOutput(path, stats, isSurelyRead));
    return this.#copies.get(key);
  }

  close(): void {
    this.#isClosed = true;
    for (const reader of this.#readers) reader.close();
    this.#readers.clear();
    for (const fd of this.#writeEnds.splice(0)) closeSync(fd);
  }

  async #copyUnlessOutput(path: string, stats: Stats, isSurelyRead: boolean): Promise<PipeCopy | undefined> {
    const waiting =
      `waiting for the end of the pipe ${path}, ` + 'which the command names and every worker must read';
    const timer = setTimeout(() => this.#notice(waiting), WAIT_NOTICE_MS).unref();
    let end: FifoEnd | undefined;
    try {
      // Opening a file anew would lose the descriptor's position in it.
      if (stats.isFile()) return await this.#copy(path, descriptorIn(path) ?? -1, Buffer.alloc(0));
      end = await this.#open(path, isSurelyRead);
      if (!end) throw new Error('the run has ended');
      if (end.kind === 'read') return await this.#copy(path, end.fd, end.firstBytes);
      this.#writeEnds.push(end.fd);
      return undefined;
    } catch (error) {
      throw explain(`cannot copy the pipe ${path} to a temporary file`, error);
    } finally {
      clearTimeout(timer);
      if (end?.kind === 'read') closeSync(end.fd);
    }
  }

  async #open(path: string, isSurelyRead: boolean): Promise<FifoEnd | undefined> {
    if (descriptorIn(path) !== undefined) return openReadEnd(path);
    if (isSurelyRead) return openWriteEnd(path) ?? openReadEnd(path);
    return openFreeEnd(path, () => this.#isClosed);
  }

  async #copy(pipePath: string, pipeFd: number, firstBytes: Buffer): Promise<PipeCopy> {
    const hash = process.getBuiltinModule('node:crypto').createHash('sha256');
    // The name is kept for its extension, but made safe to put into any program's text.
    const path = join(this.#guard.tempDirectory(), basename(pipePath).replace(/[^\w.-]/g, '_'));
    const copyFd = openSync(path, 'wx', 0o600);
    const keep = (chunk: Buffer): void => {
      writeAllSync(copyFd, chunk);
      hash.update(chunk);
    };
    const reader = new Reader(pipeFd);
    this.#readers.add(reader);
    try {
      keep(firstBytes);
      if (!this.#isClosed) for await (const chunk of reader.chunks(CHUNK_BYTES)) keep(chunk);
      if (this.#isClosed) throw new Error('the run has ended');
      return { path, digest: hash.digest('hex') };
    } finally {
      this.#readers.delete(reader);
      reader.close();
      closeSync(copyFd);
    }
  }
}

/** A file on an inherited descriptor counts too, since workers could only share its position. */
function readablePipeAt(path: string): Stats | undefined {
  // In a worker, these name the worker's own streams.
  if (/^\/dev\/std(in|out|err)$/.test(path)) return undefined;
  const fd = descriptorIn(path);
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats || !(stats.isFIFO() || (stats.isFile() && fd !== undefined))) return undefined;
    // A script may name a descriptor that it opens itself.
    return fd === undefined || (fd > 2 && isInheritedReadEnd(fd)) ? stats : undefined;
  } catch {
    // Most arguments are no path at all.
    return undefined;
  }
}

function descriptorIn(path: string): number | undefined {
  const number = /^\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(path)?.[1];
  return number === undefined ? undefined : Number(number);
}
