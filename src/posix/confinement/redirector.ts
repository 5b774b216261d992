import {
  accessSync,
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  cpSync,
  linkSync,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  rmdirSync,
  symlinkSync,
  truncateSync,
  unlinkSync,
  type Stats,
} from 'node:fs';
import { dirname } from 'node:path';
import { codeOf } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { ERRNO, systemError } from '../libc.js';
import { isCache, isSharedMemoryObject, isTemporary } from './places.js';
import type { Scratch } from './scratch.js';

const { O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW, O_RDWR, O_TRUNC, O_WRONLY, W_OK } = constants;
/** A copy holds up the event loop, so a larger file cannot be opened in place. */
const COPY_BYTES_MAX = 16 * MiB;

/**
 * `overwrite` is truncating or creating, and `in-place` is writing into what is there. `rename` names the new
 * path; the old one has an `unlink`.
 */
export type How = 'append' | 'overwrite' | 'in-place' | 'rename' | 'unlink' | 'mkdir';

export interface Change {
  /** Absolute, with its symbolic links resolved. */
  readonly path: string;
  readonly how: How;
  /**
   * The scratch file that stands for the path now, if there is one. After an append it holds only what was
   * added.
   */
  readonly standIn: string | undefined;
}

/**
 * Makes a command's changes to its scratch files in place of the user's, and keeps a list of them.
 * Paths are resolved ones. A method throws the error that the real call would have met.
 */
export class Redirector {
  readonly #scratch: Scratch;
  readonly #isOwnPid: (pid: number) => boolean;
  /** What it has opened with shm_open, whose later unlink does not show that. */
  readonly #sharedObjects = new Set<string>();
  readonly #changes = new Map<string, Omit<Change, 'standIn'>>();

  constructor(scratch: Scratch, isOwnPid: (pid: number) => boolean) {
    this.#scratch = scratch;
    this.#isOwnPid = isOwnPid;
  }

