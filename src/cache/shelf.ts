import { mkdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Collector } from '../model/ports.js';
import type { SpoolView } from '../output/spool.js';
import { namesIn } from './eviction.js';
import { itemNamed, nameOf, readItem, writeItem, type Item } from './item.js';
import { WorkIndex, storedWorkOf } from './work-index.js';

interface Limit {
  readonly bytesMax: number;
  readonly onAdded: (bytes: number) => void;
}

/** The items of one command. It is listed once, and what other runs add after that is not seen. */
export class Shelf {
  readonly works = new WorkIndex();
  readonly #directory: string;
  readonly #limit: Limit;
  /** By id. */
  readonly #items = new Map<string, Item>();

  constructor(directory: string, limit: Limit) {
    this.#directory = directory;
    this.#limit = limit;
    for (const item of namesIn(directory).flatMap((name) => itemNamed(name) ?? [])) {
      this.#items.set(item.id, item);
      const work = storedWorkOf(item);
      if (work) this.works.add(work);
    }
  }

  find(id: string): Item | undefined {
    return this.#items.get(id);
  }

  /** The most recently used first. */
  labelled(label: string): Item[] {
    const items = [...this.#items.values()].filter((item) => item.label === label);
    const timed = items.map((item) => ({ item, usedMs: this.usedMsOf(item) }));
    return timed.sort((one, other) => other.usedMs - one.usedMs).map(({ item }) => item);
  }

  /** 0 for an item that is gone. */
  usedMsOf(item: Item): number {
    return statSync(this.#pathOf(item), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  }

  /** Unset where the item is gone, damaged or unreadable. `body` takes its bytes, and may then hold any. */
  read<Value>(item: Item, body?: Collector): Promise<Value | undefined> {
    return readItem<Value>(this.#pathOf(item), body).catch(() => undefined);
  }

  /** Returns false for bytes that would take all the room there is. */
  async put(item: Item, value: unknown, body?: SpoolView): Promise<boolean> {
    if ((body?.size ?? 0) >= this.#limit.bytesMax) return false;
    mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
    const bytes = await writeItem(this.#pathOf(item), value, body);
    this.#items.set(item.id, item);
    this.#limit.onAdded(bytes);
    return true;
  }

  /** For an item whose name says all. */
  mark(item: Item): void {
    writeFileSync(this.#pathOf(item), '', { mode: 0o600 });
    this.#items.set(item.id, item);
  }

  /** Returns false for an item that is gone. */
  noteUsed(item: Item): boolean {
    try {
      const now = new Date();
      utimesSync(this.#pathOf(item), now, now);
      return true;
    } catch {
      return false;
    }
  }

  #pathOf(item: Item): string {
    return join(this.#directory, nameOf(item));
  }
}
