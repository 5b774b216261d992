import { readdirSync, statSync, watch, type FSWatcher, type Stats } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { stampOf } from '../input/changes/stamps.js';
import { codeOf } from '../model/errors.js';
import { steadyMs } from '../model/time.js';

/** The kernel's events are gathered for this long, so that a burst of writes to a file costs one stat. */
const GATHER_MS = 25;
const SCAN_PAUSE_MS_MIN = 2000;
/** A scan is followed by a pause this many times its own cost, so scans take at most 2% of a core. */
const SCAN_PAUSE_FACTOR = 50;
/** How long a scan may keep the event loop from other work. */
const SLICE_MS = 10;
const SLICE_COUNTED_MS_MAX = 100;
/** What the kernel says of a name that was removed meanwhile, or is a link that leads nowhere. */
const GONE = ['ENOENT', 'ENOTDIR', 'ELOOP'];

export interface TreeListener {
  isIgnored(path: string): boolean;
  /** A regular file is new, or has changed. */
  changed(path: string): void;
  /** May be called again for the same path at each scan. */
  unreadable(path: string, error: unknown): void;
  /** The kernel will not report on a directory, so only scans see its changes. */
  unwatchable(error: unknown): void;
}

interface Directory {
  readonly path: string;
  /** Tells it from another directory that takes its name. */
  readonly identity: string;
  readonly parent: Directory | undefined;
  /** Each file's stamp, by name. */
  readonly files: Map<string, string>;
  readonly children: Map<string, Directory>;
  watcher?: FSWatcher;
  isClosed: boolean;
}

/** File system calls, with a `yield` wherever the event loop may be given a turn. */
type Steps = Generator<void, void>;

/**
 * Reports the files that change below a directory, following links. The kernel's events make that prompt, and
 * a periodic scan makes it certain: events are dropped when their queue overflows, and NFS sends none.
 */
export class Tree {
  readonly #path: string;
  readonly #listener: TreeListener;
  /**
   * A stand-in for the root's parent, whose one entry is the root.
   * The root can then come and go like any child.
   */
  readonly #top = newDirectory('/', '', undefined);
  #reported = new Map<Directory, Set<string>>();
  #gatherTimer: NodeJS.Timeout | undefined;
  #scanTimer: NodeJS.Timeout | undefined;

  /** `path` is absolute. */
  constructor(path: string, listener: TreeListener) {
    this.#path = path;
    this.#listener = listener;
  }

  /** Resolves after one scan, and keeps scanning until `close`. */
  async scan(): Promise<void> {
    const busyMs = await this.#perform(this.#examine(this.#top, this.#path, 'deep'));
    if (this.#top.isClosed) return;
    const pauseMs = Math.max(SCAN_PAUSE_MS_MIN, busyMs * SCAN_PAUSE_FACTOR);
    this.#scanTimer = setTimeout(() => void this.scan(), pauseMs);
  }

  /** The paths of the files that are known. */
  *files(directory: Directory = this.#top): Generator<string> {
    for (const name of directory.files.keys()) yield join(directory.path, name);
    for (const child of directory.children.values()) yield* this.files(child);
  }

  close(): void {
    clearTimeout(this.#gatherTimer);
    clearTimeout(this.#scanTimer);
    closeDirectory(this.#top);
  }

  /** Returns the time that the steps themselves took. */
  async #perform(steps: Steps): Promise<number> {
    let busyMs = 0;
    let sliceStartMs = steadyMs();
    while (!this.#top.isClosed && !steps.next().done) {
      if (steadyMs() - sliceStartMs < SLICE_MS) continue;
      // A process that was stopped in mid-slice has not been busy for all that time.
      busyMs += Math.min(steadyMs() - sliceStartMs, SLICE_COUNTED_MS_MAX);
      await setImmediate();
      sliceStartMs = steadyMs();
    }
    return busyMs + Math.min(steadyMs() - sliceStartMs, SLICE_MS);
  }

  /**
   * Compares one entry with what is known of it. If `shallow`, a directory is gone through only if it is new.
   */
  *#examine(parent: Directory, name: string, depth: 'shallow' | 'deep'): Steps {
    const path = join(parent.path, name);
    if (parent.isClosed || this.#listener.isIgnored(path)) return;
    const stats = this.#attempt(path, () => statSync(path, { throwIfNoEntry: false }));
    const identity = stats?.isDirectory() ? `${stats.dev} ${stats.ino} ${stats.birthtimeMs}` : undefined;
    const known = parent.children.get(name);
    if (known && known.identity !== identity) {
      closeDirectory(known);
      parent.children.delete(name);
    }
    if (stats?.isFile()) this.#noteFile(parent, name, stats);
    else parent.files.delete(name);
    yield;
    if (identity === undefined || parent.isClosed || isAmongAncestors(identity, parent)) return;
    const child = parent.children.get(name);
    if (child && depth === 'shallow') return;
    yield* this.#list(child ?? this.#open(parent, name, identity));
  }

  #noteFile(parent: Directory, name: string, stats: Stats): void {
    const stamp = stampOf(stats);
    if (parent.files.get(name) === stamp) return;
    parent.files.set(name, stamp);
    this.#listener.changed(join(parent.path, name));
  }

  *#list(directory: Directory): Steps {
    const listed = this.#attempt(directory.path, () => readdirSync(directory.path)) ?? [];
    const names = new Set([...listed, ...directory.files.keys(), ...directory.children.keys()]);
    for (const name of names) yield* this.#examine(directory, name, 'deep');
  }

  #open(parent: Directory, name: string, identity: string): Directory {
    const directory = newDirectory(join(parent.path, name), identity, parent);
    parent.children.set(name, directory);
    try {
      directory.watcher = watch(directory.path, (_, entry) => this.#hear(directory, entry));
      directory.watcher.on('error', (error) => this.#listener.unwatchable(error));
    } catch (error) {
      if (![...GONE, 'EACCES'].includes(codeOf(error) ?? '')) this.#listener.unwatchable(error);
    }
    return directory;
  }

  #hear(directory: Directory, name: string | null): void {
    if (name === null) return;
    const names = this.#reported.get(directory) ?? new Set();
    names.add(name);
    this.#reported.set(directory, names);
    this.#gatherTimer ??= setTimeout(() => void this.#perform(this.#examineReported()), GATHER_MS);
  }

  *#examineReported(): Steps {
    const reported = this.#reported;
    this.#reported = new Map();
    this.#gatherTimer = undefined;
    for (const [directory, names] of reported)
      for (const name of names) yield* this.#examine(directory, name, 'shallow');
  }

  #attempt<Result>(path: string, call: () => Result): Result | undefined {
    try {
      return call();
    } catch (error) {
      if (!GONE.includes(codeOf(error) ?? '')) this.#listener.unreadable(path, error);
      return undefined;
    }
  }
}

function newDirectory(path: string, identity: string, parent: Directory | undefined): Directory {
  return { path, identity, parent, files: new Map(), children: new Map(), isClosed: false };
}

function closeDirectory(directory: Directory): void {
  directory.isClosed = true;
  directory.watcher?.close();
  for (const child of directory.children.values()) closeDirectory(child);
}

/** A link may lead back up the tree. */
function isAmongAncestors(identity: string, directory: Directory | undefined): boolean {
  return (
    directory !== undefined &&
    (directory.identity === identity || isAmongAncestors(identity, directory.parent))
  );
}
