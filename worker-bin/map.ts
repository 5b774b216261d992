import { closeSync, openSync, rmSync } from 'node:fs';
import { escapeKey } from '../src/protocol/pairs.js';
import { describeError } from './host/describe.js';
import { exported, fenceStdio, loadModule } from './host/load.js';
import { recordsOf } from './host/records.js';
import { serve, type Work } from './host/serve.js';
import { scratchFile, sortedByKey } from './host/sorted-file.js';
import { send } from './host/stdio.js';
import { TextBuffer } from './host/text-buffer.js';

type Pairs = Iterable<unknown> | AsyncIterable<unknown> | undefined;
type Mapper = (record: string, context: { path: string }) => Pairs | Promise<Pairs>;
type Combiner = (key: string, values: unknown[]) => unknown;

/** What a combiner's table holds before it is emptied, and what one key holds before it is combined. */
const KEYS_MAX = 200_000;
const VALUES_MAX = 1_000_000;
const VALUES_PER_KEY_MAX = 256;

/** Writes pairs as lines, by way of the combiner if there is one. */
class Emitter {
  readonly #lines: TextBuffer;
  readonly #combine: Combiner | undefined;
  readonly #table = new Map<string, unknown[]>();
  #values = 0;

  constructor(lines: TextBuffer, combine: Combiner | undefined) {
    this.#lines = lines;
    this.#combine = combine;
  }

  add(pair: unknown): void {
    if (!Array.isArray(pair) || (typeof pair[0] !== 'string' && typeof pair[0] !== 'number')) {
      throw new TypeError(`map must yield [key, value] pairs whose key is a string or a number, not ${JSON.stringify(pair)}`);
    }
    const key = typeof pair[0] === 'string' ? pair[0] : String(pair[0]);
    if (!this.#combine) return this.#write(key, pair[1]);
    // The mapper may change an object after yielding it, and a combiner should get what a reducer would.
    const value: unknown = typeof pair[1] === 'object' ? JSON.parse(JSON.stringify(pair[1])) : pair[1];
    const values = this.#table.get(key);
    if (!values) this.#table.set(key, [value]);
    else if (values.push(value) >= VALUES_PER_KEY_MAX) {
      this.#values -= values.length - 1;
      this.#table.set(key, [this.#combine(key, values)]);
    }
    if (++this.#values >= VALUES_MAX || this.#table.size >= KEYS_MAX) this.flush();
  }

  flush(): void {
    for (const [key, values] of this.#table) this.#write(key, this.#combine!(key, values));
    this.#table.clear();
    this.#values = 0;
    this.#lines.flush();
  }

  #write(key: string, value: unknown): void {
    const json = value instanceof Promise ? undefined : JSON.stringify(value);
    if (json === undefined) throw new TypeError(`the value for the key ${JSON.stringify(key)} is not a JSON value`);
    this.#lines.add(`${escapeKey(key)}\t${json}\n`);
  }
}

async function handle(map: Mapper, combine: Combiner | undefined, { chunks, layout, start, path, write }: Work): Promise<void> {
  const unsorted = scratchFile('pairs');
  const fd = openSync(unsorted, 'w');
  const emitter = new Emitter(new TextBuffer((text) => send(text, fd)), combine);
  const context = { path };
  try {
    for (const records of recordsOf(chunks, layout.format, start === 0)) {
      for (const record of records) {
        const result = map(record, context);
        const pairs = (result instanceof Promise ? await result : result) ?? [];
        if (typeof pairs !== 'object') throw new TypeError(`map must yield [key, value] pairs, not return a ${typeof pairs}`);
        if (Symbol.iterator in pairs) for (const pair of pairs) emitter.add(pair);
        else for await (const pair of pairs) emitter.add(pair);
      }
    }
    emitter.flush();
    for (const chunk of sortedByKey(unsorted)) write(chunk);
  } finally {
    closeSync(fd);
    rmSync(unsorted);
  }
}

fenceStdio();
void loadModule().then((module) => {
  const map = exported<Mapper>(module, 'map');
  const combine = module.combine === undefined ? undefined : exported<Combiner>(module, 'combine');
  // Better to hear of it now than after the last map work.
  exported(module, 'reduce');
  return serve((work) => handle(map, combine, work), describeError);
});
