import { existsSync, lstatSync, mkdirSync, rmSync, rmdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { DoneList, type Done } from '../output/done-list.js';
import { isLeftUnpacked } from '../output/packing/packings.js';
import type { Directories } from './directories.js';
import { isCurrentByOldVersion } from './old-version.js';
import type { CommandSnapshot } from './watched-command.js';

const JOURNAL_NAME = '.gangsaw-journal';

/**
 * An entry says that the output of this name is ours.
 * With a version, it also says what the output was made from.
 */
interface FileEntry extends Done {
  /** What the input keeps through a rename. */
  readonly file?: string;
}

/** The outputs of a watched directory, and the journal of what each was made from. */
export class Outputs {
  readonly #directories: Directories;
  readonly #journal: DoneList<FileEntry>;
  /** The name under which each file was last taken. */
  readonly #names = new Map<string, string>();
  /** The input that has each output, by the output's path. `a` and `a.zip` would have the same one. */
  readonly #owners = new Map<string, string>();

  constructor(directories: Directories) {
    this.#directories = directories;
    this.#journal = new DoneList(directories.outputPath(JOURNAL_NAME), 'gangsaw-watch-journal', true);
    for (const { name, file } of this.#journal.values()) {
      if (file === undefined) continue;
      this.#names.set(file, name);
      this.#owners.set(directories.outputFor(name), name);
    }
  }

  /**
   * Notes that a file has this name now, and returns the name that it was last taken under, if that is gone.
   * `file` is from `fileIdOf`.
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

  /** Whether the output is there, and was made from this version of the file by this command. */
  confirm(name: string, file: string, version: string, command: CommandSnapshot): boolean {
    const entry = this.#journal.get(name);
    const output = this.#directories.outputFor(name);
    if (entry?.version === undefined || !existsSync(output) || isLeftUnpacked(output)) return false;
    const isCurrent =
      entry.version === version ||
      isCurrentByOldVersion(entry.version, { input: this.#directories.inputPath(name), output, command });
    if (isCurrent && (entry.version !== version || entry.file !== file))
      this.#journal.add({ name, version, file });
    return isCurrent;
  }

  /** Call before a job. Returns the output's path. */
  prepare(name: string, file: string): string {
    const output = this.#directories.outputFor(name);
    if (!this.#directories.isOutput(output))
      throw new Error(`its output would be ${output}, inside the watched directory`);
    this.#takeOver(output, name);
    mkdirSync(dirname(output), { recursive: true });
    // A crash right after the output is replaced must not leave the old version on record.
    if (this.#journal.get(name) || !existsSync(output)) this.#journal.add({ name, file });
    return output;
  }

  /** `version` is unset if the file or the command changed while the output was made. */
  noteWritten(name: string, file: string, version: string | undefined): void {
    this.#journal.add({ name, version, file });
  }

  /**
   * Removes an output if it is ours,
   * and the directories above it that are empty and gone from the input side.
   */
  remove(name: string): void {
    const output = this.#directories.outputFor(name);
    if (!this.#journal.get(name) || (this.#owners.get(output) ?? name) !== name) return;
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

  close(): void {
    this.#journal.close();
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

/** What a file keeps through a rename, and no later file shares, though it may get the same inode. */
export function fileIdOf(path: string): string {
  const { ino, birthtimeNs, size, mtimeNs } = lstatSync(path, { bigint: true });
  // NFS gives no time of creation. There, a rename is known only if the file was not written to as well.
  return birthtimeNs > 0n ? `${ino} ${birthtimeNs}` : `${ino} ${size} ${mtimeNs}`;
}
