import { createHash } from 'node:crypto';
import { GangsawError } from '../../model/errors.js';
import {
  changeBetween,
  changedError,
  holdsWholeObject,
  objectStateOf,
  type ObjectState,
} from './object-state.js';
import { SAMPLE_BYTES } from './probe.js';
import { OK, type Answer, type Target } from './request.js';
import { PassingFailure, Retries, TRANSFER_PATIENCE_MS } from './retries.js';

/** How many answers may each end further on than the last, before the search for the true end is given up. */
const UNCONFIRMED_ENDS_MAX = 8;

/**
 * Reads an object once, from its start, for a server that has no ranges. After a broken connection it is
 * asked for again, and the bytes that were already passed on are skipped. They must have the same digest, so
 * two versions are never mixed, even where the server's headers would not tell them apart.
 *
 * An answer with neither a length nor chunks ends with its connection, just as a broken one does. So it too
 * is asked for again, until two answers have ended at the same byte.
 */
export class Download {
  readonly #target: Target;
  /** As the first answer gave it. */
  readonly #state: ObjectState;
  #passedBytes = 0;
  readonly #passedHash = createHash('sha256');
  /** Where the answers have ended that may or may not have been whole. */
  readonly #unconfirmedEnds: number[] = [];

  constructor(target: Target, state: ObjectState) {
    this.#target = target;
    this.#state = state;
  }

  /** `begun` is the first answer. */
  async *chunks(begun: Answer): AsyncGenerator<Buffer> {
    const retries = new Retries(TRANSFER_PATIENCE_MS, this.#target.signal);
    for (let answer: Answer | undefined = begun; ; answer = undefined) {
      try {
        answer ??= await this.#target.get(undefined);
        for await (const chunk of this.#newChunksOf(answer)) {
          this.#passedBytes += chunk.length;
          this.#passedHash.update(chunk);
          retries.noteProgress();
          yield chunk;
        }
        if (this.#confirmsEnd(answer)) return;
      } catch (error) {
        await retries.after(error).catch((failure: unknown) => this.#giveUp(failure));
      } finally {
        answer?.close();
      }
    }
  }

  async *#newChunksOf(answer: Answer): AsyncGenerator<Buffer> {
    if (!holdsWholeObject(answer)) {
      const how = answer.status === OK ? 'a part of it' : `status ${answer.status}`;
      throw new GangsawError(`the server answered a request for the whole body with ${how}`);
    }
    const state = objectStateOf(answer);
    const change = changeBetween(this.#state, state);
    if (change !== undefined) throw changedError(change);
    const repeatedHash = createHash('sha256');
    let bytesToSkip = this.#passedBytes;
    for await (const chunk of answer.body()) {
      if (bytesToSkip === 0) {
        yield chunk;
        continue;
      }
      const repeated = chunk.subarray(0, bytesToSkip);
      repeatedHash.update(repeated);
      bytesToSkip -= repeated.length;
      if (bytesToSkip > 0) continue;
      if (!repeatedHash.digest().equals(this.#passedHash.copy().digest())) throw changedError('content');
      if (repeated.length < chunk.length) yield chunk.subarray(repeated.length);
    }
    const isShort = bytesToSkip > 0 || this.#passedBytes < (state.size ?? this.#state.size ?? 0);
    if (isShort) throw new PassingFailure('the server ended its answer too soon');
  }

  /** Whether an answer that has ended without an error shows that the object ends there. */
  #confirmsEnd({ headers }: Answer): boolean {
    const end = this.#passedBytes;
    if (end === this.#state.size || end === this.#unconfirmedEnds.at(-1)) return true;
    const marksItsEnd =
      'content-length' in headers || /chunked\s*$/i.test(headers['transfer-encoding'] ?? '');
    // The first request was for the sample, and a server may send just that without saying so.
    if (marksItsEnd && end !== SAMPLE_BYTES) return true;
    this.#unconfirmedEnds.push(end);
    if (this.#unconfirmedEnds.length > UNCONFIRMED_ENDS_MAX)
      throw new GangsawError('it grew each time that it was downloaded');
    return false;
  }

  #giveUp(failure: unknown): never {
    if (this.#unconfirmedEnds.length === 0 || !(failure instanceof GangsawError)) throw failure;
    throw new GangsawError(
      `the server does not say where the body ends, so it was read again to confirm that, ` +
        `but ${failure.message}; to trust a single reading, pipe it in: curl -fsSL URL | gangsaw -`,
    );
  }
}
