import type { JournalWriter } from './journal-writer.js';

/**
 * Named values in a journal, which a resumed run reads back. A note reaches the disk with the next progress.
 */
export class Notes {
  readonly #values: Map<string, unknown>;
  readonly #writer: JournalWriter;

  constructor(earlier: ReadonlyMap<string, unknown>, writer: JournalWriter) {
    this.#values = new Map(earlier);
    this.#writer = writer;
  }

  get(name: string): unknown {
    return this.#values.get(name);
  }

  set(name: string, value: unknown): void {
    this.#values.set(name, value);
    this.#writer.add({ kind: 'note', name, value });
  }
}
