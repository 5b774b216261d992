import { createHash } from 'node:crypto';
import { GangsawError } from '../../model/errors.js';
import { changeBetween, changedError, objectStateOf, type ObjectState } from './object-state.js';
import { get, type Answer, type Target } from './request.js';
import { PassingFailure, Retries, TRANSFER_PATIENCE_MS } from './retries.js';

/**
 * Reads an object once, from its start, for a server that has no ranges. After a broken connection it is
 * asked for again, and the bytes that were already passed on are skipped. They must have the same digest, so
 * two versions are never mixed, even where the server's headers would not tell them apart.
 */
export class Download {
  readonly #target: Target;
  readonly #signal: AbortSignal;
  /** As the first answer gave it. */
  #state: ObjectState | undefined;
  #passedBytes = 0;
  readonly #passedHash = createHash('sha256');

  constructor(target: Target, signal: AbortSignal) {
    this.#target = target;
    this.#signal = signal;
  }

  /** `begun` is an answer with the whole object, if there is one already. */
  async *chunks(begun: Answer | undefined): AsyncGenerator<Buffer> {
    const retries = new Retries(TRANSFER_PATIENCE_MS, this.#signal);
    for (let answer = begun; ; answer = undefined) {
      try {
        answer ??= await get(this.#target, undefined, this.#signal);
        for await (const chunk of this.#newChunksOf(answer)) {
          this.#passedBytes += chunk.length;
          this.#passedHash.update(chunk);
          retries.noteProgress();
          yield chunk;
        }
        return;
      } catch (error) {
        await retries.after(error);
      } finally {
        answer?.close();
      }
    }
  }

  async *#newChunksOf(answer: Answer): AsyncGenerator<Buffer> {
    if (answer.status !== 200)
      throw new GangsawError(`the server answered ${answer.status} to a request for the whole body`);
    const state = objectStateOf(answer);
    this.#state ??= state;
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
    const isShort = bytesToSkip > 0 || this.#passedBytes < (state.size ?? 0);
    if (isShort) throw new PassingFailure('the server ended its answer too soon');
  }
}
