// A cache on disk: a folder of the user's own, with a shelf for each command. Runs share it with no lock,
// since every item appears by a rename, and any may vanish at any time.
import { lstatSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { explain, usageError } from '../model/errors.js';
import { evictDownTo, namesIn } from './eviction.js';
import { Shelf } from './shelf.js';

/** The number changes with the meaning of anything below it. */
const FOLDER = 'gangsaw-cache-1';
/** The size is looked at whenever this share of the limit has been added. */
const SWEPT_SHARE = 0.05;
const WRITABLE_BY_OTHERS = 0o022;

export class Store {
  readonly #folder: string;
  readonly #bytesMax: number;
  readonly #shelves = new Map<string, Shelf>();
  #addedBytes = 0;

  constructor(directory: string, bytesMax: number) {
    this.#folder = join(directory, FOLDER);
    this.#bytesMax = bytesMax;
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    } catch (error) {
      throw explain(`cannot make the cache in ${directory}`, error);
    }
    const { uid, mode } = lstatSync(this.#folder);
    // Whoever can write there can choose this run's output.
    if (uid !== process.geteuid?.() || mode & WRITABLE_BY_OTHERS)
      throw usageError(`other users can change ${this.#folder}; give --cache a directory of your own`);
  }

  shelf(key: string): Shelf {
    const limit = { bytesMax: this.#bytesMax, onAdded: (bytes: number): void => this.#noteAdded(bytes) };
    const shelf = this.#shelves.get(key) ?? new Shelf(join(this.#folder, key), limit);
    this.#shelves.set(key, shelf);
    return shelf;
  }

  /** Of the shelves but this one, that to which something was last added. */
  latestBeside(own: Shelf): Shelf | undefined {
    const timeOf = (key: string): number =>
      lstatSync(join(this.#folder, key), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const keys = namesIn(this.#folder).filter((key) => this.#shelves.get(key) !== own);
    const [latest] = keys
      .map((key) => ({ key, time: timeOf(key) }))
      .sort((one, other) => other.time - one.time);
    return latest && this.shelf(latest.key);
  }

  sweep(): void {
    this.#addedBytes = 0;
    evictDownTo(this.#folder, this.#bytesMax);
  }

  #noteAdded(bytes: number): void {
    this.#addedBytes += bytes;
    if (this.#addedBytes >= SWEPT_SHARE * this.#bytesMax) this.sweep();
  }
}
