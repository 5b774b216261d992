// Python lists each directory on its path, the script's own too, to find what it imports. That listing must
// not count as one that the output depends on, or every new file beside a script would make its results
// stale.
import { constants } from 'node:fs';
import { dirname } from 'node:path';
import { lookAt } from '../../input/changes/stamps.js';
import { isInstalled } from '../../model/footprint.js';
import { argvOf, directoryOf } from '../../posix/tracing/proc.js';
import type { FileCall } from './file-call.js';

const THREADS_MAX = 1000;

interface Thread {
  /** The absolute path that its last call has looked up. */
  lookedUp?: string;
  /** The directory that it has opened as Python's importer would. */
  opened?: string;
  /** The stamp of each such directory. The importer lists one again only once it has changed. */
  readonly listed: Map<string, string | undefined>;
}

/**
 * Tells the importer's listings from a script's: it looks a directory up by its absolute path, and opens it.
 */
export class ImportListings {
  readonly #threads = new Map<number, Thread>();
  readonly #candidates = new Set<string>();
  /** The directories that modules or packages have come from, or could have. */
  readonly #onPath = new Set<string>();

  /** Returns whether the call is a listing that may be the importer's. */
  note(id: number, { kind, paths: [path = ''], flags, isGivenAbsolute }: FileCall): boolean {
    if (this.#threads.size >= THREADS_MAX) this.#threads.clear();
    const thread: Thread = this.#threads.get(id) ?? { listed: new Map() };
    this.#threads.set(id, thread);
    if (kind === 'list') {
      if (thread.opened !== undefined) this.#candidates.add(thread.opened);
      return thread.opened !== undefined;
    }
    const opensLookedUp =
      kind === 'open' && (flags & constants.O_DIRECTORY) !== 0 && thread.lookedUp === path;
    const stamp = opensLookedUp ? lookAt(path, 'listing') : undefined;
    thread.opened = opensLookedUp && thread.listed.get(path) !== stamp ? path : undefined;
    if (opensLookedUp) thread.listed.set(path, stamp);
    if (opensLookedUp && importsFromWorkingDirectory(id, path)) this.#onPath.add(path);
    thread.lookedUp = kind === 'lookUp' && isGivenAbsolute ? path : undefined;
    if (path.endsWith('.py')) this.#noteCode(path);
    return false;
  }

  /** Gives the directories that were listed in the importer's way, but from which nothing was imported. */
  takeOthers(): string[] {
    const others = [...this.#candidates].filter(
      (path) => !this.#onPath.has(path) && !isInstalled(`${path}/`),
    );
    this.#candidates.clear();
    return others;
  }

  #noteCode(file: string): void {
    this.#onPath.add(dirname(file));
    if (file.endsWith('/__init__.py')) this.#onPath.add(dirname(dirname(file)));
  }
}

/** Under -c and -m, the working directory is on Python's path. */
function importsFromWorkingDirectory(thread: number, path: string): boolean {
  const [program = '', ...words] = argvOf(thread);
  const options = words.slice(
    0,
    words.findIndex((word) => !word.startsWith('-')),
  );
  return (
    /py(thon|py)/.test(program) &&
    options.some((word) => /^-\w*[cm]$/.test(word)) &&
    directoryOf(thread) === path
  );
}
