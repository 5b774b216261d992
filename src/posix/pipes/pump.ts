import { KiB } from '../../model/limits.js';
import { steadyMs } from '../../model/time.js';
import { FineTimer } from './fine-timer.js';
import { INTERVAL_MS, PipePace } from './pipe-pace.js';
import { Watch } from './watch.js';

/** With smaller and slower transfers, a pipe costs the main thread too little to be worth another. */
const FAST = { bytes: 256 * KiB, bytesPerMs: 100 * KiB };

const timer = new FineTimer();

interface PumpOptions {
  /**
   * Called after each transfer through a fast pipe. If it returns true, another thread has the pipe until the
   * next `transfer`.
   */
  readonly handOver?: (bytes: number) => boolean;
  readonly watchesLate?: boolean;
}

/**
 * Moves bytes through a pipe as they come. A busy pipe is ready again after every few kilobytes, and each
 * wake-up takes CPU from the workers. So a busy pipe is polled on a timer, as seldom as its rate allows.
 */
export class Pump {
  readonly #watch: Watch;
  readonly #pace: PipePace;
  readonly #handOver: ((bytes: number) => boolean) | undefined;
  readonly #move: () => number;
  readonly #onDue = (): void => this.transfer();
  #isClosed = false;

  /** `move` does the reading or writing, and returns how many bytes it moved. */
  constructor(
    fd: number,
    until: 'readable' | 'writable',
    pipeBytes: number,
    move: () => number,
    { handOver, watchesLate }: PumpOptions = {},
  ) {
    this.#pace = new PipePace(pipeBytes);
    this.#handOver = handOver;
    this.#move = move;
    this.#watch = new Watch(fd, until, this.#onDue, watchesLate);
  }

  /** Moves what can be moved now, and arranges the next transfer. */
  transfer(): void {
    if (this.#isClosed) return;
    const bytes = this.#move();
    // `move` may have closed this pump.
    if (this.#isClosed) return;
    const nowMs = steadyMs();
    this.#pace.noteTransfer(bytes, nowMs);
    const { isBusy, intervalMs, bytesPerMs } = this.#pace;
    const isFast = bytes >= FAST.bytes || (isBusy && bytesPerMs >= FAST.bytesPerMs);
    if (isFast && this.#handOver?.(bytes)) {
      timer.cancel(this.#onDue);
      this.#watch.pause();
    } else if (isBusy && intervalMs >= INTERVAL_MS.min && timer.isAvailable && !this.#isClosed) {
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
}
