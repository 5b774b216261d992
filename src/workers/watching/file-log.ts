import { constants } from 'node:fs';
import { lookAt } from '../../input/changes/stamps.js';
import { isShortage } from '../../model/errors.js';
import { isInstalled, isLog, type FileRead, type FileUse, type Footprint } from '../../model/footprint.js';
import { O_PATH } from '../../posix/confinement/linux.js';
import { isCache, isInTemporaryDirectory } from '../../posix/confinement/places.js';
import { UnreadableCaller, type Request } from '../../posix/confinement/request.js';
import { fileCallOf } from './file-call.js';
import { ImportListings } from './import-listings.js';

const { O_APPEND, O_CREAT, O_DIRECTORY, O_EXCL, O_RDWR, O_TRUNC, O_WRONLY } = constants;
const FILES_MAX = 200_000;
/** Devices, the kernel's files, and what only finds a host or a library. */
const SYSTEM_FILE = new RegExp(
  String.raw`^/(proc|sys|(var/)?run(?!/media/)|dev(?!/shm/(?!sem\.))|` +
    String.raw`etc/(ssl|resolv\.conf|hosts|ld\.so\.cache))(/|$)`,
);
/** Compiled Python, and the index that any reader of an SQLite database writes. */
const DERIVED_FILE = /\/__pycache__(\/|$)|-shm$/;

interface Read extends FileRead {
  use: FileUse;
  /** It was opened, and not only looked up. */
  isOpened: boolean;
}

interface Write {
  /** From before the first. */
  readonly stamp: string | undefined;
  /** Those of all its opens together. */
  flags: number;
  /** A cache, a temporary file or a log, which nobody misses. */
  readonly isIncidental: boolean;
}

export interface FileLogOptions {
  readonly directory: string;
  /** How the paths of gangsaw's own temporary files begin. */
  readonly tempPrefix: string;
  /** The worker's changes do not reach the real files. */
  readonly isConfined: boolean;
}

/** Notes the files that one worker's processes look at and change. */
export class FileLog {
  readonly #options: FileLogOptions;
  readonly #process = `${process.pid} ${Math.random()}`;
  /** These go by absolute path. A listing has a slash added. */
  readonly #reads = new Map<string, Read>();
  readonly #writes = new Map<string, Write>();
  readonly #openedForReading = new Set<string>();
  readonly #imports = new ImportListings();
  #unrepeatable: string | undefined;
  /** Unset once a file has been used since. A persistent worker may have thousands of works that use none. */
  #copied: Pick<Footprint, 'reads' | 'written'> | undefined;

  constructor(options: FileLogOptions) {
    this.#options = options;
  }

  /** Call it before the call is made. */
  note(request: Request): void {
    if (this.#reads.size + this.#writes.size >= FILES_MAX) {
      this.#unrepeatable ??= 'it uses over 200,000 files';
      return;
    }
    try {
      this.#note(request);
    } catch (error) {
      // Any other error is one that the call itself will meet.
      if (error instanceof UnreadableCaller || isShortage(error))
        this.#unrepeatable ??= 'not all of its use of files could be seen';
    }
  }

