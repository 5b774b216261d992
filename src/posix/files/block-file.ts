import { closeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { explain } from '../../model/errors.js';
import { KiB } from '../../model/limits.js';
import { writeAllSync } from '../descriptor.js';
import type { Guard } from '../processes/guard.js';

export const BLOCK_BYTES = 256 * KiB;

/** A file handed out in blocks that are used again once freed. Any number of spools cost one descriptor. */
export class BlockFile {
  readonly #open: () => number;
  readonly #name: string;
  #fd: number | undefined;
  #free: number[] = [];
  #count = 0;

  /** `open` is called when the descriptor is first needed. `name` is for error messages. */
  constructor(name: string, open: () => number) {
    this.#name = name;
    this.#open = open;
  }

  /** A file with no name, in the temporary directory. */
  static temporary(guard: Guard): BlockFile {
    return new BlockFile(`a temporary file in ${tmpdir()} (TMPDIR chooses the place)`, () =>
      guard.tempFile(),
    );
  }

  get fd(): number {
    this.#fd ??= this.#open();
    return this.#fd;
  }

  get isOpen(): boolean {
    return this.#fd !== undefined;
  }

  /** For a file that an earlier run wrote: all blocks but these are free. */
  adopt(used: readonly number[]): void {
    const taken = new Set(used);
    this.#count = used.reduce((count, block) => Math.max(count, block + 1), 0);
    const blocks = Array.from({ length: this.#count }, (_, block) => block);
    this.#free = blocks.filter((block) => !taken.has(block));
  }

  allocate(): number {
    return this.#free.pop() ?? this.#count++;
  }

  write(block: number, bytes: Buffer, offset: number = 0): void {
    try {
      writeAllSync(this.fd, bytes, block * BLOCK_BYTES + offset);
    } catch (error) {
      throw explain(`cannot write ${this.#name}`, error);
    }
  }

  free(block: number): void {
    this.#free.push(block);
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}
