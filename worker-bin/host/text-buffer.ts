import { KiB } from '../../src/model/limits.js';

const FLUSH_LENGTH = 64 * KiB;

/** Gathers short strings into few writes. */
export class TextBuffer {
  readonly #write: (text: string) => void;
  #text = '';

  constructor(write: (text: string) => void) {
    this.#write = write;
  }

  add(text: string): void {
    this.#text += text;
    if (this.#text.length >= FLUSH_LENGTH) this.flush();
  }

  flush(): void {
    this.#write(this.#text);
    this.#text = '';
  }
}
