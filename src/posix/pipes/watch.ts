import { constants } from 'node:fs';
import koffi, { type node } from 'koffi';
import { setFlags } from '../descriptor.js';

/** A late watch begins within this time. */
const LATE_MS = 4;

let isMicrotaskRunScheduled = false;

/**
 * koffi runs poll callbacks outside Node's callback scope, so a promise that one settles would wait for some
 * unrelated callback. An immediate, even an empty one, makes Node run the microtask queue.
 */
function scheduleMicrotaskRun(): void {
  if (isMicrotaskRunScheduled) return;
  isMicrotaskRunScheduled = true;
  setImmediate(() => {
    isMicrotaskRunScheduled = false;
  });
}

/** Calls back for as long as a descriptor is ready. It also makes the descriptor non-blocking. */
export class Watch {
  /** The late watches that have yet to begin. */
  static readonly #late = new Set<Watch>();
  static #lateTimer: NodeJS.Timeout | undefined;
  readonly #fd: number;
  readonly #options: { readable: boolean; writable: boolean };
  readonly #callback: () => void;
  #handle: node.PollHandle | undefined;
  #state: 'watching' | 'paused' | 'closed' = 'watching';

  /** `isLate` is for a pipe that will probably be closed at once, when a watch on it would be wasted. */
  constructor(fd: number, until: 'readable' | 'writable', onReady: () => void, isLate: boolean = false) {
    this.#fd = fd;
    this.#options = { readable: until === 'readable', writable: until === 'writable' };
    this.#callback = (): void => {
      try {
        onReady();
      } catch (error) {
        // Thrown from this callback, the exception would stay pending inside the addon.
        setImmediate(() => {
          throw error;
        });
      }
      scheduleMicrotaskRun();
    };
    if (isLate) this.#beginLate();
    else this.#begin();
  }

  pause(): void {
    if (this.#state !== 'watching') return;
    this.#state = 'paused';
    this.#handle?.stop();
  }

  resume(): void {
    if (this.#state !== 'paused') return;
    this.#state = 'watching';
    if (!Watch.#late.has(this)) this.#begin();
  }

  /** Call before the descriptor is closed. */
  close(): void {
    if (this.#state !== 'closed') this.#handle?.close();
    this.#state = 'closed';
    Watch.#late.delete(this);
  }

  #begin(): void {
    if (this.#handle) this.#handle.start(this.#options, this.#callback);
    else this.#handle = koffi.node.poll(this.#fd, this.#options, this.#callback);
  }

  #beginLate(): void {
    setFlags(this.#fd, constants.O_NONBLOCK);
    Watch.#late.add(this);
    if (Watch.#lateTimer) return;
    Watch.#lateTimer = setTimeout(() => {
      Watch.#lateTimer = undefined;
      for (const watch of Watch.#late) if (watch.#state === 'watching') watch.#begin();
      Watch.#late.clear();
    }, LATE_MS);
  }
}
