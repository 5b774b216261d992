import { statSync } from 'node:fs';
import { stateOf } from '../../input/changes/fingerprint.js';
import { wasWritten, type FileState } from '../../model/file-state.js';
import { writerOf } from '../../posix/files/writers.js';

/** Keeps an output from replacing its target file if the target has gained data that the run did not read. */
export class TargetCheck {
  readonly #path: string;
  /** The target as it was when the run began or, if it is also an input, when a job opened it. */
  #expected: FileState | undefined;
  #isInput = false;

  constructor(path: string) {
    this.#path = path;
    this.#expected = this.#stateNow();
  }

  /** A job has opened this file as its input. Whatever path led there, it may be the target. */
  noteInput(input: FileState): void {
    if (this.#isInput || input.file !== this.#stateNow()?.file) return;
    this.#isInput = true;
    this.#expected = input;
  }

  /** Why replacing the target now would destroy data, if it would. */
  reasonNotToReplace(): string | undefined {
    const writer = this.#isInput ? writerOf(this.#path) : undefined;
    // The target is compared last, so that as little time as possible passes before the rename.
    const change = this.#change();
    if (change !== undefined) return `it ${change} during the run, and its new data would be lost`;
    if (writer === undefined) return undefined;
    return `process ${writer} has it open for writing, and what that writes next would be lost`;
  }

  #change(): string | undefined {
    const expected = this.#expected;
    const now = this.#stateNow();
    if (!now || now.size === 0) return undefined;
    if (!expected) return 'was created';
    if (now.file !== expected.file) return 'was replaced';
    if (now.size > expected.size) return 'grew';
    return wasWritten(expected, now) ? 'changed' : undefined;
  }

  #stateNow(): FileState | undefined {
    const stats = statSync(this.#path, { bigint: true, throwIfNoEntry: false });
    return stats && stateOf(stats);
  }
}
