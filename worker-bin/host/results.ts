import { KiB } from '../../src/model/limits.js';
import type { Stretch } from '../../src/protocol/record-report.js';
import { describeError } from './describe.js';
import { reasonLine } from './stdio.js';
import { encode } from './text.js';

/** Results are written once they are this long, or of this many records. */
const FLUSH_AT = 64 * KiB;

/** Writes one work's results in few writes, and keeps count of which records they are for. */
export class Results {
  /** The records whose results have been written, and those that have failed. */
  readonly stretches: Stretch[] = [];
  hasFailure = false;
  readonly #write: (bytes: Buffer) => void;
  /** The results that are not written yet, and where each record's ends among them. */
  #text = '';
  #ends: number[] = [];

  constructor(write: (bytes: Buffer) => void) {
    this.#write = write;
  }

  /** Takes all that the next record gives. */
  add(text: string): void {
    this.#text += text;
    this.#ends.push(this.#text.length);
    if (this.#text.length >= FLUSH_AT || this.#ends.length >= FLUSH_AT) this.flush();
  }

  /** The next record has failed. */
  fail(error: unknown): void {
    this.#flushEach();
    this.#noteFailure(error);
  }

  flush(): void {
    if (this.#ends.length === 0) return;
    let bytes: Buffer;
    try {
      bytes = encode(this.#text);
    } catch {
      return this.#flushEach();
    }
    this.stretches.push([this.#ends.length, bytes.length]);
    this.#send(bytes);
  }

  /** Gives each record a stretch of its own, so that the manager can keep the output up to any of them. */
  #flushEach(): void {
    const outputs: Buffer[] = [];
    for (const [index, end] of this.#ends.entries()) {
      try {
        const output = encode(this.#text.slice(this.#ends[index - 1] ?? 0, end));
        outputs.push(output);
        this.stretches.push([1, output.length]);
      } catch (error) {
        this.#noteFailure(error);
      }
    }
    this.#send(Buffer.concat(outputs));
  }

  #noteFailure(error: unknown): void {
    this.hasFailure = true;
    this.stretches.push([1, 0, reasonLine(describeError(error))]);
  }

  #send(bytes: Buffer): void {
    this.#write(bytes);
    this.#text = '';
    this.#ends = [];
  }
}
