import { accessSync, constants, existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Guard } from '../../posix/processes/guard.js';

export const SET_GROUP_ID = 0o2000;

/**
 * The hidden folders in which a job's files grow: one on each of their file systems, so that a rename puts a
 * file in place. The guard removes them if the manager cannot.
 */
export class SideFolders {
  readonly #guard: Guard;
  /** By file system, and by the group that new files get there. */
  readonly #folders = new Map<string, string>();
  #files = 0;

  constructor(guard: Guard) {
    this.#guard = guard;
  }

  /** A new path for the bytes of `target`. The folder lies in none of the directories that are `removed`. */
  pathFor(target: string, removed: ReadonlySet<string>): string {
    let directory = dirname(target);
    while (removed.has(directory) || !existsSync(directory)) directory = dirname(directory);
    // A file may be writable in a directory that is not. Its bytes are then copied into it.
    const isInPlace = !isWritable(directory) && existsSync(target);
    const { dev, mode, gid } = statSync(directory);
    const key = isInPlace ? '' : `${dev} ${mode & SET_GROUP_ID ? gid : ''}`;
    if (!isInPlace) accessSync(directory, constants.W_OK);
    const folder =
      this.#folders.get(key) ?? (isInPlace ? this.#guard.tempDirectory() : this.#makeIn(directory));
    this.#folders.set(key, folder);
    return join(folder, String(++this.#files));
  }

  remove(): void {
    for (const folder of this.#folders.values()) rmSync(folder, { recursive: true, force: true });
    this.#folders.clear();
  }

  #makeIn(directory: string): string {
    const folder = this.#guard.tempPathIn(directory);
    mkdirSync(folder, 0o700);
    return folder;
  }
}

export function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
