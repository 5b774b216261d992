import { existsSync, mkdirSync, rmSync, rmdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { isSameIdentity, withoutWrittenFiles } from '../input/changes/identity-changes.js';
import type { Identity } from '../model/identity.js';
import type { DoneList } from '../output/done-list.js';
import { discardPartialRun } from '../output/partial-run.js';
import { realPathOf } from '../output/paths.js';
import type { Directories } from './directories.js';

/** What the journal says of the output of one input. */
export interface FileEntry {
  readonly name: string;
  /** Set where it is known what the output was made from. */
  readonly identity?: Identity;
  /** What an earlier release wrote in place of that. */
  readonly outdated?: string;
  /** What the input keeps through a rename. */
  readonly file?: string;
  /** The output is not ours: it was there before our first job for it, which has not ended. */
  readonly isAnothers?: true;
}

/** The outputs of a watched directory, and the journal of what each was made from. */
export class Outputs {
  readonly #directories: Directories;
  readonly #journal: DoneList<FileEntry>;
  /** The name under which each file was last taken. */
  readonly #names = new Map<string, string>();
  /** The input that has each output, by the output's path. `a` and `a.zip` would have the same one. */
  readonly #owners = new Map<string, string>();

  constructor(directories: Directories, journal: DoneList<FileEntry>) {
    this.#directories = directories;
    this.#journal = journal;
    for (const { name, file, identity } of this.#journal.values()) {
      if (file === undefined) continue;
      this.#names.set(file, name);
      this.#owners.set(directories.outputFor(name), name);
      // A killed watch's job is never resumed, and its input may since have been renamed or deleted.
      if (!identity) discardPartialRun(realPathOf(directories.outputFor(name)));
    }
  }

  /**
   * Notes that a file has this name now, and returns the name that it was last taken under, if that is gone.
   * `file` is from `fileIdAt`.
   */
  noteName(name: string, file: string): string | undefined {
    const former = this.#names.get(file);
    this.#names.set(file, name);
    return former !== undefined && this.isRenamed(former, file) ? former : undefined;
  }

  /** Whether the file that had this name has been taken under another, and nothing has taken its place. */
  isRenamed(name: string, file: string): boolean {
    const latest = this.#names.get(file);
    return latest !== undefined && latest !== name && !existsSync(this.#directories.inputPath(name));
  }

  /** What the output was made from, if that is known. */
  identityOf(name: string): Identity | undefined {
    return this.#journal.get(name)?.identity;
  }

  /** Whether the output is there, and was made from this version of the file by this command. */
  confirm(name: string, file: string, identity: Identity): boolean {
    const entry = this.#journal.get(name);
    if (!entry?.identity) return false;
    if (!isSameIdentity(withoutWrittenFiles(entry.identity, this.#journal.values()), identity)) return false;
    if (!existsSync(this.#directories.outputFor(name))) return false;
    if (entry.file !== file) this.#journal.add({ name, identity: entry.identity, file });
    return true;
  }

  /** Call before a job. Returns the output's path. */
  prepare(name: string, file: string): string {
    const output = this.#directories.outputFor(name);
    if (!this.#directories.isOutput(output))
      throw new Error(`its output would be ${output}, inside the watched directory`);
    this.#takeOver(output, name);
    mkdirSync(dirname(output), { recursive: true });
    const isAnothers = !this.#isOurs(name) && existsSync(output);
    // A crash right after the output is replaced must not leave the old identity on record.
    this.#journal.add({ name, file, isAnothers: isAnothers || undefined });
    return output;
  }

  /** `identity` is unset if the file or the command changed while the output was made. */
  noteWritten(name: string, file: string, identity: Identity | undefined): void {
    this.#journal.add({ name, identity, file });
  }

  /**
   * Removes an output if it is ours,
   * and the directories above it that are empty and gone from the input side.
   */
  remove(name: string): void {
    const output = this.#directories.outputFor(name);
    if (!this.#isOurs(name) || (this.#owners.get(output) ?? name) !== name) return;
    rmSync(output, { force: true });
    this.#owners.delete(output);
    this.#journal.add({ name });
    for (let parent = dirname(name); parent !== '.'; parent = dirname(parent)) {
      if (existsSync(this.#directories.inputPath(parent))) return;
      try {
        rmdirSync(this.#directories.outputPath(parent));
      } catch {
        // It holds other outputs.
        return;
      }
    }
  }

  #isOurs(name: string): boolean {
    const entry = this.#journal.get(name);
    return entry !== undefined && !entry.isAnothers;
  }

  /** An output passes to another input only once the first is gone. */
  #takeOver(output: string, name: string): void {
    const owner = this.#owners.get(output) ?? name;
    if (owner !== name) {
      if (existsSync(this.#directories.inputPath(owner)))
        throw new Error(
          `its output would be ${output}, which is that of ${this.#directories.givenPath(owner)}`,
        );
      this.#journal.add({ name: owner });
    }
    this.#owners.set(output, name);
  }
}
