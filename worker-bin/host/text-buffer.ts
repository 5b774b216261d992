import { KiB } from '../../src/model/limits.js';
import { encode } from './text.js';

const FLUSH_LENGTH = 64 * KiB;

/** Gathers short strings into few writes. */
export class TextBuffer {
  readonly #write: (bytes: Buffer) => void;
  #text = '';

  constructor(write: (bytes: Buffer) => void) {
    this.#write = write;
  }

  add(text: string): void {
    this.#text += text;
    if (this.#text.length >= FLUSH_LENGTH) this.flush();
  }

  flush(): void {
    this.#write(encode(this.#text));
    this.#text = '';
  }
}
