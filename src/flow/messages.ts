import { closeSync, openSync } from 'node:fs';
import { writeAllSync } from '../posix/descriptor.js';

/** What a flow's module is given beside its JSON. */
export interface MessageCentre {
  /** Posts `ID.name`, where ID is this job's. */
  post(name: string): void;
  /** Takes a name as `"after"` does: `c` for job c's end, or `c.loaded`. */
  isPosted(name: string): boolean;
}

export const START = 'start';

/** The messages of one run. Jobs are other processes, so they read them from a file, one a line. */
export class Messages {
  readonly path: string;
  readonly #fd: number;
  readonly #posted = new Set<string>();

  constructor(path: string) {
    this.path = path;
    this.#fd = openSync(path, 'wx', 0o600);
  }

  has(name: string): boolean {
    return this.#posted.has(name);
  }

  add(name: string): void {
    this.#posted.add(name);
    // A job's end has two names, and a command may look for either.
    const isJobEnd = name !== START && !name.includes('.');
    writeAllSync(this.#fd, Buffer.from(isJobEnd ? `${name}\n${name}.complete\n` : `${name}\n`));
  }

  close(): void {
    closeSync(this.#fd);
  }
}
