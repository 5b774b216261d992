import { lstat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { reasonOf } from '../../model/errors.js';
import { KiB } from '../../model/limits.js';
import type { Spool } from '../../output/spool.js';
import { ChunkChannel } from '../wire/chunk-channel.js';
import type { Link } from '../wire/link.js';
import { outputSender, wholeChunkBytes, type OutputRelay } from '../wire/output-relay.js';
import { writeSealedFile } from '../wire/sealed-file.js';
import { KEYS, type WorkMessage } from '../wire/wire.js';
import type { ClientSession } from './client-session.js';

/** A smaller output costs less in Redis than as a file on a network's disk. */
const FILE_BYTES_MIN = 4 * KiB;

/** Gets a work's output from an agent to its client: through the shared folder if it can, else Redis. */
export class OutputSender {
  readonly #link: Link;
  readonly #session: ClientSession;
  readonly #workId: string;
  readonly #output: Spool;
  readonly #signal: AbortSignal;
  readonly #sendChunks: OutputRelay;
  /** Unset where the output goes through Redis. */
  #folder: string | undefined;

  constructor(link: Link, session: ClientSession, message: WorkMessage, output: Spool, signal: AbortSignal) {
    this.#link = link;
    this.#session = session;
    this.#workId = message.id;
    this.#output = output;
    this.#signal = signal;
    this.#sendChunks = outputSender(output, new ChunkChannel(link, KEYS.output(message.id)), signal);
    this.#folder = message.outputFolder;
  }

  /** Call it before the worker starts. */
  async checkFolder(): Promise<void> {
    if (this.#folder === undefined) return;
    try {
      const { uid } = await lstat(this.#folder);
      // Any other user is kept out by the folder's mode.
      if (process.getuid?.() === 0 && uid !== 0) throw new Error("it is another user's");
    } catch (error) {
      this.#giveUpFolder(this.#folder, error);
    }
  }

  /** Starts to send the whole chunks that the worker has printed, and gives their length. */
  sendSoFar(): number {
    const bytes = this.#folder === undefined ? wholeChunkBytes(this.#output.size) : 0;
    // A full Redis refuses them. They are sent again at the next call.
    this.#sendChunks(bytes).catch(() => {});
    return bytes;
  }

  /** Gives the name of the file that has the output. Where it is unset, `sendRest` must follow. */
  async writeFile(): Promise<string | undefined> {
    const output = this.#output;
    if (this.#folder === undefined || output.size < FILE_BYTES_MIN) return undefined;
    const folder = this.#folder;
    const name = `${this.#workId}-out`;
    try {
      await writeSealedFile(this.#link.cipher, join(folder, name), output.size, (into, offset) => {
        this.#signal.throwIfAborted();
        return output.readInto(into, offset);
      });
      return name;
    } catch (error) {
      this.#signal.throwIfAborted();
      this.#giveUpFolder(folder, error);
      return undefined;
    }
  }

  /** Resolves once the client has taken nearly all, so the client must first be told the output's length. */
  sendRest(): Promise<void> {
    return this.#sendChunks(this.#output.size);
  }

  #giveUpFolder(folder: string, error: unknown): void {
    this.#folder = undefined;
    this.#session.notice(
      `cannot write to this run's folder in ${dirname(folder)} (${reasonOf(error)}), ` +
        'so its output goes through Redis',
    );
  }
}
