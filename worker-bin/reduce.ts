import { PLAIN_LINES } from '../src/records/formats/lines.js';
import { unescapeKey } from '../src/protocol/pairs.js';
import { RecordSplitter } from '../src/protocol/record-splitter.js';
import { describeError, toJson } from './host/describe.js';
import { fenceStdio, loadModule, reducerOf } from './host/load.js';
import { recordsOf } from './host/records.js';
import { sortedByKey } from './host/sorted-file.js';
import { failWith, send } from './host/stdio.js';
import { TextBuffer } from './host/text-buffer.js';

/** Sorted pairs, read once from front to back. */
class Cursor {
  /** Of the current line. Unset at the end. */
  key: string | undefined;
  readonly #batches = recordsOf(sortedByKey(), new RecordSplitter(PLAIN_LINES, 0, false));
  #lines: string[] = [];
  #index = -1;

  get value(): unknown {
    return JSON.parse(this.#lines[this.#index]!.slice(this.key!.length + 1));
  }

  advance(): void {
    for (this.#index++; this.#index >= this.#lines.length; this.#index = 0) {
      const batch = this.#batches.next();
      if (batch.done) return void (this.key = undefined);
      this.#lines = batch.value;
    }
    const line = this.#lines[this.#index]!;
    this.key = line.slice(0, line.indexOf('\t'));
  }
}

/** One key's values. They need not fit in memory, so they are no array, and a second pass is refused. */
class Values implements Iterable<unknown> {
  readonly #cursor: Cursor;
  readonly #key: string;
  #begun = false;

  constructor(cursor: Cursor, key: string) {
    this.#cursor = cursor;
    this.#key = key;
  }

  [Symbol.iterator](): Iterator<unknown> {
    if (this.#begun) throw new TypeError('values can be gone through only once; keep them with [...values]');
    this.#begun = true;
    return {
      next: () => {
        if (this.#cursor.key !== this.#key) return { done: true, value: undefined };
        const { value } = this.#cursor;
        this.#cursor.advance();
        return { done: false, value };
      },
    };
  }
}

// Left undefined, these would make a reducer return undefined, which drops its key in silence.
for (const name of ['length', 'size', '0']) {
  Object.defineProperty(Values.prototype, name, {
    get() {
      throw new TypeError('values is an iterable, not an array; make one with [...values]');
    },
  });
}

function lineOf(key: string, value: unknown): string {
  return `${key}\t${typeof value === 'string' ? value : toJson(value, 'what reduce returned')}\n`;
}

async function main(): Promise<void> {
  const reduce = reducerOf(await loadModule());
  const output = new TextBuffer(send);
  const cursor = new Cursor();
  cursor.advance();
  for (let { key } = cursor; key !== undefined; { key } = cursor) {
    const given = unescapeKey(key);
    const values = new Values(cursor, key);
    if (reduce) {
      const result = reduce(given, values);
      const value: unknown = result instanceof Promise ? await result : result;
      if (value !== undefined) output.add(lineOf(given, value));
    } else for (const value of values) output.add(lineOf(given, value));
    while (cursor.key === key) cursor.advance();
  }
  output.flush();
}

fenceStdio();
main().then(
  () => process.exit(0),
  (error: unknown) => failWith(`reduce failed: ${describeError(error)}`),
);
