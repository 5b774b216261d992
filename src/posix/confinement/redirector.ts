import {
  accessSync,
  chmodSync,
  closeSync,
  constants,
  fchmodSync,
  mkdirSync,
  openSync,
  readFileSync,
  readdirSync,
  rmSync,
  rmdirSync,
  statSync,
  symlinkSync,
  truncateSync,
  unlinkSync,
  writeFileSync,
  type Stats,
} from 'node:fs';
import { dirname } from 'node:path';
import { isDiskFull } from '../files/disk-full.js';
import { ERRNO, systemError } from '../libc.js';
import { ChangeLog, type How } from './change-log.js';
import { COPY_BYTES_MAX, copySmallFile, linkOrCopy, move } from './copies.js';
import { isSideEntry, isTemporary } from './places.js';
import { entryAt, type Scratch } from './scratch.js';

const { O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW, O_RDWR, O_TRUNC, O_WRONLY, W_OK } = constants;

/** What a stand-in's own state does not tell of it. */
export interface Marks {
  /**
   * What it began as: a copy of the user's file; a hole as long as that, to be appended to; or the run's own
   * input.
   */
  base?: { kind: 'copied' } | { kind: 'appended'; bytes: number; isFilled?: boolean } | { kind: 'staged' };
  /** It is not the file that had the name before. */
  isReplaced?: boolean;
  hasOwnMode?: boolean;
  hasOwnTime?: boolean;
}

/**
 * Makes a command's changes to its scratch files in place of the user's, and notes them in its log.
 * Paths are resolved ones. A method throws the error that the real call would have met.
 */
export class Redirector {
  readonly log: ChangeLog;
  readonly #scratch: Scratch;
  readonly #isOwnPid: (pid: number) => boolean;
  readonly #holeBytesMax: number;
  readonly #marks = new Map<string, Marks>();

  constructor(scratch: Scratch, isOwnPid: (pid: number) => boolean, holeBytesMax: number = COPY_BYTES_MAX) {
    this.log = new ChangeLog(scratch);
    this.#holeBytesMax = holeBytesMax;
    this.#scratch = scratch;
    this.#isOwnPid = isOwnPid;
  }

  marksOf(path: string): Readonly<Marks> {
    return this.#marks.get(path) ?? {};
  }

  /** Gives the location for the run's input. The host need have neither the file nor its directory. */
  stage(path: string): string {
    for (let part = path; part === path || !isOnDisk(part); part = dirname(part)) {
      this.#scratch.noteGiven(part, part);
      this.#mark(part, { base: { kind: 'staged' } });
    }
    return this.#scratch.prepare(path);
  }

  /** Whether an open would need a copy of a file that is too large for one. */
  isTooLargeToOpen(path: string, flags: number): boolean {
    const real = this.#scratch.ownEntry(path) ? undefined : this.#scratch.realEntry(path);
    return real !== undefined && real.size > COPY_BYTES_MAX && howOpened(flags, real) === 'in-place';
  }

