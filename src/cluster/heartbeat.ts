import { inTime } from '../model/time.js';
import { LOOK_MS } from './wire.js';

/** Does a round of looking and renewing, again and again, one at a time, and knows how long Redis has been silent. */
export class Heartbeat {
  readonly #round: () => Promise<void>;
  readonly #timer: NodeJS.Timeout;
  #running: Promise<void> | undefined;
  /** Counted in beats, so that time for which this process was stopped is not blamed on Redis. */
  #missed = 0;

  /** `onSilence` is called at each beat for which no round has come through. */
  constructor(round: () => Promise<void>, onSilence: (silentMs: number, error: unknown) => void) {
    let lastError: unknown;
    this.#round = (): Promise<void> =>
      round().then(
        () => void ([this.#missed, lastError] = [0, undefined]),
        (error: unknown) => void (lastError = error),
      );
    this.#timer = setInterval(() => {
      if (this.#missed++ > 0) onSilence(this.#missed * LOOK_MS, lastError);
      this.#running ??= this.#round().finally(() => (this.#running = undefined));
    }, LOOK_MS);
  }

  /** A round that is under way could otherwise write a key again after it was deleted. */
  async stop(): Promise<void> {
    clearInterval(this.#timer);
    if (this.#running) await inTime(1000, this.#running);
  }
}
