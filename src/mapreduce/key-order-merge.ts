import { rmSync } from 'node:fs';
import { chunksOfSync } from '../input/read.js';
import { KiB } from '../model/limits.js';
import type { Source } from '../model/source.js';
import { nextTurn } from '../model/time.js';
import { CommandMerge } from '../output/merges/command.js';
import type { Merge, MergeContext } from '../output/merges/merge.js';
import { Spool, type SpoolView } from '../output/spool.js';
import { SORT_BY_KEY } from '../protocol/pairs.js';
import { LF } from '../records/scanner.js';
import { keyOf } from '../trial/key-groups.js';
import { KEY_BYTES_MAX, lineAt, searchLines } from './sorted-lines.js';

/** A key with such a byte has one place in a sort by key, and another in a sort of whole lines. */
const BELOW_TAB = /[^\t-\xff]/;

/**
 * Puts a reducer's output in key order. A reducer that gathers its keys in a hash table prints them in any
 * order, so output whose keys all come from the input is sorted. Any other output, such as a report, stays as
 * it was printed, but gets a last newline so that it does not run into the next partition's.
 */
export class KeyOrderMerge implements Merge {
  readonly #partition: Source;
  readonly #context: MergeContext;
  readonly #sorted: Spool;
  #printed: SpoolView | undefined;
  #sort: { command: CommandMerge; directory: string } | undefined;
  #isClosed = false;

  /** `partition` is what the reducer reads. */
  constructor(partition: Source, context: MergeContext) {
    this.#partition = partition;
    this.#context = context;
    this.#sorted = new Spool(context.store);
  }

  add(output: SpoolView): void {
    this.#printed = output.transfer();
  }

  async finish(into: Spool): Promise<void> {
    const printed = this.#printed;
    if (!printed || printed.size === 0) return;
    if (await this.#sortIfKeysKept(printed)) return into.takeOver(this.#sorted);
    for (const chunk of printed.chunks()) {
      into.append(chunk);
      await this.#pause();
    }
    if (into.read(into.size - 1)[0] !== LF) into.append(Buffer.of(LF));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#sort?.command.close();
    if (this.#sort) rmSync(this.#sort.directory, { recursive: true, force: true });
    this.#printed?.free();
    this.#sorted.free();
  }

  /** Returns whether `#sorted` is to replace the printed output. */
  async #sortIfKeysKept(printed: SpoolView): Promise<boolean> {
    const misplaced = await this.#firstMisplacedKey(printed);
    if (misplaced === undefined || !this.#someLineStartsWith(misplaced)) return false;
    const directory = this.#context.guard.tempDirectory();
    const argv = [...SORT_BY_KEY, '-T', directory];
    const command = new CommandMerge({ argv, env: { LC_ALL: 'C' } }, this.#context);
    this.#sort = { command, directory };
    await command.runOn(printed, this.#sorted);
    return this.#hasOnlyInputKeys(this.#sorted);
  }

  async #firstMisplacedKey(printed: SpoolView): Promise<string | undefined> {
    let previous = '';
    for (const keys of keysOf(printed.chunks())) {
      for (const key of keys) {
        // With its tab, a key has the place that a sort of whole lines gave it.
        if (key < previous && `${key}\t` < `${previous}\t`) return key;
        previous = key;
      }
      await this.#pause();
    }
    return undefined;
  }

  /** A quick test that spares the sort for most outputs with keys of their own, such as `uniq -c`'s. */
  #someLineStartsWith(key: string): boolean {
    const prefix = key.slice(0, KEY_BYTES_MAX);
    const start = searchLines(this.#partition, 0, (line) => line < prefix);
    return lineAt(this.#partition, start).startsWith(prefix);
  }

  async #hasOnlyInputKeys(sorted: Spool): Promise<boolean> {
    const wanted = (function* (): Generator<string, undefined> {
      for (const keys of keysOf(sorted.chunks())) yield* keys.filter((key) => !BELOW_TAB.test(key));
    })();
    const range = { start: 0, end: this.#partition.size };
    try {
      let next = wanted.next().value;
      for (const keys of keysOf(chunksOfSync(this.#partition, range, Buffer.allocUnsafeSlow(256 * KiB)))) {
        for (const key of keys) while (next === key) next = wanted.next().value;
        if (next === undefined) return true;
        await this.#pause();
      }
      return false;
    } finally {
      wanted.return(undefined);
    }
  }

  /** Lets the event loop handle signals and other jobs. Throws if the job has ended meanwhile. */
  async #pause(): Promise<void> {
    await nextTurn();
    if (this.#isClosed) throw new Error('the job has ended');
  }
}

/** The keys of the lines, a chunk's at a time, with a character for each byte. */
function* keysOf(chunks: Iterable<Buffer>): Generator<string[]> {
  let unfinished = '';
  for (const chunk of chunks) {
    const lines = chunk.toString('latin1').split('\n');
    lines[0] = unfinished + (lines[0] ?? '');
    unfinished = lines.pop() ?? '';
    yield lines.map(keyOf);
  }
  if (unfinished !== '') yield [keyOf(unfinished)];
}
