import { unescapeKey } from '../src/protocol/pairs.js';
import { describeError } from './host/describe.js';
import { exported, fenceStdio, loadModule } from './host/load.js';
import { recordsOf } from './host/records.js';
import { sortedByKey } from './host/sorted-file.js';
import { failWith, send } from './host/stdio.js';
import { TextBuffer } from './host/text-buffer.js';
import { LINES } from '../src/model/format.js';

type Reducer = (key: string, values: Iterable<unknown>) => unknown;

/** Sorted pairs, read once from front to back. */
class Cursor {
  /** Of the current line. Unset at the end. */
  key: string | undefined;
  readonly #batches = recordsOf(sortedByKey(), LINES, false);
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

/** They need not fit in memory, so a second pass would find nothing, and is refused. */
function valuesOf(cursor: Cursor, key: string): Iterable<unknown> {
  let begun = false;
  const next = (): IteratorResult<unknown> => {
    if (cursor.key !== key) return { done: true, value: undefined };
    const { value } = cursor;
    cursor.advance();
    return { done: false, value };
  };
  return {
    [Symbol.iterator](): Iterator<unknown> {
      if (begun) throw new TypeError('values can be gone through only once; keep them with [...values]');
      begun = true;
      return { next };
    },
  };
}

async function main(): Promise<void> {
  const reduce = exported<Reducer>(await loadModule(), 'reduce');
  const output = new TextBuffer(send);
  const cursor = new Cursor();
  cursor.advance();
  for (let { key } = cursor; key !== undefined; { key } = cursor) {
    const given = unescapeKey(key);
    const result = reduce(given, valuesOf(cursor, key));
    const value: unknown = result instanceof Promise ? await result : result;
    if (value !== undefined) output.add(`${given}\t${typeof value === 'string' ? value : JSON.stringify(value)}\n`);
    while (cursor.key === key) cursor.advance();
  }
  output.flush();
}

fenceStdio();
// A promise that never settles would otherwise end the process as a success.
process.exitCode = 1;
main().then(() => process.exit(0), (error: unknown) => failWith(`reduce failed: ${describeError(error)}`));
