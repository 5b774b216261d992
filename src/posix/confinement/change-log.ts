import { isCache, isSharedMemoryObject } from './places.js';
import type { Scratch } from './scratch.js';

/**
 * `overwrite` is truncating or creating, and `in-place` is writing into what is there. `rename` names the new
 * path; the old one has an `unlink`.
 */
export type How = 'append' | 'overwrite' | 'in-place' | 'rename' | 'unlink' | 'mkdir';

export interface Change {
  /** Absolute, with its symbolic links resolved. */
  readonly path: string;
  readonly how: How;
  /** The file is too large to be opened in place. */
  readonly isRefused?: boolean;
}

/** Those of a confined command's changes to files that a user would mind. Paths are resolved ones. */
export class ChangeLog {
  /** The first path at which it has done what a stand-in cannot show. */
  unholdable: string | undefined;
  hasAppended = false;
  readonly #scratch: Scratch;
  /** What it has opened with shm_open, whose later unlink does not show that. */
  readonly #sharedObjects = new Set<string>();
  readonly #changes = new Map<string, Change>();

  constructor(scratch: Scratch) {
    this.#scratch = scratch;
  }

  /** In the order in which each first happened. */
  get changes(): Change[] {
    return [...this.#changes.values()];
  }

  get hasChanges(): boolean {
    return this.#changes.size > 0;
  }

  record(path: string, how: How, isRefused: boolean = false): void {
    const key = `${how} ${path}`;
    if (this.#changes.has(key) || !this.#counts(path)) return;
    this.#changes.set(key, { path, how, ...(isRefused && { isRefused }) });
    this.hasAppended ||= how === 'append';
  }

  noteUnholdable(path: string): void {
    if (this.#counts(path)) this.unholdable ??= path;
  }

  noteOpen(path: string, flags: number): void {
    if (isSharedMemoryObject(path, flags)) this.#sharedObjects.add(path);
  }

  isSharedObject(path: string): boolean {
    return this.#sharedObjects.has(path) || isSharedMemoryObject(path);
  }

  #counts(path: string): boolean {
    return !this.#scratch.owns(path) && !this.isSharedObject(path) && !isCache(path);
  }
}
