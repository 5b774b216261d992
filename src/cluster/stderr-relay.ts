import { KiB, MiB } from '../model/limits.js';
import { LinePipe } from '../posix/line-pipe.js';
import type { ReplySender } from './reply-sender.js';

/** Lines are gathered for this long, or up to this size, so that each does not cost a message. */
const GATHER_MS = 100;
const GATHER_BYTES = 256 * KiB;
/**
 * Workers that write to stderr wait while this much has yet to reach Redis, as they do for a local reader.
 */
const BACKLOG_BYTES_MAX = MiB;

/** Sends the stderr of one client's workers to that client. It drops nothing. */
export class StderrRelay {
  /** Over all sessions, since the agent holds all its workers' pipes or none. */
  static #backlogBytes = 0;
  readonly #sender: ReplySender;
  #gathered: Buffer[] = [];
  #gatheredBytes = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(sender: ReplySender) {
    this.#sender = sender;
  }

  add(lines: Buffer): void {
    this.#gathered.push(lines);
    this.#gatheredBytes += lines.length;
    StderrRelay.#addToBacklog(lines.length);
    this.#timer ??= setTimeout(() => this.flush(), GATHER_MS).unref();
    // This is called from a koffi poll callback, after which Node would not run the promises of a send.
    if (this.#gatheredBytes >= GATHER_BYTES) setImmediate(() => this.flush());
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#gatheredBytes === 0) return;
    const lines = Buffer.concat(this.#gathered);
    this.#gathered = [];
    this.#gatheredBytes = 0;
    const sent = this.#sender.send({ kind: 'stderr', base64Lines: lines.toString('base64') });
    void sent.then(() => StderrRelay.#addToBacklog(-lines.length));
  }

  static #addToBacklog(bytes: number): void {
    StderrRelay.#backlogBytes += bytes;
    LinePipe.holdAll(StderrRelay.#backlogBytes > BACKLOG_BYTES_MAX);
  }
}
