import { closeSync, constants, openSync, statSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import { explain } from '../model/errors.js';
import { KiB } from '../model/limits.js';
import { writeAllSync } from '../posix/descriptor.js';
import type { Guard } from '../posix/guard.js';
import { isInheritedReadEnd } from '../posix/inherited.js';
import { Reader } from '../posix/reader.js';

const { O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;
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
  readonly #writeEnds: number[] = [];

  constructor(guard: Guard, notice: (text: string) => void) {
    this.#guard = guard;
    this.#notice = notice;
  }

  /** Unset where `path` is no pipe, or one that the command is to write to. */
  copyOf(path: string): Promise<PipeCopy | undefined> | undefined {
    const stats = readablePipeAt(path);
    if (!stats) return undefined;
    const key = `${stats.dev} ${stats.ino}`;
    if (!this.#copies.has(key)) {
      const isOutput = this.#holdOpenIfRead(path);
      this.#copies.set(key, isOutput ? Promise.resolve(undefined) : this.#copy(path));
    }
    return this.#copies.get(key);
  }

  close(): void {
    for (const reader of this.#readers) reader.close();
    this.#readers.clear();
    for (const fd of this.#writeEnds.splice(0)) closeSync(fd);
  }

  /**
   * Says whether someone is reading a FIFO, and if so holds it open,
   * so that the reader sees no end of file between two works.
   */
  #holdOpenIfRead(path: string): boolean {
    if (descriptorIn(path) !== undefined) return false;
    try {
      this.#writeEnds.push(openSync(path, O_WRONLY | O_NONBLOCK));
      return true;
    } catch {
      return false;
    }
  }

  async #copy(pipePath: string): Promise<PipeCopy> {
    const { createHash } = await import('node:crypto');
    const hash = createHash('sha256');
    const fds: number[] = [];
    const waiting =
      `waiting for the end of the pipe ${pipePath}, ` + 'which the command names and every worker must read';
    const timer = setTimeout(() => this.#notice(waiting), WAIT_NOTICE_MS).unref();
    let reader: Reader | undefined;
    try {
      // The name is kept for its extension, but made safe to put into any program's text.
      const path = join(this.#guard.tempDirectory(), basename(pipePath).replace(/[^\w.-]/g, '_'));
      const copyFd = openSync(path, 'wx', 0o600);
      fds.push(copyFd);
      const pipeFd = openSync(pipePath, O_RDONLY | O_NONBLOCK);
      fds.push(pipeFd);
      reader = new Reader(pipeFd);
      this.#readers.add(reader);
      for await (const chunk of reader.chunks(CHUNK_BYTES)) {
        writeAllSync(copyFd, chunk);
        hash.update(chunk);
      }
      if (!this.#readers.delete(reader)) throw new Error('the run has ended');
      return { path, digest: hash.digest('hex') };
    } catch (error) {
      throw explain(`cannot copy the pipe ${pipePath} to a temporary file`, error);
    } finally {
      clearTimeout(timer);
      reader?.close();
      for (const fd of fds) closeSync(fd);
    }
  }
}

function readablePipeAt(path: string): Stats | undefined {
  // In a worker, these name the worker's own streams.
  if (/^\/dev\/std(in|out|err)$/.test(path)) return undefined;
  const fd = descriptorIn(path);
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFIFO()) return undefined;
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
