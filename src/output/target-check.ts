import { statSync } from 'node:fs';
import { stateOf } from '../input/fingerprint.js';
import { wasWritten, type FileState } from '../model/file-state.js';
import { writerOf } from '../posix/writers.js';

/** Keeps an output from replacing bytes that came to its file after the run had begun, or had read it. */
export class TargetCheck {
  readonly #path: string;
  #known: FileState | undefined;
  #isInput = false;

  constructor(path: string) {
    this.#path = path;
    this.#known = this.#look();
  }

  /** A job has opened this file as its input. Whatever path led there, it may be the target. */
  noteInput(input: FileState): void {
    if (this.#isInput || input.file !== this.#look()?.file) return;
    this.#isInput = true;
    this.#known = input;
  }

  /** Why replacing the target now would destroy data, if it would. */
  objection(): string | undefined {
    const writer = this.#isInput ? writerOf(this.#path) : undefined;
    // Looked at last, so that it is as near to the rename as can be.
    const change = this.#change();
    if (change !== undefined) return `it ${change} during the run, and its new data would be lost`;
    if (writer === undefined) return undefined;
    return `process ${writer} has it open for writing, and what that writes next would be lost`;
  }

  #change(): string | undefined {
    const known = this.#known;
    const now = this.#look();
    if (!now || now.size === 0) return undefined;
    if (!known) return 'was created';
    if (now.file !== known.file) return 'was replaced';
    if (now.size > known.size) return 'grew';
    return wasWritten(known, now) ? 'changed' : undefined;
  }

  #look(): FileState | undefined {
    const stats = statSync(this.#path, { bigint: true, throwIfNoEntry: false });
    return stats && stateOf(stats);
  }
}