  footprint(): Footprint {
    for (const path of this.#imports.takeOthers()) this.#noteListing(path);
    this.#copied ??= {
      reads: [...this.#reads.values()].map(({ name, use, stamp }) => ({ name, use, stamp })),
      written: [...this.#writes.keys()].map((path) => this.#nameOf(path)),
    };
    const changed = [...this.#writes].filter(([path, write]) => this.#hasChanged(path, write));
    const [added] = changed.find(([path, { flags }]) => flags & O_APPEND || lookAt(path) === 'special') ?? [];
    const results = changed.filter(([path, write]) => this.#isResult(path, write));
    return {
      process: this.#process,
      ...this.#copied,
      left: changed.map(([path]) => ({ name: this.#nameOf(path), use: 'content', stamp: lookAt(path) })),
      results: results.map(([path]) => this.#nameOf(path)),
      unrepeatable: this.#unrepeatable ?? (added && `it appends to ${this.#nameOf(added)}`),
    };
  }

  #note(request: Request): void {
    const call = fileCallOf(request);
    if (!call) return;
    const isImport = this.#imports.note(request.thread, call);
    for (const path of call.paths) {
      if (this.#isIncidental(path)) continue;
      this.#copied = undefined;
      if (path.includes('\uFFFD')) this.#unrepeatable ??= 'it uses a file whose name is not UTF-8';
      if (call.kind === 'open') this.#noteOpen(path, call.flags);
      else if (call.kind === 'change') this.#noteWrite(path, 0);
      else if (call.kind === 'lookUp') this.#noteRead(path, false);
      else if (!isImport) this.#noteListing(path);
    }
  }

  #noteOpen(path: string, flags: number): void {
    const mayRead = (flags & (O_WRONLY | O_TRUNC | O_EXCL)) === 0;
    if (mayRead) this.#openedForReading.add(path);
    if (mayRead) this.#noteRead(path, (flags & (O_PATH | O_DIRECTORY)) === 0);
    // Many a script writes a header where the file is still empty.
    else if (flags & O_APPEND) this.#noteRead(path, false);
    if (flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) this.#noteWrite(path, flags);
  }

  #noteRead(path: string, isOpened: boolean): void {
    const known = this.#reads.get(path);
    const write = this.#writes.get(path);
    if (write && (write.flags & O_TRUNC || write.stamp === undefined || write.isIncidental)) return;
    // Python looks a module up, and reads its compiled copy.
    const use = path.endsWith('.py') || isInstalled(path) ? 'content' : 'status';
    const read = known ?? { name: this.#nameOf(path), use, stamp: lookAt(path), isOpened };
    this.#reads.set(path, read);
    if (!isOpened) return;
    read.isOpened = true;
    read.use = 'content';
    if (read.stamp === 'special') this.#unrepeatable ??= `it reads ${read.name}, which is no regular file`;
  }

  #noteWrite(path: string, flags: number): void {
    const isTemporary = (flags & O_EXCL) !== 0 && isInTemporaryDirectory(path);
    const isAddedToLog = (flags & O_APPEND) !== 0 && isLog(this.#nameOf(path));
    const isIncidental = isTemporary || isAddedToLog || isCache(path);
    const write = this.#writes.get(path) ?? { stamp: lookAt(path), flags, isIncidental };
    write.flags |= flags;
    this.#writes.set(path, write);
    const read = this.#reads.get(path);
    if (read && write.isIncidental) read.use = 'none';
    else if (read && !read.isOpened) read.use = 'presence';
  }

  #noteListing(path: string): void {
    const isItsOwn = this.#writes.has(path) && this.#writes.get(path)?.stamp === undefined;
    if (isItsOwn || this.#reads.has(`${path}/`)) return;
    const stamp = lookAt(path, 'listing');
    this.#reads.set(`${path}/`, { name: `${this.#nameOf(path)}/`, use: 'listing', stamp, isOpened: true });
  }

  /** Two writes within one tick of the kernel's clock can leave the same stamp. */
  #hasChanged(path: string, { stamp, flags, isIncidental }: Write): boolean {
    if (isIncidental || this.#options.isConfined) return false;
    const now = lookAt(path);
    return now !== stamp || (now !== undefined && ((flags & O_TRUNC) !== 0 || now === 'special'));
  }

  /** A file that was renamed into place has no flags. */
  #isResult(path: string, { flags }: Write): boolean {
    const isWrittenAnew = flags === 0 || (flags & O_TRUNC) !== 0;
    return isWrittenAnew && !this.#openedForReading.has(path);
  }

  #isIncidental(path: string): boolean {
    const { directory, tempPrefix } = this.#options;
    if (DERIVED_FILE.test(path)) return true;
    return !path.startsWith(`${directory}/`) && (SYSTEM_FILE.test(path) || path.startsWith(tempPrefix));
  }

  #nameOf(path: string): string {
    const { directory } = this.#options;
    if (path === directory) return '.';
    return path.startsWith(`${directory}/`) ? path.slice(directory.length + 1) : path;
  }
}
