import { inTime } from '../../model/time.js';
import { POLL_MS } from './wire.js';

const STOP_WAIT_MS = 1000;

/** Runs a member's poll of Redis on a timer, never two at once, and knows for how long none has succeeded. */
export class Poller {
  readonly #poll: () => Promise<void>;
  readonly #onFailing: (failingMs: number, lastError: unknown) => void;
  readonly #timer = setInterval(() => this.#tick(), POLL_MS);
  #running: Promise<void> | undefined;
  /** Time is counted in ticks, so that time for which this process was stopped is not blamed on Redis. */
  #ticksSinceSuccess = 0;
  #lastError: unknown;

  /** `onFailing` is called at each tick before which the poll failed, or had no answer. */
  constructor(poll: () => Promise<void>, onFailing: (failingMs: number, lastError: unknown) => void) {
    this.#poll = poll;
    this.#onFailing = onFailing;
  }

  /**
   * Waits briefly for a poll that is under way, which could otherwise write a key again after its deletion.
   */
  async stop(): Promise<void> {
    clearInterval(this.#timer);
    if (this.#running) await inTime(STOP_WAIT_MS, this.#running);
  }

  #tick(): void {
    this.#ticksSinceSuccess++;
    if (this.#ticksSinceSuccess > 1) this.#onFailing(this.#ticksSinceSuccess * POLL_MS, this.#lastError);
    this.#running ??= this.#pollOnce().finally(() => (this.#running = undefined));
  }

  async #pollOnce(): Promise<void> {
    try {
      await this.#poll();
      this.#ticksSinceSuccess = 0;
      this.#lastError = undefined;
    } catch (error) {
      this.#lastError = error;
    }
  }
}
