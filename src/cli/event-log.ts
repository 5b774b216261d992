import { closeSync, fstatSync, openSync } from 'node:fs';
import { explain, usageError } from '../model/errors.js';
import type { GangsawEvent } from '../model/events.js';
import { MiB } from '../model/limits.js';
import { Queue } from '../model/queue.js';
import { descriptorNamed } from '../output/paths.js';
import { flagsOf, hasRoom, isWritable, writeAllSync } from '../posix/descriptor.js';

/** A write of this much to a pipe with room in it never blocks. */
const PIPE_BUF = 512;
/** A parent may be busy writing directives, so events wait for it, up to this much. Past it, the run waits too. */
const BACKLOG_BYTES_MAX = 16 * MiB;
const RETRY_MS = 5;

export function descriptorOf(target: string): number | undefined {
  return /^\d+$/.test(target) ? Number(target) : descriptorNamed(target);
}

/** Writes --events. */
export class EventLog {
  readonly #target: string;
  readonly #fd: number;
  readonly #isFile: boolean;
  readonly #onError: (error: unknown) => void;
  readonly #backlog = new Queue<Buffer>();
  #backlogBytes = 0;
  /** Of the backlog's first line. */
  #sentBytes = 0;
  #timer: NodeJS.Timeout | undefined;
  #broken = false;

  constructor(target: string, onError: (error: unknown) => void) {
    this.#target = target;
    this.#onError = onError;
    const given = descriptorOf(target);
    if (given !== undefined && !wasInherited(given)) throw usageError(`--events ${target}: that descriptor is not open for writing; for a file of that name, say ./${target}`);
    try {
      this.#fd = given ?? openSync(target, 'w');
    } catch (error) {
      throw explain(`cannot write ${target}`, error);
    }
    this.#isFile = fstatSync(this.#fd).isFile();
  }

  write(event: GangsawEvent): void {
    if (this.#broken) return;
    const line = Buffer.from(`${JSON.stringify(event)}\n`);
    this.#backlog.push(line);
    this.#backlogBytes += line.length;
    this.#flush(BACKLOG_BYTES_MAX);
  }

  /** Waits for the reader to take the backlog, or for the run to be stopped. */
  async drain(stopped: Promise<void>): Promise<void> {
    let waits = true;
    void stopped.then(() => (waits = false));
    while (this.#backlogBytes > 0 && !this.#broken && waits) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }

  /** What a reader has no room for by now is dropped. */
  close(): void {
    this.#flush(Infinity);
    clearTimeout(this.#timer);
    this.#broken = true;
    if (descriptorOf(this.#target) === undefined) closeSync(this.#fd);
  }

  #flush(keepBytes: number): void {
    try {
      for (let line = this.#backlog.first; line && !this.#broken; line = this.#backlog.first) {
        if (!this.#isFile && this.#backlogBytes <= keepBytes && !hasRoom(this.#fd)) return this.#tryLater();
        const part = line.subarray(this.#sentBytes, this.#isFile ? undefined : this.#sentBytes + PIPE_BUF);
        writeAllSync(this.#fd, part);
        this.#backlogBytes -= part.length;
        this.#sentBytes = (this.#sentBytes + part.length) % line.length;
        if (this.#sentBytes === 0) this.#backlog.shift();
      }
    } catch (error) {
      this.#broken = true;
      this.#onError(explain(`cannot write the events to ${this.#target}`, error));
    }
  }

  #tryLater(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#flush(BACKLOG_BYTES_MAX);
    }, RETRY_MS);
  }
}

/** A number that our parent did not pass may still be open: Node has pollers and pipes of its own. */
function wasInherited(fd: number): boolean {
  if (!isWritable(fd)) return false;
  const stats = fstatSync(fd);
  if (!stats.isFIFO()) return stats.isFile() || stats.isSocket() || stats.isCharacterDevice();
  const isReadEnd = (other: number): boolean => flagsOf(other) >= 0 && !isWritable(other) && fstatSync(other).ino === stats.ino;
  return fd < 3 || !Array.from({ length: fd }, (_, other) => other).some(isReadEnd);
}
