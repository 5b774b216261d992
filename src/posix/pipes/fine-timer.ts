import { steadyMs } from '../../model/time.js';
import { IS_LINUX, libc } from '../libc.js';
import { Watch } from './watch.js';

const CLOCK_MONOTONIC = 1;
const TFD_NONBLOCK_CLOEXEC = 0o4000 | 0o2000000;
/** A `struct itimerspec` is an interval and then a delay, each as seconds and nanoseconds. */
const DELAY_NANOSECONDS_INDEX = 3;

/** The times, on `steadyMs`, between which a callback should run. */
export interface TimeWindow {
  readonly earliestMs: number;
  readonly latestMs: number;
}

/**
 * A timerfd for delays of under a second. Node's own timers step in whole milliseconds, and a fast worker
 * empties a pipe in less. Callbacks whose windows overlap share one wake-up.
 */
export class FineTimer {
  readonly #windows = new Map<() => void, TimeWindow>();
  readonly #itimerspec = new BigInt64Array(4);
  #timerfd: { fd: number; watch: Watch } | undefined;
  #dueMs = Infinity;
  #isFiring = false;

  /** Whether this system has given a timerfd. The first use opens it. */
  get isAvailable(): boolean {
    this.#timerfd ??= this.#open();
    return this.#timerfd !== undefined;
  }

  /** Runs `callback` once, in place of any earlier schedule for it. Check `isAvailable` first. */
  schedule(callback: () => void, window: TimeWindow): void {
    this.#windows.set(callback, window);
    if (!this.#isFiring) this.#arm(window.latestMs);
  }

  cancel(callback: () => void): void {
    const wasScheduled = this.#windows.delete(callback);
    if (wasScheduled && this.#windows.size === 0 && !this.#isFiring) this.#disarm();
  }

  #open(): { fd: number; watch: Watch } | undefined {
    if (!IS_LINUX || !process.arch.endsWith('64')) return undefined;
    const fd = libc.timerfdCreate(CLOCK_MONOTONIC, TFD_NONBLOCK_CLOEXEC);
    return fd < 0 ? undefined : { fd, watch: new Watch(fd, 'readable', () => this.#fire()) };
  }

  #fire(): void {
    const nowMs = steadyMs();
    this.#isFiring = true;
    for (const [callback, { earliestMs }] of this.#windows) {
      if (earliestMs > nowMs) continue;
      this.#windows.delete(callback);
      callback();
    }
    this.#isFiring = false;
    this.#dueMs = Infinity;
    let nextMs = Infinity;
    for (const { latestMs } of this.#windows.values()) nextMs = Math.min(nextMs, latestMs);
    if (nextMs === Infinity) this.#disarm();
    else this.#arm(nextMs);
  }

  /** Makes the timer fire by `dueMs`. Setting a timerfd also clears its last expiry, so it is never read. */
  #arm(dueMs: number): void {
    if (!this.#timerfd || dueMs >= this.#dueMs) return;
    this.#dueMs = dueMs;
    // A delay of 0 would stop the timer.
    const delayNanoseconds = Math.max(1, Math.ceil((dueMs - steadyMs()) * 1e6));
    this.#itimerspec[DELAY_NANOSECONDS_INDEX] = BigInt(delayNanoseconds);
    libc.timerfdSet(this.#timerfd.fd, 0, this.#itimerspec, null);
    this.#timerfd.watch.resume();
  }

  #disarm(): void {
    this.#dueMs = Infinity;
    this.#timerfd?.watch.pause();
  }
}
