import { fstatSync } from 'node:fs';
import { MiB } from '../../model/limits.js';
import { Queue } from '../../model/queue.js';
import { hasRoom, writeAllSync } from '../descriptor.js';
import { IS_LINUX } from '../libc.js';

/** A write of this much to a pipe with room in it never blocks. */
const PIPE_BUF = IS_LINUX ? 4096 : 512;
/** With a longer backlog, writes block, and the whole process waits for the reader. */
const BACKLOG_BYTES_MAX = 16 * MiB;
const RETRY_MS = 2;

/**
 * Writes to a blocking descriptor, and queues what has no room, so that a slow reader cannot stop the loop.
 */
export class QueuedWriter {
  backlogBytes = 0;
  /** Called after each try at writing the backlog. */
  onProgress: (() => void) | undefined;
  readonly #fd: number;
  readonly #isFile: boolean;
  readonly #onError: (error: unknown) => void;
  readonly #backlog = new Queue<Buffer>();
  /** How much of the backlog's first buffer is written. */
  #writtenBytes = 0;
  #retryTimer: NodeJS.Timeout | undefined;
  #isStopped = false;

  /** After an error, nothing more is written. */
  constructor(fd: number, onError: (error: unknown) => void) {
    this.#fd = fd;
    this.#isFile = fstatSync(fd).isFile();
    this.#onError = onError;
  }

  write(bytes: Buffer): void {
    if (this.#isStopped || bytes.length === 0) return;
    this.#backlog.push(bytes);
    this.backlogBytes += bytes.length;
    this.#flush();
  }

  /** Waits until the reader has taken the backlog, or until `givenUp` resolves. */
  async drain(givenUp?: Promise<void>): Promise<void> {
    let hasGivenUp = false;
    void givenUp?.then(() => {
      hasGivenUp = true;
    });
    while (this.backlogBytes > 0 && !hasGivenUp)
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }

  /** Drops the backlog, and all later writes. */
  stop(): void {
    clearTimeout(this.#retryTimer);
    this.#isStopped = true;
    this.backlogBytes = 0;
  }

  #flush(): void {
    try {
      for (let first = this.#backlog.first; first && !this.#isStopped; first = this.#backlog.first) {
        const mayWrite = this.#isFile || this.backlogBytes > BACKLOG_BYTES_MAX || hasRoom(this.#fd);
        if (!mayWrite) return this.#retryLater();
        this.#writePartOf(first);
      }
    } catch (error) {
      this.stop();
      this.#onError(error);
    } finally {
      this.onProgress?.();
    }
  }

  #writePartOf(first: Buffer): void {
    const end = this.#isFile ? first.length : this.#writtenBytes + PIPE_BUF;
    const part = first.subarray(this.#writtenBytes, end);
    writeAllSync(this.#fd, part);
    this.backlogBytes -= part.length;
    this.#writtenBytes += part.length;
    if (this.#writtenBytes < first.length) return;
    this.#backlog.shift();
    this.#writtenBytes = 0;
  }

  #retryLater(): void {
    this.#retryTimer ??= setTimeout(() => {
      this.#retryTimer = undefined;
      this.#flush();
    }, RETRY_MS);
  }
}
