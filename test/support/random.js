/** A small seeded generator: a Weyl sequence, scrambled. */
export class Random {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x2c1b3c6d) >>> 0;
  }

  /** From 0 up to 1. */
  next() {
    let mixed = (this.#state = (this.#state + 0x9e3779b9) >>> 0);
    mixed = Math.imul(mixed ^ (mixed >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  }

  /** From `low` to `high`, both included. */
  int(low, high) {
    return low + Math.floor(this.next() * (high - low + 1));
  }

  chance(probability) {
    return this.next() < probability;
  }

  pick(items) {
    return items[this.int(0, items.length - 1)];
  }
}
