import { steadyMs } from '../../model/time.js';
import type { SampleRequest } from '../../trial/ports.js';

/** How often, within `readingMsMax`, a run is asked whether it has begun to read. */
const LOOKS = 20;

/** Times each attempt at a sample, and says when one has passed a limit. */
export class RunClock {
  readonly #readingMsMax: number | undefined;
  readonly #onOverLimit: () => void;
  #limitMs: number;
  /** The limit that the present attempt has got by beginning to read. */
  #readerLimitMs = Infinity;
  /** Unset while no attempt runs. */
  #startedMs: number | undefined;
  #limitTimer: NodeJS.Timeout | undefined;
  #readingWatch: NodeJS.Timeout | undefined;

  constructor(limits: Pick<SampleRequest, 'limitMs' | 'readingMsMax'>, onOverLimit: () => void) {
    this.#limitMs = limits.limitMs;
    this.#readingMsMax = limits.readingMsMax;
    this.#onOverLimit = onOverLimit;
  }

  get elapsedMs(): number {
    return this.#startedMs === undefined ? 0 : steadyMs() - this.#startedMs;
  }

  /** `hasRead` tells whether the run's process has read any of its records. */
  start(hasRead: () => boolean): void {
    this.stop();
    this.#startedMs = steadyMs();
    const readingMsMax = this.#readingMsMax;
    if (readingMsMax !== undefined)
      this.#readingWatch = setInterval(() => {
        if (!hasRead()) return;
        clearInterval(this.#readingWatch);
        this.#readerLimitMs = this.elapsedMs + readingMsMax;
        this.limitTo(Infinity);
      }, readingMsMax / LOOKS);
    this.limitTo(Infinity);
  }

  /** Lowers the limit, which counts from each attempt's start. */
  limitTo(ms: number): void {
    this.#limitMs = Math.min(this.#limitMs, ms);
    const leftMs = Math.min(this.#limitMs, this.#readerLimitMs) - this.elapsedMs;
    clearTimeout(this.#limitTimer);
    if (leftMs <= 0) this.#onOverLimit();
    else if (this.#startedMs !== undefined) this.#limitTimer = setTimeout(this.#onOverLimit, leftMs);
  }

  stop(): void {
    clearTimeout(this.#limitTimer);
    clearInterval(this.#readingWatch);
    this.#startedMs = undefined;
    this.#readerLimitMs = Infinity;
  }
}