  /** In the order in which each first happened. */
  get changes(): Change[] {
    return [...this.#changes.values()].map(({ path, how }) => {
      const standIn = this.#scratch.locationOf(path);
      return { path, how, standIn: entryOrNone(this.#scratch, path)?.isFile() ? standIn : undefined };
    });
  }

  /** Gives a descriptor. */
  open(path: string, flags: number, mode: number): number {
    const entry = this.#scratch.entry(path);
    const isExclusive = (flags & O_CREAT) !== 0 && (flags & O_EXCL) !== 0;
    if (entry && isExclusive) throw systemError('open', ERRNO.EEXIST);
    if (entry?.isDirectory()) throw systemError('open', ERRNO.EISDIR);
    if (entry?.isSymbolicLink()) throw systemError('open', ERRNO.ELOOP);
    if (!entry && !(flags & O_CREAT)) throw systemError('open', ERRNO.ENOENT);
    if (isSharedMemoryObject(path, flags)) this.#sharedObjects.add(path);
    const how = howOpened(flags, entry);
    if (!entry) {
      const create = (location: string): number => openSync(location, flags | O_EXCL, mode);
      return this.#create(path, how, create, isExclusive && isPrivate(mode));
    }
    const isFirstChange = !this.#scratch.ownEntry(path);
    if (isFirstChange) accessSync(path, W_OK);
    // A FIFO or a device cannot be started anew, however it is opened.
    if (isFirstChange && !entry.isFile()) this.#record(path, 'append');
    this.#record(path, how);
    const location = this.#scratch.prepare(path);
    if (isFirstChange && how === 'in-place') copySmallFile(path, entry, location);
    if (isFirstChange && how === 'append') this.#scratch.setHolds(path, 'appended');
    if (how === 'overwrite') this.#scratch.setHolds(path, 'whole');
    // Opening a FIFO of its own for writing alone would wait for a reader.
    const access = entry.isFIFO() ? (flags & ~O_WRONLY) | O_RDWR : flags;
    return openSync(location, access | O_CREAT | O_NOFOLLOW, 0o600);
  }

  truncate(path: string, length: number): void {
    closeSync(this.open(path, length === 0 ? O_WRONLY | O_TRUNC : O_WRONLY, 0));
    truncateSync(this.#scratch.locationOf(path), length);
  }

  mkdir(path: string, mode: number): void {
    this.#create(path, 'mkdir', (location) => mkdirSync(location, mode | 0o700), isPrivate(mode));
  }

  symlink(target: string, path: string): void {
    this.#create(path, 'overwrite', (location) => symlinkSync(target, location));
  }

  /** A FIFO or a device outside the TMPDIR gets a plain file as its stand-in. */
  mknod(path: string): void {
    this.#create(path, 'overwrite', (location) => closeSync(openSync(location, 'wx')));
  }

  link(from: string, to: string): void {
    const entry = this.#existing(from);
    const isOwn = this.#scratch.ownEntry(from) !== undefined;
    // Through a hard link, the user's file could be changed.
    this.#create(to, 'overwrite', (location) =>
      isOwn ? linkOrCopy(this.#scratch.locationOf(from), location) : copySmallFile(from, entry, location),
    );
  }

  remove(path: string, kind: 'file' | 'directory'): void {
    const entry = this.#existing(path);
    if (entry.isDirectory() && kind === 'file') throw systemError('unlink', ERRNO.EISDIR);
    if (!entry.isDirectory() && kind === 'directory') throw systemError('rmdir', ERRNO.ENOTDIR);
    if (this.#scratch.ownEntry(path)) {
      const remove = kind === 'file' ? unlinkSync : rmdirSync;
      remove(this.#scratch.locationOf(path));
    } else accessSync(dirname(path), W_OK);
    this.#record(path, 'unlink');
    this.#scratch.forget(path);
  }

  rename(from: string, to: string): void {
    const entry = this.#existing(from);
    if (from === to) return;
    this.#checkDirectoryOf(to);
    this.#record(from, 'unlink');
    const isOwn = this.#scratch.ownEntry(from) !== undefined;
    const place = (location: string): void => {
      if (isOwn) return move(this.#scratch.locationOf(from), location);
      rmSync(location, { recursive: true, force: true });
      if (entry.isDirectory()) mkdirSync(location);
      else if (entry.size <= COPY_BYTES_MAX) copySmallFile(from, entry, location);
    };
    if (this.#scratch.entry(to)) {
      this.#record(to, 'rename');
      place(this.#scratch.prepare(to));
      this.#scratch.setHolds(to, 'whole');
    } else this.#create(to, 'rename', place);
    this.#scratch.forget(from);
  }

  /** Changes only what the command owns. Its owner can still read it, and remove it. */
  chmod(path: string, mode: number): void {
    this.#existing(path);
    const own = this.#scratch.ownEntry(path);
    if (!own || own.isSymbolicLink()) return;
    chmodSync(this.#scratch.locationOf(path), (mode & 0o777) | (own.isDirectory() ? 0o700 : 0o400));
  }

  /** A temporary file is made where it was asked for, since reading it back is not redirected. */
  #create<Result>(
    path: string,
    how: How,
    make: (location: string) => Result,
    isMadePrivately = false,
  ): Result {
    if (this.#scratch.entry(path)) throw systemError('create', ERRNO.EEXIST);
    this.#checkDirectoryOf(path);
    const isHarmless = this.#isSharedObject(path) || isTemporary(path, isMadePrivately, this.#isOwnPid);
    if (isHarmless && !isOnDisk(path)) {
      const result = make(path);
      this.#scratch.addTemporary(path);
      return result;
    }
    this.#record(path, how);
    return make(this.#scratch.prepare(path));
  }

  #existing(path: string): Stats {
    const entry = this.#scratch.entry(path);
    if (!entry) throw systemError('stat', ERRNO.ENOENT);
    return entry;
  }

  #checkDirectoryOf(path: string): void {
    const directory = dirname(path);
    if (!this.#existing(directory).isDirectory()) throw systemError('create', ERRNO.ENOTDIR);
    if (this.#scratch.realEntry(directory)?.isDirectory()) accessSync(directory, W_OK);
  }

  #isSharedObject(path: string): boolean {
    return this.#sharedObjects.has(path) || isSharedMemoryObject(path);
  }

  #record(path: string, how: How): void {
    if (this.#scratch.owns(path) || this.#isSharedObject(path) || isCache(path)) return;
    this.#changes.set(`${how} ${path}`, { path, how });
  }
}

function howOpened(flags: number, entry: Stats | undefined): How {
  if (flags & (O_TRUNC | O_EXCL)) return 'overwrite';
  if (flags & O_APPEND) return 'append';
  return entry || flags & O_RDWR ? 'in-place' : 'overwrite';
}

function isPrivate(mode: number): boolean {
  return (mode & 0o077) === 0;
}

/** Even where the command believes that it has removed it. */
function isOnDisk(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

/** The command may since have put a file where the path had a directory. */
function entryOrNone(scratch: Scratch, path: string): Stats | undefined {
  try {
    return scratch.resolve(path, 0, false) === path ? scratch.ownEntry(path) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Anything but a plain file gets an empty copy. On EACCES, a program that needs only to read can open it for
 * that.
 */
function copySmallFile(path: string, entry: Stats, location: string): void {
  if (entry.size > COPY_BYTES_MAX) throw systemError('open', ERRNO.EACCES);
  if (entry.isFile() && entry.size > 0) copyFileSync(path, location, constants.COPYFILE_EXCL);
  else closeSync(openSync(location, 'wx'));
}

/** The real link may have stayed within one file system where this one does not. */
function linkOrCopy(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error;
    copySmallFile(from, lstatSync(from), to);
  }
}

/** The real rename may have stayed within one file system where this one does not. */
function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error;
    rmSync(to, { force: true });
    cpSync(from, to, { recursive: true, verbatimSymlinks: true });
    rmSync(from, { recursive: true });
  }
}
