import { fstatSync } from 'node:fs';
import { MiB } from '../model/limits.js';
import { Queue } from '../model/queue.js';
import { hasRoom, writeAllSync } from './descriptor.js';
import { IS_LINUX } from './libc.js';

/** A write of this much to a pipe with room in it never blocks. */
const PIPE_BUF = IS_LINUX ? 4096 : 512;
/** Past this, the whole process waits for the reader. */
const BACKLOG_BYTES_MAX = 16 * MiB;
const RETRY_MS = 2;

/** Writes at once where it can, and otherwise later, so that a reader who is busy or stuck does not stop the loop. */
export class PatientWriter {
  backlogBytes = 0;
  /** Called after each try at the backlog. */
  onProgress: (() => void) | undefined;
  readonly #fd: number;
  readonly #isFile: boolean;
  readonly #onError: (error: unknown) => void;
  readonly #backlog = new Queue<Buffer>();
  /** Of the backlog's first buffer. */
  #sentBytes = 0;
  #timer: NodeJS.Timeout | undefined;
  #over = false;

  /** After an error, it writes nothing more. */
  constructor(fd: number, onError: (error: unknown) => void) {
    this.#fd = fd;
    this.#isFile = fstatSync(fd).isFile();
    this.#onError = onError;
  }

  write(bytes: Buffer): void {
    if (this.#over || bytes.length === 0) return;
    this.#backlog.push(bytes);
    this.backlogBytes += bytes.length;
    this.#flush();
  }

  /** Waits for the reader to take the backlog, or for `givenUp`. */
  async drain(givenUp?: Promise<void>): Promise<void> {
    let waits = true;
    void givenUp?.then(() => (waits = false));
    while (this.backlogBytes > 0 && waits) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }

  /** What the reader has had no room for is dropped. */
  stop(): void {
    clearTimeout(this.#timer);
    [this.#over, this.backlogBytes] = [true, 0];
  }

  #flush(): void {
    try {
      for (let first = this.#backlog.first; first && !this.#over; first = this.#backlog.first) {
        if (!this.#isFile && this.backlogBytes <= BACKLOG_BYTES_MAX && !hasRoom(this.#fd))
          return this.#tryLater();
        const part = first.subarray(this.#sentBytes, this.#isFile ? undefined : this.#sentBytes + PIPE_BUF);
        writeAllSync(this.#fd, part);
        this.backlogBytes -= part.length;
        this.#sentBytes = (this.#sentBytes + part.length) % first.length;
        if (this.#sentBytes === 0) this.#backlog.shift();
      }
    } catch (error) {
      this.stop();
      this.#onError(error);
    } finally {
      this.onProgress?.();
    }
  }

  #tryLater(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#flush();
    }, RETRY_MS);
  }
}
