const KEYS_MAX = 1 << 17;
const VALUES_MAX = 1 << 20;
const COLLISIONS_MAX = 8 * VALUES_MAX;
const SLOTS = 2 * KEYS_MAX;

/**
 * Gathers values by key, for a combiner. A Map of arrays spends most of its time on cache misses, so values
 * go into one list as they come, and are sorted into their groups only when the table is full.
 */
export class Groups {
  /** Open addressing. A slot is two entries: a key's hash, and its group's number from 1 (0 if free). */
  readonly #slots = new Int32Array(2 * SLOTS);
  /** The group of each value. */
  readonly #groupOf = new Int32Array(VALUES_MAX);
  /** How many values each group has. */
  readonly #sizes = new Int32Array(KEYS_MAX);
  readonly #values: unknown[] = [];
  readonly #sorted: unknown[] = [];
  #keys: string[] = [];
  #valueCount = 0;
  #collisions = 0;

  /** Many collisions fill the table early, so keys that all hash alike cost no more than others. */
  get isFull(): boolean {
    return (
      this.#valueCount === VALUES_MAX || this.#keys.length === KEYS_MAX || this.#collisions > COLLISIONS_MAX
    );
  }

  add(key: string, value: unknown): void {
    const group = this.#findOrAddGroup(key);
    this.#sizes[group]!++;
    this.#groupOf[this.#valueCount] = group;
    this.#values[this.#valueCount] = value;
    this.#valueCount++;
  }

  /** Empties the table, and returns each key with its values in the order they came. */
  take(): { keys: string[]; values: unknown[][] } {
    const keys = this.#keys;
    const ends = this.#sortValues();
    const values = keys.map((_, group) => this.#sorted.slice(group === 0 ? 0 : ends[group - 1], ends[group]));
    this.#sizes.fill(0);
    this.#slots.fill(0);
    this.#keys = [];
    this.#valueCount = 0;
    this.#collisions = 0;
    return { keys, values };
  }

  #findOrAddGroup(key: string): number {
    const slots = this.#slots;
    const hash = hashOf(key);
    for (let slot = hash & (SLOTS - 1); ; slot = (slot + 1) & (SLOTS - 1)) {
      const group = slots[2 * slot + 1]! - 1;
      if (group < 0) {
        this.#keys.push(key);
        slots[2 * slot] = hash;
        slots[2 * slot + 1] = this.#keys.length;
        return this.#keys.length - 1;
      }
      if (slots[2 * slot] === hash && this.#keys[group] === key) return group;
      this.#collisions++;
    }
  }

  /** A counting sort of the values into `#sorted`. Returns where each group ends, in `#sizes`' memory. */
  #sortValues(): Int32Array {
    const groupOf = this.#groupOf;
    const values = this.#values;
    const sorted = this.#sorted;
    // Each group's size becomes its start, and moves on to its end as the group is filled.
    const places = this.#sizes;
    for (let group = 0, start = 0; group < this.#keys.length; group++) {
      const size = places[group]!;
      places[group] = start;
      start += size;
    }
    while (sorted.length < this.#valueCount) sorted.push(0);
    for (let index = 0; index < this.#valueCount; index++) {
      const place = places[groupOf[index]!]!++;
      sorted[place] = values[index];
    }
    return places;
  }
}

function hashOf(key: string): number {
  let hash = key.length;
  for (let index = 0; index < key.length; index++) hash = Math.imul(hash ^ key.charCodeAt(index), 0x01000193);
  return hash ^ (hash >>> 15);
}
