import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  rmdirSync,
  type Stats,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ERRNO, systemError } from '../libc.js';
import { isWithin } from './places.js';

const SYMLINKS_MAX = 40;
const BLOCK_BYTES = 512;
const DESCRIPTOR_LINK = /^\/proc\/(\d+)\/(task\/\d+\/)?fd\/\d+$/;

/** What a command that reads a path should find. */
export type View =
  | { readonly kind: 'real' }
  | { readonly kind: 'removed' }
  | { readonly kind: 'standIn'; readonly standIn: string };

/**
 * The files that one confined run owns: its TMPDIR, a tree of stand-ins that mirrors the paths it tried to
 * change, and the temporary files that were made for it in the system's own places.
 */
export class Scratch {
  readonly root: string;
  readonly tmpdir: string;
  readonly #standIns: string;
  readonly #temporaries = new Set<string>();
  /** Real entries that the command believes it has removed. */
  readonly #hidden = new Set<string>();
  readonly #hidingDirectories = new Set<string>();
  /** The last parts of the paths that are not as they are on disk, and of those that have led to them. */
  readonly #names = new Set<string>();
  readonly #givenRelative = new Set<string>();
  /** The device and the inode of each file that has a stand-in, and further hard links. */
  readonly #linkedFiles = new Set<string>();
  #hasStandIns = false;

  /** `root` is an empty directory, which `remove` removes. */
  constructor(root: string) {
    this.root = realpathSync.native(root);
    this.tmpdir = join(this.root, 'tmp');
    this.#standIns = join(this.root, 'files');
    mkdirSync(this.tmpdir, 0o700);
  }

  get hasStandIns(): boolean {
    return this.#hasStandIns;
  }

  /** Whether every path is still as it is on disk. */
  get isAsOnDisk(): boolean {
    return this.#names.size === 0;
  }

