import { closeSync, openSync, rmSync } from 'node:fs';
import { escapeKey } from '../src/protocol/pairs.js';
import { describeError, toJson } from './host/describe.js';
import { Groups } from './host/groups.js';
import { exported, fenceStdio, loadModule, reducerOf } from './host/load.js';
import { recordsAndContext, type RecordContext } from './host/records.js';
import { serve, type Work } from './host/serve.js';
import { scratchFile, sortedByKey } from './host/sorted-file.js';
import { send } from './host/stdio.js';
import { TextBuffer } from './host/text-buffer.js';
import { withStrayBytes } from './host/text.js';

type Pairs = Iterable<unknown> | AsyncIterable<unknown> | undefined;
type Mapper = (record: string, context: RecordContext) => Pairs | Promise<Pairs>;
type Combiner = (key: string, values: unknown[]) => unknown;

/** With no more keys than this, their combined values stay in the table for another round. */
const KEYS_KEPT_MAX = 100_000;
/** A combined value may grow with each round, as a list does, so they are written after this many. */
const ROUNDS_MAX = 8;

/** Kept from one work to the next, for its large arrays. */
const groups = new Groups();

/** Writes pairs as lines, by way of the combiner if there is one. */
class Emitter {
  readonly #lines: TextBuffer;
  readonly #combine: Combiner | undefined;
  #rounds = 0;

  constructor(lines: TextBuffer, combine: Combiner | undefined) {
    this.#lines = lines;
    this.#combine = combine;
  }

  add(pair: unknown): void {
    if (!Array.isArray(pair) || (typeof pair[0] !== 'string' && typeof pair[0] !== 'number')) {
      throw new TypeError(
        `map must yield [key, value] pairs whose key is a string or a number, not ${JSON.stringify(pair)}`,
      );
    }
    const key = typeof pair[0] === 'string' ? pair[0] : String(pair[0]);
    if (!this.#combine) return this.#write(key, pair[1]);
    // The mapper may change an object after yielding it, and a combiner should get what a reducer would.
    const value: unknown =
      typeof pair[1] === 'object' ? JSON.parse(toJson(pair[1], 'a value from map')) : pair[1];
    groups.add(key, value);
    if (groups.isFull) this.#combineAll(++this.#rounds % ROUNDS_MAX !== 0);
  }

  addAll(pairs: Iterable<unknown>): void {
    for (const pair of pairs) this.add(pair);
  }

  flush(): void {
    this.#combineAll(false);
    this.#lines.flush();
  }

  #combineAll(mayKeep: boolean): void {
    const { keys, values } = groups.take();
    const keeps =
      mayKeep &&
      keys.length <= KEYS_KEPT_MAX &&
      values.reduce((count, group) => count + group.length, 0) > 4 * keys.length;
    keys.forEach((key, index) => {
      const value = this.#combine!(key, values[index]!);
      if (keeps) groups.add(key, value);
      else this.#write(key, value);
    });
  }

  #write(key: string, value: unknown): void {
    const json = withStrayBytes(toJson(value, 'a value from map or combine'));
    this.#lines.add(`${escapeKey(key)}\t${json}\n`);
  }
}

async function handle(map: Mapper, combine: Combiner | undefined, work: Work): Promise<void> {
  const unsorted = scratchFile('pairs');
  const fd = openSync(unsorted, 'w');
  const emitter = new Emitter(new TextBuffer((bytes) => send(bytes, fd)), combine);
  try {
    const { batches, context } = recordsAndContext(work);
    for (const records of batches) {
      for (const record of records) {
        const result = map(record, context);
        const pairs = (result instanceof Promise ? await result : result) ?? [];
        if (typeof pairs !== 'object')
          throw new TypeError(`map must yield [key, value] pairs, not return a ${typeof pairs}`);
        if (Symbol.iterator in pairs) emitter.addAll(pairs);
        else for await (const pair of pairs) emitter.add(pair);
      }
    }
    emitter.flush();
    for (const chunk of sortedByKey(unsorted)) work.write(chunk);
  } finally {
    // A work that failed must leave nothing for the next.
    groups.take();
    closeSync(fd);
    rmSync(unsorted);
  }
}

fenceStdio();
void loadModule().then((module) => {
  const map = exported<Mapper>(module, 'map');
  const combine = module.combine === undefined ? undefined : exported<Combiner>(module, 'combine');
  // Better to hear of it now than after the last map work.
  reducerOf(module);
  return serve((work) => handle(map, combine, work), describeError);
});
