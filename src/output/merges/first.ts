import { LF } from '../../records/scanner.js';
import type { SpoolView } from '../spool.js';
import { IncrementalMerge } from './incremental.js';
import type { MergeContext } from './merge.js';

/** Keeps the first lines or bytes, as `head` does, and then stops the remaining works. */
export class FirstMerge extends IncrementalMerge {
  readonly #unit: 'lines' | 'bytes';
  readonly #stopWorks: () => void;
  #wanted: number;

  constructor(count: number, unit: 'lines' | 'bytes', context: MergeContext) {
    super(context);
    this.#wanted = count;
    this.#unit = unit;
    this.#stopWorks = context.stopWorks;
  }

  add(output: SpoolView, from: number): void {
    for (const chunk of output.chunks(from)) {
      this.ready.append(this.#unit === 'lines' ? this.#takeLines(chunk) : this.#takeBytes(chunk));
      if (this.#wanted === 0) return this.#stopWorks();
    }
  }

  #takeBytes(chunk: Buffer): Buffer {
    const taken = chunk.subarray(0, this.#wanted);
    this.#wanted -= taken.length;
    return taken;
  }

  #takeLines(chunk: Buffer): Buffer {
    let end = 0;
    for (; this.#wanted > 0; this.#wanted--) {
      end = chunk.indexOf(LF, end) + 1;
      if (end === 0) return chunk;
    }
    return chunk.subarray(0, end);
  }
}
