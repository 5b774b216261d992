const STATE = { starting: 0, running: 1, stopping: 2, stopped: 3 };
/** A thread stops within one transfer. One that Node has ended, as for lack of memory, never answers. */
const STOP_MS_MAX = 10_000;

/**
 * Where a pump thread is in its life, in memory that it shares with the main thread. As a process exits, Node
 * cuts its threads off wherever they are, and one that is inside koffi then aborts the process. So a thread
 * uses koffi only between `begin` and `end`, and the main thread does not exit between the two.
 */
export class Life {
  readonly #state: Int32Array;

  /** `state` is one shared word, which starts as 0. */
  constructor(state: Int32Array) {
    this.#state = state;
  }

  /** For the pump thread. Returns false where it was stopped before it began. */
  begin(): boolean {
    return Atomics.compareExchange(this.#state, 0, STATE.starting, STATE.running) === STATE.starting;
  }

  /** For the pump thread. */
  get isStopping(): boolean {
    return Atomics.load(this.#state, 0) === STATE.stopping;
  }

  /** For the pump thread. */
  end(): void {
    Atomics.store(this.#state, 0, STATE.stopped);
    Atomics.notify(this.#state, 0);
  }

  /** For the main thread. It waits for a thread that has begun, which `wake` must rouse if it sleeps. */
  stop(wake: () => void): void {
    Atomics.compareExchange(this.#state, 0, STATE.starting, STATE.stopped);
    Atomics.compareExchange(this.#state, 0, STATE.running, STATE.stopping);
    wake();
    Atomics.wait(this.#state, 0, STATE.stopping, STOP_MS_MAX);
  }
}
