/** A polled pipe is left alone until about this share of its capacity is ready to move. */
const BATCH_SHARE = 0.4;
export const INTERVAL_MS = { min: 0.08, max: 4 };
/** How many transfers must come close together before polling is worth its timer. */
const BUSY_TRANSFERS_MIN = 4;
/** How much of the estimated rate is left after a slower transfer. */
const RATE_DECAY = 0.8;

/** Estimates how fast bytes go through a pipe, and so how seldom it may be polled. */
export class PipePace {
  bytesPerMs = 0;
  readonly #pipeBytes: number;
  #lastTransferMs = 0;
  #busyTransfers = 0;

  constructor(pipeBytes: number) {
    this.#pipeBytes = pipeBytes;
  }

  get isBusy(): boolean {
    return this.#busyTransfers >= BUSY_TRANSFERS_MIN;
  }

  get intervalMs(): number {
    return Math.min(INTERVAL_MS.max, (BATCH_SHARE * this.#pipeBytes) / this.bytesPerMs);
  }

  noteTransfer(bytes: number, nowMs: number): void {
    const gapMs = nowMs - this.#lastTransferMs;
    const isBusy = bytes > 0 && gapMs < 2 * INTERVAL_MS.max;
    this.#busyTransfers = isBusy ? this.#busyTransfers + 1 : 0;
    // The estimate rises at once and falls slowly, since too long an interval stalls the worker.
    const latestRate = bytes / Math.max(gapMs, INTERVAL_MS.min);
    this.bytesPerMs = Math.max(RATE_DECAY * this.bytesPerMs, latestRate);
    this.#lastTransferMs = nowMs;
  }
}