  /** Gives a descriptor. `mode` gives a new file's, less the caller's umask. */
  open(path: string, flags: number, mode: () => number): number {
    const own = this.#scratch.ownEntry(path);
    const entry = own ?? this.#scratch.realEntry(path);
    const isExclusive = (flags & O_CREAT) !== 0 && (flags & O_EXCL) !== 0;
    if (entry && isExclusive) throw systemError('open', ERRNO.EEXIST);
    if (entry?.isDirectory()) throw systemError('open', ERRNO.EISDIR);
    if (entry?.isSymbolicLink()) throw systemError('open', ERRNO.ELOOP);
    if (!entry && !(flags & O_CREAT)) throw systemError('open', ERRNO.ENOENT);
    this.log.noteOpen(path, flags);
    const how = howOpened(flags, entry);
    if (!entry) return this.#openNew(path, flags, mode(), how);
    if (!own) this.#makeStandIn(path, entry, how);
    else if (how === 'overwrite') this.#requireRoom(path);
    this.log.record(path, how);
    if (how === 'overwrite') this.#mark(path, { base: undefined });
    else if (how === 'in-place' || flags & O_RDWR) this.fill(path);
    const writesIntoOld =
      how === 'in-place' && (flags & (O_WRONLY | O_RDWR)) !== 0 && this.#isAppendedToOld(path);
    if (writesIntoOld) this.#mark(path, { base: { kind: 'copied' } });
    // Opening a FIFO of its own for writing alone would wait for a reader.
    const access = entry.isFIFO() ? (flags & ~O_WRONLY) | O_RDWR : flags;
    return openSync(this.#scratch.locationOf(path), access | O_NOFOLLOW);
  }

  /** Call it before a stand-in is read: one that has only been appended to lacks the old bytes. */
  fill(path: string): void {
    const { base } = this.marksOf(path);
    if (base?.kind !== 'appended' || base.bytes === 0 || base.isFilled) return;
    const isTooLarge = base.bytes >= COPY_BYTES_MAX;
    if (isTooLarge) return this.log.noteUnholdable(path);
    base.isFilled = true;
    writeFileSync(this.#scratch.locationOf(path), readFileSync(path).subarray(0, base.bytes), { flag: 'r+' });
  }

  truncate(path: string, length: number): void {
    closeSync(this.open(path, length === 0 ? O_WRONLY | O_TRUNC : O_WRONLY, () => 0));
    truncateSync(this.#scratch.locationOf(path), length);
  }

  mkdir(path: string, mode: number): void {
    const make = (location: string): void => {
      mkdirSync(location);
      chmodSync(location, mode | 0o700);
    };
    this.#create(path, 'mkdir', make, isPrivate(mode));
  }

  symlink(target: string, path: string): void {
    this.#create(path, 'overwrite', (location) => symlinkSync(target, location));
  }

  /** A FIFO or a device outside the TMPDIR gets a plain file as its stand-in. */
  mknod(path: string): void {
    this.log.noteUnholdable(path);
    this.#create(path, 'overwrite', (location) => closeSync(openSync(location, 'wx')));
  }

  link(from: string, to: string): void {
    const entry = this.#existing(from);
    const isOwn = this.#scratch.ownEntry(from) !== undefined;
    if (!isOwn) this.log.noteUnholdable(to);
    // Through a hard link, the user's file could be changed.
    this.#create(to, 'overwrite', (location) =>
      isOwn ? linkOrCopy(this.#scratch.locationOf(from), location) : copySmallFile(from, entry, location),
    );
  }

  remove(path: string, kind: 'file' | 'directory'): void {
    const entry = this.#existing(path);
    if (entry.isDirectory() && kind === 'file') throw systemError('unlink', ERRNO.EISDIR);
    if (!entry.isDirectory() && kind === 'directory') throw systemError('rmdir', ERRNO.ENOTDIR);
    if (kind === 'directory' && this.#holdsUsersEntries(path)) throw systemError('rmdir', ERRNO.ENOTEMPTY);
    // Paths through such a link would still lead where it does. And a database's side files may be in use.
    const isLinkToDirectory = entry.isSymbolicLink() && leadsToDirectory(path);
    if (isLinkToDirectory || (entry.size > 0 && this.marksOf(path).base?.kind === 'copied'))
      this.log.noteUnholdable(path);
    if (this.#scratch.ownEntry(path)) {
      this.#requireRoom(path);
      const remove = kind === 'file' ? unlinkSync : rmdirSync;
      remove(this.#scratch.locationOf(path));
    } else accessSync(dirname(path), W_OK);
    this.log.record(path, 'unlink');
    this.#marks.delete(path);
    this.#scratch.forget(path);
  }

  rename(from: string, to: string): void {
    const entry = this.#existing(from);
    if (from === to) return;
    this.#checkDirectoryOf(to);
    this.#checkReplaceable(to, entry);
    this.log.record(from, 'unlink');
    const isOwn = this.#scratch.ownEntry(from) !== undefined;
    const { base, ...marks } = this.marksOf(from);
    const isOld = !this.#isWhollyOwn(from) || base?.kind === 'copied' || this.#isAppendedToOld(from);
    if (isOld) this.log.noteUnholdable(from);
    const place = (location: string): void => {
      if (isOwn) return move(this.#scratch.locationOf(from), location);
      rmSync(location, { recursive: true, force: true });
      if (entry.isDirectory()) mkdirSync(location);
      else if (entry.size <= COPY_BYTES_MAX) copySmallFile(from, entry, location);
    };
    if (this.#scratch.entry(to)) {
      this.log.record(to, 'rename');
      place(this.#scratch.prepare(to));
    } else this.#create(to, 'rename', place);
    this.#marks.delete(from);
    this.#marks.set(to, { ...marks, isReplaced: true });
    this.#scratch.forget(from);
  }

  /** Changes only what the command owns. Its owner can still read it, and remove it. */
  chmod(path: string, mode: number): void {
    this.#existing(path);
    const own = this.#scratch.ownEntry(path);
    const ownMode = (mode & 0o777) | (own?.isDirectory() ? 0o700 : 0o400);
    if (!this.#isWhollyOwn(path) || ownMode !== (mode & 0o7777)) this.log.noteUnholdable(path);
    if (!own || own.isSymbolicLink()) return;
    chmodSync(this.#scratch.locationOf(path), ownMode);
    this.#mark(path, { hasOwnMode: true });
  }

  setTimes(path: string, setAt: (location: string) => void): void {
    const entry = this.#existing(path);
    const isCopy = this.marksOf(path).base?.kind === 'copied';
    if (!this.#isWhollyOwn(path) || entry.isDirectory() || (isCopy && entry.size > 0))
      return this.log.noteUnholdable(path);
    // `touch` has opened an empty file that an earlier run of the command left.
    if (isCopy) this.#mark(path, { base: undefined });
    setAt(this.#scratch.locationOf(path));
    this.#mark(path, { hasOwnTime: true });
  }

  #openNew(path: string, flags: number, mode: number, how: How): number {
    const create = (location: string): number => {
      const fd = openSync(location, flags | O_EXCL, mode);
      // The manager has a umask of its own.
      fchmodSync(fd, mode);
      return fd;
    };
    const isReplaced = isOnDisk(path);
    const fd = this.#create(path, how, create, (flags & O_EXCL) !== 0 && isPrivate(mode));
    const base = how === 'append' && !isReplaced ? ({ kind: 'appended', bytes: 0 } as const) : undefined;
    this.#marks.set(path, { base, isReplaced });
    return fd;
  }

  /** For the first change to one of the user's files. */
  #makeStandIn(path: string, real: Stats, how: How): void {
    accessSync(path, W_OK);
    // A FIFO or a device cannot be started anew, however it is opened.
    if (!real.isFile()) {
      this.log.record(path, 'append');
      this.log.noteUnholdable(path);
    }
    this.log.record(path, how, how === 'in-place' && real.size > COPY_BYTES_MAX);
    const location = this.#scratch.prepare(path);
    if (how === 'in-place') copySmallFile(path, real, location);
    else closeSync(openSync(location, 'wx'));
    if (!real.isFile()) return;
    if (real.nlink > 1) this.#scratch.noteOtherNames(real);
    chmodSync(location, (real.mode & 0o777) | 0o600);
    // A script goes by the size to tell whether a file needs its header.
    const bytes = how === 'append' ? Math.min(real.size, this.#holeBytesMax) : 0;
    if (bytes > 0) truncateSync(location, bytes);
    this.#mark(path, { base: how === 'append' ? { kind: 'appended', bytes } : { kind: 'copied' } });
  }

  /** For a stand-in whose room is about to be freed. A write to it may have failed for want of more. */
  #requireRoom(path: string): void {
    if (isDiskFull(this.#scratch.root)) this.log.noteUnholdable(path);
  }

  #holdsUsersEntries(directory: string): boolean {
    if (!this.#scratch.realEntry(directory)?.isDirectory()) return false;
    return readdirSync(directory).some((name) => !isSideEntry(name) && !this.#scratch.hides(directory, name));
  }

  #isAppendedToOld(path: string): boolean {
    const { base } = this.marksOf(path);
    return base?.kind === 'appended' && base.bytes > 0;
  }

  /** A directory of the user's has a stand-in too, once that holds any. */
  #isWhollyOwn(path: string): boolean {
    const own = this.#scratch.ownEntry(path);
    if (!own?.isDirectory() || this.#scratch.owns(path)) return own !== undefined;
    return !this.#scratch.realEntry(path);
  }

  #mark(path: string, marks: Marks): void {
    this.#marks.set(path, { ...this.marksOf(path), ...marks });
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
    const isHarmless = this.log.isSharedObject(path) || isTemporary(path, isMadePrivately, this.#isOwnPid);
    if (isHarmless && !isOnDisk(path)) {
      const result = make(path);
      this.#scratch.addTemporary(path);
      return result;
    }
    this.log.record(path, how);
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

  #checkReplaceable(path: string, by: Stats): void {
    const entry = this.#scratch.entry(path);
    if (entry && entry.isDirectory() !== by.isDirectory())
      throw systemError('rename', entry.isDirectory() ? ERRNO.EISDIR : ERRNO.ENOTDIR);
    if (this.#holdsUsersEntries(path)) throw systemError('rename', ERRNO.ENOTEMPTY);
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

function leadsToDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** Even where the command believes that it has removed it. */
function isOnDisk(path: string): boolean {
  return entryAt(path) !== undefined;
}
