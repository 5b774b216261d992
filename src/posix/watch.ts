import koffi, { type node } from 'koffi';

/**
 * Calls back for as long as a descriptor is ready, and makes it non-blocking.
 * koffi calls from outside Node's callback scope, where promise jobs do not run: settle promises through `setImmediate`.
 */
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
        // From here, the exception would stay pending inside the addon.
        setImmediate(() => {
          throw error;
        });
      }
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

  /** Must come before the descriptor is closed. */
  close(): void {
    if (this.#state !== 'closed') this.#handle.close();
    this.#state = 'closed';
  }
}
