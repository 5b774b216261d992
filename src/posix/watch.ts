import koffi, { type node } from 'koffi';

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
  readonly #options: { readable: boolean; writable: boolean };
  readonly #callback: () => void;
  readonly #handle: node.PollHandle;
  #state: 'watching' | 'paused' | 'closed' = 'watching';

  constructor(fd: number, until: 'readable' | 'writable', onReady: () => void) {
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
    this.#handle = koffi.node.poll(fd, this.#options, this.#callback);
  }

  pause(): void {
    if (this.#state !== 'watching') return;
    this.#state = 'paused';
    this.#handle.stop();
  }

  resume(): void {
    if (this.#state !== 'paused') return;
    this.#state = 'watching';
    this.#handle.start(this.#options, this.#callback);
  }

  /** Call before the descriptor is closed. */
  close(): void {
    if (this.#state !== 'closed') this.#handle.close();
    this.#state = 'closed';
  }
}
