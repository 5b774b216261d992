import { steadyMs } from '../model/time.js';
import { IS_LINUX, libc } from './libc.js';
import { Watch } from './watch.js';

/** A pipe is left until about this share of it wants moving. */
const BATCH_SHARE = 0.4;
const REST_MS = { least: 0.08, most: 4 };
/** Wake-ups that must come close together before resting is worth its timer. */
const BUSY_WAKES = 4;
const CLOCK_MONOTONIC = 1;
const TFD_NONBLOCK_CLOEXEC = 0o4000 | 0o2000000;

/**
 * Moves bytes through a pipe as they come. A busy pipe is ready again after every few kilobytes, and each wake-up takes
 * a core from a worker. So a busy one is not watched but visited, as seldom as its pace allows.
 */
export class Pump {
  readonly #watch: Watch;
  readonly #pipeBytes: number;
  readonly #move: () => number;
  #movedMs = 0;
  #bytesPerMs = 0;
  #busyWakes = 0;
  #closed = false;

  /** `move` does the reading or writing, and gives how many bytes it moved. */
  constructor(fd: number, until: 'readable' | 'writable', pipeBytes: number, move: () => number) {
    this.#pipeBytes = pipeBytes;
    this.#move = move;
    this.#watch = new Watch(fd, until, () => this.visit());
  }

  visit(): void {
    if (this.#closed) return;
    const bytes = this.#move();
    const nowMs = steadyMs();
    const gapMs = nowMs - this.#movedMs;
    this.#busyWakes = bytes > 0 && gapMs < 2 * REST_MS.most ? this.#busyWakes + 1 : 0;
    // Quick to believe that it has sped up, since resting too long stalls the worker.
    this.#bytesPerMs = Math.max(0.8 * this.#bytesPerMs, bytes / Math.max(gapMs, REST_MS.least));
    this.#movedMs = nowMs;
    const restMs = Math.min(REST_MS.most, (BATCH_SHARE * this.#pipeBytes) / this.#bytesPerMs);
    if (
      !this.#closed &&
      this.#busyWakes >= BUSY_WAKES &&
      restMs >= REST_MS.least &&
      alarm.book(this, nowMs, restMs)
    )
      this.#watch.pause();
    else this.#watch.resume();
  }

  /** Must come before the descriptor is closed. */
  close(): void {
    this.#closed = true;
    this.#watch.close();
    alarm.cancel(this);
  }
}

/** One timer for all pumps, so that they share wake-ups. Node's own timers are too coarse: a fast worker empties a pipe in less than their step. */
class Alarm {
  /** For each pump, the times between which it is worth a visit. */
  readonly #booked = new Map<Pump, { fromMs: number; byMs: number }>();
  readonly #setting = new BigInt64Array(4);
  #timer: { fd: number; watch: Watch } | undefined;
  #dueMs = Infinity;
  #ringing = false;

  /** Whether there is a timer to book. */
  book(pump: Pump, nowMs: number, restMs: number): boolean {
    if (!this.#timer) {
      const fd =
        IS_LINUX && process.arch.endsWith('64')
          ? libc.timerfdCreate(CLOCK_MONOTONIC, TFD_NONBLOCK_CLOEXEC)
          : -1;
      if (fd < 0) return false;
      this.#timer = { fd, watch: new Watch(fd, 'readable', () => this.#ring()) };
    }
    this.#booked.set(pump, { fromMs: nowMs + restMs / 3, byMs: nowMs + restMs });
    if (!this.#ringing) this.#set(nowMs + restMs);
    return true;
  }

  cancel(pump: Pump): void {
    if (this.#booked.delete(pump) && this.#booked.size === 0 && !this.#ringing) this.#set(Infinity);
  }

  #ring(): void {
    const nowMs = steadyMs();
    this.#ringing = true;
    for (const [pump, { fromMs }] of this.#booked)
      if (fromMs <= nowMs && this.#booked.delete(pump)) pump.visit();
    [this.#ringing, this.#dueMs] = [false, Infinity];
    let nextMs = Infinity;
    for (const { byMs } of this.#booked.values()) nextMs = Math.min(nextMs, byMs);
    this.#set(nextMs);
  }

  /** Setting the timer also clears its last ring. */
  #set(dueMs: number): void {
    const { fd, watch } = this.#timer!;
    if (dueMs === Infinity) {
      this.#dueMs = Infinity;
      return watch.pause();
    }
    if (dueMs >= this.#dueMs) return;
    this.#dueMs = dueMs;
    this.#setting[3] = BigInt(Math.max(1, Math.ceil((dueMs - steadyMs()) * 1e6)));
    libc.timerfdSet(fd, 0, this.#setting, null);
    watch.resume();
  }
}

const alarm = new Alarm();