  /** A quick test of a path as a command gives it, which spares nearly every lookup the resolving. */
  mayDifferAt(given: string): boolean {
    return given.split('/').some((name) => this.#names.has(name));
  }

  /** The command has named a resolved path in this way, in order to change it. */
  noteGiven(path: string, given: string): void {
    this.#names.add(basename(given)).add(basename(path));
    if (!given.startsWith('/')) this.#givenRelative.add(path);
  }

  noteOtherNames({ dev, ino }: Stats): void {
    this.#linkedFiles.add(`${dev} ${ino}`);
  }

  /** Whether this file on the disk has a stand-in under one of its hard links. */
  isLinkedToStandIn({ dev, ino, nlink }: Stats): boolean {
    return nlink > 1 && this.#linkedFiles.has(`${dev} ${ino}`);
  }

  /** A new directory answers for its contents, which it may have had under another name. */
  wasGivenRelative(path: string): boolean {
    if (this.#givenRelative.has(path)) return true;
    return path !== '/' && !this.realEntry(dirname(path)) && this.wasGivenRelative(dirname(path));
  }

  /** The user's entries that the command believes it has removed, each before its directory. */
  removedPaths(): string[] {
    return [...this.#hidden].filter((path) => entryAt(path)).sort((one, other) => other.length - one.length);
  }

  /** The names that the command has in one of the user's directories, and the disk has not. */
  namesAddedTo(directory: string): string[] {
    const names = this.ownEntry(directory)?.isDirectory() ? readdirSync(this.locationOf(directory)) : [];
    return names.filter((name) => !entryAt(join(directory, name)));
  }

  /** Whether the command believes that this entry on the disk has gone. */
  hides(directory: string, name: string): boolean {
    const path = join(directory, name);
    return this.#hidden.has(path) && !this.ownEntry(path);
  }

  hidesEntriesOf(directory: string): boolean {
    return this.#hidingDirectories.has(directory);
  }

  /** Whether the command may change this path by itself. */
  isInTmpdir(path: string): boolean {
    return isWithin(this.tmpdir, path);
  }

  /** Whether changes to this path are really made. */
  owns(path: string): boolean {
    for (let part = path; part !== '/'; part = dirname(part)) {
      if (part === this.tmpdir || this.#temporaries.has(part)) return true;
    }
    return false;
  }

  /** Takes over a path that the manager has just made for the command. */
  addTemporary(path: string): void {
    this.#temporaries.add(path);
  }

  /** Where changes to a resolved path go. Nothing else is ever written. */
  locationOf(path: string): string {
    return this.owns(path) ? path : this.#standIns + path;
  }

  /** The same, with a stand-in's directory made. */
  prepare(path: string): string {
    const location = this.locationOf(path);
    if (location === path) return path;
    mkdirSync(dirname(location), { recursive: true });
    this.#hasStandIns = true;
    this.#names.add(basename(path));
    return location;
  }

  /** The entry at the path's location. */
  ownEntry(path: string): Stats | undefined {
    return entryAt(this.locationOf(path));
  }

  /** The user's entry at this path, unless the command has removed it. */
  realEntry(path: string): Stats | undefined {
    return this.#hidden.has(path) ? undefined : entryAt(path);
  }

  /** What the command should find at this path. */
  entry(path: string): Stats | undefined {
    return this.ownEntry(path) ?? this.realEntry(path);
  }

  viewOf(path: string): View {
    if (this.owns(path)) return { kind: 'real' };
    const own = this.ownEntry(path);
    if (!own) return { kind: this.#hidden.has(path) ? 'removed' : 'real' };
    // Such a directory is there only to hold stand-ins.
    if (own.isDirectory() && this.realEntry(path)?.isDirectory()) return { kind: 'real' };
    return { kind: 'standIn', standIn: this.locationOf(path) };
  }

  /** After the entry at the path's location has been removed or moved. */
  forget(path: string): void {
    this.#temporaries.delete(path);
    if (this.owns(path)) return;
    this.#hidden.add(path);
    if (entryAt(path)) this.#hidingDirectories.add(dirname(path));
  }

  /**
   * Resolves an absolute path as `thread` would, with stand-ins laid over the real files, so that neither the
   * result nor its location passes through a symbolic link. A descriptor's link stays where it leads to no
   * file with a name.
   */
  resolve(absolute: string, thread: number, followsLast: boolean): string {
    return this.#resolve(absolute, followsLast, (path) => this.#linkTarget(path, thread));
  }

  /**
   * Throws where the kernel, which knows no stand-in, might find another file at this path than `resolve`
   * does, as after `ln -sf /dev/null log`. A call on such a path must not be left to it.
   */
  requireSameOnDisk(absolute: string, thread: number, followsLast: boolean): void {
    const resolved = this.resolve(absolute, thread, followsLast);
    const onDisk = this.#resolve(absolute, followsLast, (path) => linkTargetOnDisk(path, thread));
    // A name that is not UTF-8 has lost bytes on its way here.
    if (resolved !== onDisk || `${absolute}${resolved}`.includes('\uFFFD'))
      throw new Error(`cannot tell where ${absolute} leads`);
  }

  bytesUsed(): number {
    let bytes = 0;
    for (const path of [this.root, ...this.#temporaries])
      walk(path, (entry) => (bytes += entry.blocks * BLOCK_BYTES));
    return bytes;
  }

  /** Gives the paths of those that the command had left. */
  removeTemporaries(): string[] {
    const paths = [...this.#temporaries];
    paths.forEach(removeTree);
    this.#temporaries.clear();
    return paths;
  }

  /** Leaves them where they are, as the serial run would. */
  disownTemporaries(): void {
    this.#temporaries.clear();
  }

  remove(): void {
    this.removeTemporaries();
    try {
      // Most commands leave nothing, and loading Node's recursive removal takes a millisecond or more.
      rmdirSync(this.tmpdir);
      rmdirSync(this.root);
    } catch {
      removeTree(this.root);
    }
  }

  #resolve(absolute: string, followsLast: boolean, targetOf: (path: string) => string | undefined): string {
    const names = namesIn(absolute);
    let resolved = '/';
    let links = 0;
    for (let name = names.shift(); name !== undefined; name = names.shift()) {
      const next = join(resolved, name);
      // The command can learn a stand-in's path from a descriptor or from its working directory.
      if (next === this.#standIns) {
        resolved = '/';
        continue;
      }
      const target = names.length > 0 || followsLast ? targetOf(next) : undefined;
      if (target === undefined) {
        resolved = next;
        continue;
      }
      if (++links > SYMLINKS_MAX) throw systemError('open', ERRNO.ELOOP);
      if (target.startsWith('/')) resolved = '/';
      names.unshift(...namesIn(target));
    }
    return resolved;
  }

  #linkTarget(path: string, thread: number): string | undefined {
    const own = this.ownEntry(path);
    if (own?.isSymbolicLink()) return readlinkSync(this.locationOf(path));
    return own || this.#hidden.has(path) ? undefined : linkTargetOnDisk(path, thread);
  }
}

function linkTargetOnDisk(path: string, thread: number): string | undefined {
  if (path === '/proc/self' || path === '/proc/thread-self') return String(thread);
  if (!entryAt(path)?.isSymbolicLink()) return undefined;
  const target = readlinkSync(path);
  const hasName = target.startsWith('/') && !target.endsWith(' (deleted)');
  return DESCRIPTOR_LINK.test(path) && !hasName ? undefined : target;
}

/** The process or thread that a descriptor's link belongs to. Nothing for any other path. */
export function ownerOfDescriptorLink(path: string): number | undefined {
  const owner = DESCRIPTOR_LINK.exec(path)?.[1];
  return owner === undefined ? undefined : Number(owner);
}

function namesIn(path: string): string[] {
  return path.split('/').filter((name) => name !== '');
}

export function entryAt(path: string): Stats | undefined {
  return lstatSync(path, { throwIfNoEntry: false });
}

/** Visits a directory before it lists it. */
function walk(path: string, visit: (entry: Stats, path: string) => void): void {
  try {
    const entry = lstatSync(path);
    visit(entry, path);
    if (entry.isDirectory()) for (const name of readdirSync(path)) walk(join(path, name), visit);
  } catch {
    // The command has just removed it.
  }
}

function removeTree(root: string): void {
  // The command may have made a directory that its owner cannot empty.
  walk(root, (entry, path) => {
    if (entry.isDirectory() && (entry.mode & 0o700) !== 0o700) chmodSync(path, 0o700);
  });
  rmSync(root, { recursive: true, force: true });
}
