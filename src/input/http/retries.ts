import { setTimeout as sleep } from 'node:timers/promises';
import { GangsawError } from '../../model/errors.js';
import { steadyMs } from '../../model/time.js';
import { formatDuration } from '../../model/units.js';

/** How long a transfer that has begun is tried with no progress, which is enough for a server to restart. */
export const TRANSFER_PATIENCE_MS = 60_000;
/** A server that cannot be reached at the start is more likely misnamed than restarting. */
export const OPENING_PATIENCE_MS = 5000;
const FIRST_WAIT_MS = 50;
const WAIT_MS_MAX = 5000;

/** A failure that may not happen again: a broken connection, or a server that is busy. */
export class PassingFailure extends Error {
  /** How long the server has asked to be left alone. */
  readonly retryAfterMs: number;

  constructor(message: string, retryAfterMs: number = 0) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}

/** Spaces the tries of one transfer, and ends them once it has made no progress for too long. */
export class Retries {
  readonly #patienceMs: number;
  readonly #signal: AbortSignal;
  #failures = 0;
  #failingSinceMs = 0;

  constructor(patienceMs: number, signal: AbortSignal) {
    this.#patienceMs = patienceMs;
    this.#signal = signal;
  }

  noteProgress(): void {
    this.#failures = 0;
  }

  /** Resolves when it is time for the next try. Throws where there is to be none. */
  async after(error: unknown): Promise<void> {
    this.#signal.throwIfAborted();
    if (!(error instanceof PassingFailure)) throw error;
    if (this.#failures === 0) this.#failingSinceMs = steadyMs();
    const failingMs = steadyMs() - this.#failingSinceMs;
    if (failingMs >= this.#patienceMs)
      throw new GangsawError(`${error.message}; giving up after trying for ${formatDuration(failingMs)}`);
    const backOffMs = Math.min(WAIT_MS_MAX, FIRST_WAIT_MS * 2 ** this.#failures);
    this.#failures++;
    const waitMs = Math.min(Math.max(backOffMs, error.retryAfterMs), this.#patienceMs - failingMs);
    await sleep(waitMs, undefined, { signal: this.#signal });
  }
}

/** For a request that is whole or fails. */
export async function withRetries<Result>(
  patienceMs: number,
  signal: AbortSignal,
  ask: () => Promise<Result>,
): Promise<Result> {
  const retries = new Retries(patienceMs, signal);
  for (;;) {
    try {
      return await ask();
    } catch (error) {
      await retries.after(error);
    }
  }
}
