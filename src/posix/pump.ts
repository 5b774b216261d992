import { steadyMs } from '../model/time.js';
import { FineTimer } from './fine-timer.js';
import { Watch } from './watch.js';

/** A polled pipe is left alone until about this share of its capacity is ready to move. */
const BATCH_SHARE = 0.4;
const INTERVAL_MS = { min: 0.08, max: 4 };
/** How many transfers must come close together before polling is worth its timer. */
const BUSY_TRANSFERS_MIN = 4;
/** How much of the estimated rate is left after a slower transfer. */
const RATE_DECAY = 0.8;

const timer = new FineTimer();

/**
 * Moves bytes through a pipe as they come. A busy pipe is ready again after every few kilobytes, and each
 * wake-up takes CPU from the workers. So a busy pipe is polled on a timer, as seldom as its rate allows.
 */
export class Pump {
  readonly #watch: Watch;
  readonly #pipeBytes: number;
  readonly #move: () => number;
  readonly #onDue = (): void => this.transfer();
  #lastTransferMs = 0;
  #bytesPerMs = 0;
  #busyTransfers = 0;
  #isClosed = false;

  /** `move` does the reading or writing, and returns how many bytes it moved. */
  constructor(fd: number, until: 'readable' | 'writable', pipeBytes: number, move: () => number) {
    this.#pipeBytes = pipeBytes;
    this.#move = move;
    this.#watch = new Watch(fd, until, this.#onDue);
  }

  /** Moves what can be moved now, and arranges the next transfer. */
  transfer(): void {
    if (this.#isClosed) return;
    const bytes = this.#move();
    // `move` may have closed this pump.
    if (this.#isClosed) return;
    const nowMs = steadyMs();
    this.#updateRate(bytes, nowMs);
    const intervalMs = Math.min(INTERVAL_MS.max, (BATCH_SHARE * this.#pipeBytes) / this.#bytesPerMs);
    const isWorthPolling = this.#busyTransfers >= BUSY_TRANSFERS_MIN && intervalMs >= INTERVAL_MS.min;
    if (isWorthPolling && timer.isAvailable) {
      timer.schedule(this.#onDue, { earliestMs: nowMs + intervalMs / 3, latestMs: nowMs + intervalMs });
      this.#watch.pause();
    } else this.#watch.resume();
  }

  /** Call before the descriptor is closed. */
  close(): void {
    this.#isClosed = true;
    this.#watch.close();
    timer.cancel(this.#onDue);
  }

  #updateRate(bytes: number, nowMs: number): void {
    const gapMs = nowMs - this.#lastTransferMs;
    const isBusy = bytes > 0 && gapMs < 2 * INTERVAL_MS.max;
    this.#busyTransfers = isBusy ? this.#busyTransfers + 1 : 0;
    // The estimate rises at once and falls slowly, since too long an interval stalls the worker.
    const latestRate = bytes / Math.max(gapMs, INTERVAL_MS.min);
    this.#bytesPerMs = Math.max(RATE_DECAY * this.#bytesPerMs, latestRate);
    this.#lastTransferMs = nowMs;
  }
}
