import { KiB, MiB } from '../../model/limits.js';
import { LinePipe } from '../../posix/pipes/line-pipe.js';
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
  /** By the id of the work that they are from, if of any. */
  readonly #gathered = new Map<string | undefined, Buffer[]>();
  #gatheredBytes = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(sender: ReplySender) {
    this.#sender = sender;
  }

  add(lines: Buffer, workId?: string): void {
    const gathered = this.#gathered.get(workId) ?? [];
    gathered.push(lines);
    this.#gathered.set(workId, gathered);
    this.#gatheredBytes += lines.length;
    StderrRelay.#addToBacklog(lines.length);
    this.#timer ??= setTimeout(() => this.flush(), GATHER_MS).unref();
    // This is called from a koffi poll callback, after which Node would not run the promises of a send.
    if (this.#gatheredBytes >= GATHER_BYTES) setImmediate(() => this.flush());
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const [workId, gathered] of this.#gathered) {
      const lines = Buffer.concat(gathered);
      const sent = this.#sender.send({ kind: 'stderr', base64Lines: lines.toString('base64'), workId });
      void sent.then(() => StderrRelay.#addToBacklog(-lines.length));
    }
    this.#gathered.clear();
    this.#gatheredBytes = 0;
  }

  static #addToBacklog(bytes: number): void {
    StderrRelay.#backlogBytes += bytes;
    LinePipe.holdAll(StderrRelay.#backlogBytes > BACKLOG_BYTES_MAX);
  }
}
