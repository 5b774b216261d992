const KEYS_MAX = 1 << 17;
const VALUES_MAX = 1 << 20;
const SLOTS = 2 * KEYS_MAX;

/**
 * Gathers values by key, for a combiner. A Map of arrays spends most of its time missing the cache, so values go into
 * one list in the order they come, and are sorted into their groups only when the table is full.
 */
export class Groups {
  /** Open addressing. Each slot is a key's hash, and its number from 1. */
  readonly #slots = new Int32Array(2 * SLOTS);
  readonly #groupOf = new Int32Array(VALUES_MAX);
  readonly #sizes = new Int32Array(KEYS_MAX);
  readonly #values: unknown[] = [];
  readonly #sorted: unknown[] = [];
  #keys: string[] = [];
  #count = 0;
  #probes = 0;

  /** Keys that all hash alike fill it early, and so cost no more than any others. */
  get isFull(): boolean {
    return this.#count === VALUES_MAX || this.#keys.length === KEYS_MAX || this.#probes > 8 * VALUES_MAX;
  }

  add(key: string, value: unknown): void {
    const slots = this.#slots;
    const hash = hashOf(key);
    let slot = hash & (SLOTS - 1);
    for (
      ;
      slots[2 * slot + 1] !== 0 && (slots[2 * slot] !== hash || this.#keys[slots[2 * slot + 1]! - 1] !== key);
      slot = (slot + 1) & (SLOTS - 1)
    )
      this.#probes++;
    if (slots[2 * slot + 1] === 0) {
      slots[2 * slot] = hash;
      slots[2 * slot + 1] = this.#keys.push(key);
    }
    const group = slots[2 * slot + 1]! - 1;
    this.#sizes[group]!++;
    this.#groupOf[this.#count] = group;
    this.#values[this.#count++] = value;
  }

  /** Empties it, and gives each key with its values in order. */
  take(): { keys: string[]; values: unknown[][] } {
    const keys = this.#keys;
    const [places, groupOf, unsorted, sorted] = [this.#sizes, this.#groupOf, this.#values, this.#sorted];
    // A counting sort: each size becomes its group's start, and as that fills, its end.
    for (let group = 0, start = 0; group < keys.length; group++) {
      const size = places[group]!;
      places[group] = start;
      start += size;
    }
    while (sorted.length < this.#count) sorted.push(0);
    for (let index = 0; index < this.#count; index++) sorted[places[groupOf[index]!]!++] = unsorted[index];
    const values = keys.map((_, group) => sorted.slice(group === 0 ? 0 : places[group - 1], places[group]));
    places.fill(0);
    this.#slots.fill(0);
    [this.#keys, this.#count, this.#probes] = [[], 0, 0];
    return { keys, values };
  }
}

function hashOf(key: string): number {
  let hash = key.length;
  for (let index = 0; index < key.length; index++) hash = Math.imul(hash ^ key.charCodeAt(index), 0x01000193);
  return hash ^ (hash >>> 15);
}
