import { Queue } from '../../model/queue.js';

/** A counting semaphore, first come first served, whose limit may change. */
export class Permits {
  readonly #limit: () => number;
  readonly #waiting = new Queue<() => void>();
  #taken = 0;

  constructor(limit: () => number) {
    this.#limit = limit;
  }

  take(): Promise<void> {
    return new Promise((grant) => {
      this.#waiting.push(grant);
      this.#grant();
    });
  }

  giveBack(): void {
    this.#taken--;
    this.#grant();
  }

  #grant(): void {
    while (this.#taken < this.#limit()) {
      const grant = this.#waiting.shift();
      if (!grant) return;
      this.#taken++;
      grant();
    }
  }
}
