import type { SpoolView } from '../spool.js';
import type { Merge } from './merge.js';

/** What the built-in worker says of one work. */
export interface WorkCount {
  lines: number;
  words: number;
  startsInWord: boolean;
  endsInWord: boolean;
}

/** Adds up the built-in worker's counts. It prints nothing: the totals go into the job's summary. */
export class CountMerge implements Merge {
  readonly counts = { lines: 0, words: 0 };
  #inWord = false;

  add(output: SpoolView): void {
    const { lines, words, startsInWord, endsInWord } = JSON.parse(output.read().toString()) as WorkCount;
    this.counts.lines += lines;
    // Records that are not lines can be cut inside a word.
    this.counts.words += words - (this.#inWord && startsInWord ? 1 : 0);
    this.#inWord = endsInWord;
  }

  finish(): void {}
}
