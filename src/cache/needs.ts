// What stored works depend on besides their records. That is a chain of items, which works share as far as
// they can: the command's identity, then the installed files that a worker has read, and then its other
// files.
import { resolve } from 'node:path';
import { stateOfRead } from '../input/changes/file-digest.js';
import { differencesBetween, readDifferences, type Difference } from '../input/changes/identity-changes.js';
import { lookAt } from '../input/changes/stamps.js';
import { isInstalled, type FileRead, type Footprint } from '../model/footprint.js';
import type { Identity } from '../model/identity.js';
import { isCache } from '../posix/confinement/places.js';
import { idOf, type Item } from './item.js';
import type { Shelf } from './shelf.js';

const IDENTITY = 'identity';
const READS = 'reads';
const GONE = { text: 'a part of it is gone', distance: Infinity };

type States = NonNullable<Identity['reads']>;

/** `process` is set for a persistent worker. */
export type SeenReads = Pick<Footprint, 'reads'> & Partial<Pick<Footprint, 'process'>>;

/** Why works that need an item cannot be reused. */
export interface Staleness {
  readonly text: string;
  /** How much of the command has changed. The nearest of its earlier versions tells a user most. */
  readonly distance: number;
}

export interface NeedsOptions {
  readonly identity: Identity;
  /** --allow-changed. */
  readonly allowsChanged: boolean;
  /** Whether a footprint's stamps are of this host's files. */
  readonly isLocal: boolean;
  /** Hears the names in each item that has turned out to be current. */
  readonly onCurrent: (names: string[]) => void;
}

/** A file has changed since a worker read it, so nothing tells which version that worker saw. */
export class ReadWhileChanged extends Error {}

/** One job's view of a shelf's needs. It judges each of them once. */
export class Needs {
  readonly #shelf: Shelf;
  readonly #options: NeedsOptions;
  /** By id. Null stands for current. */
  readonly #judged = new Map<string, Staleness | null>();
  readonly #stored = new Set<string>();
  /**
   * By `Footprint.process`: how many of a persistent worker's reads are stored, and the last item of those.
   */
  readonly #chains = new Map<string, { readonly reads: readonly FileRead[]; readonly id: string }>();

  constructor(shelf: Shelf, options: NeedsOptions) {
    this.#shelf = shelf;
    this.#options = options;
  }

  /** Unset where all that the item with this id and its parents name is as it was. */
  async stalenessOf(id: string): Promise<Staleness | undefined> {
    const unjudged: Item[] = [];
    let next = id;
    while (next !== '' && !this.#judged.has(next)) {
      const item = this.#shelf.find(next);
      if (!item) return GONE;
      unjudged.push(item);
      next = item.parent;
    }
    let staleness = this.#judged.get(next) ?? undefined;
    for (const item of unjudged.reverse()) {
      staleness ??= await this.#judge(item);
      this.#judged.set(item.id, staleness ?? null);
    }
    return staleness;
  }

  /**
   * How the latest command on a shelf differs from this job's, if the two have a script or their text in
   * common.
   */
  async changeSinceLatestOn(shelf: Shelf): Promise<string | undefined> {
    const [latest] = shelf.labelled(IDENTITY);
    const before = latest && (await shelf.read<Identity>(latest));
    if (!before) return undefined;
    const { identity } = this.#options;
    const differences = differencesBetween(before, identity);
    const sharesScript = Object.keys(before.files).some((name) => name in identity.files);
    const isRelated = sharesScript || differences.every(({ name }) => name !== 'the command');
    return isRelated ? differences[0]?.text : undefined;
  }

  /**
   * Stores what a worker needs, and gives the id of the last item. `named` are states that it needs in any
   * case.
   */
  async store(seen: SeenReads, named: States): Promise<string> {
    const { reads, process = '' } = seen;
    const earlier = this.#chains.get(process);
    // A file that an earlier work has only looked up may have been opened since.
    const states = this.#statesOf(reads.filter(({ use }, index) => use !== earlier?.reads[index]?.use));
    const installed = states.filter(([name]) => isInstalled(name));
    const others = [
      ...states.filter(([name]) => !isInstalled(name)),
      ...(earlier ? [] : Object.entries(named)),
    ];
    let id = earlier?.id ?? (await this.#put('', IDENTITY, this.#options.identity));
    for (const some of [installed, others])
      if (some.length > 0) id = await this.#put(id, READS, Object.fromEntries(some.sort(byName)));
    if (process !== '') this.#chains.set(process, { reads, id });
    return id;
  }

  async #judge(item: Item): Promise<Staleness | undefined> {
    const { identity, allowsChanged, onCurrent } = this.#options;
    const value = await this.#shelf.read<Identity | States>(item);
    if (!value) return GONE;
    const differences: Difference[] =
      item.label === IDENTITY
        ? differencesBetween(value as Identity, identity)
        : readDifferences({ reads: value as States });
    const change = differences.find(({ kind }) => kind === 'recipe' || !allowsChanged);
    if (change) return { text: change.text, distance: item.label === READS ? 0 : differences.length };
    if (item.label === READS) onCurrent(Object.keys(value));
    return undefined;
  }

  #statesOf(reads: readonly FileRead[]): [name: string, state: string][] {
    return reads.flatMap(({ name, use, stamp }) => {
      if (use === 'none') return [];
      const state = stateOfRead(name, use);
      const isAsSeen = !this.#options.isLocal || use === 'presence' || lookAt(name, use) === stamp;
      if (isAsSeen) return [[name, state]];
      // Another worker has added to a cache of the command's own.
      if (isCache(resolve(name))) return [];
      throw new ReadWhileChanged(`${name}, which the command reads, has changed during the run`);
    });
  }

  async #put(parent: string, label: string, value: Identity | States): Promise<string> {
    const item = { id: idOf(parent, value), parent, label };
    const isThere = this.#stored.has(item.id) && this.#shelf.noteUsed(item);
    if (!isThere) await this.#shelf.put(item, value);
    this.#stored.add(item.id);
    return item.id;
  }
}

function byName([one]: [string, string], [other]: [string, string]): number {
  return one < other ? -1 : 1;
}
