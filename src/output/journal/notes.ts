import type { JournalEntry } from '../../protocol/journal-entries.js';

/**
 * Named values in a journal, which a resumed run reads back. A note reaches the disk with the next progress.
 */
export class Notes {
  readonly #values: Map<string, unknown>;
  readonly #add: (entry: JournalEntry) => void;

  constructor(earlier: ReadonlyMap<string, unknown>, add: (entry: JournalEntry) => void) {
    this.#values = new Map(earlier);
    this.#add = add;
  }

  get(name: string): unknown {
    return this.#values.get(name);
  }

  set(name: string, value: unknown): void {
    this.#values.set(name, value);
    this.#add({ kind: 'note', name, value });
  }
}
