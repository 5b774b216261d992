import { constants, openSync } from 'node:fs';
import { ERRNO } from '../libc.js';
import { hasOpen, isLocked } from './file-users.js';
import { O_CLOEXEC, O_PATH, O_TMPFILE_BIT } from './linux.js';
import { PROCEED, SUCCEED, fail, type Answer } from './trap.js';
import { isAbsentTerminal, isGpu, isSilencedDevice, isWritableDevice } from './places.js';
import { pathArguments, type PathArguments } from './path-arguments.js';
import type { Redirector } from './redirector.js';
import type { Request } from './request.js';
import { ownerOfDescriptorLink, type Scratch } from './scratch.js';

const { O_CREAT, O_EXCL, O_NOFOLLOW, O_RDWR, O_TRUNC, O_WRONLY } = constants;
const AT_REMOVEDIR = 0x200;
const AT_SYMLINK_FOLLOW = 0x400;
const RENAME_NOREPLACE = 1;

export interface FileCallsOptions {
  readonly scratch: Scratch;
  readonly redirector: Redirector;
  readonly isOwnPid: (pid: number) => boolean;
  readonly seesOwnChanges: boolean;
  /** Called for each call that may add a file, and throws where there have been too many. */
  readonly countFile: () => void;
  /** Called with the path of a file that is about to be opened in a way that can read it. */
  readonly onOpen: (path: string) => void;
  /** These three are set for a real work. The first says which paths it may change for good. */
  readonly isUnheld?: (path: string) => boolean;
  /** Whether it may make a real FIFO here. */
  readonly takesFifo?: (path: string) => boolean;
  /** It gets the real file, where one that it opens in place is too large to copy. */
  readonly onLargeFile?: (path: string) => void;
}

/** Decodes the calls that change files, and lets each proceed or has it redirected. */
export class FileCalls {
  readonly #scratch: Scratch;
  readonly #redirector: Redirector;
  readonly #options: FileCallsOptions;

  constructor(options: FileCallsOptions) {
    this.#scratch = options.scratch;
    this.#redirector = options.redirector;
    this.#options = options;
  }

  /** Nothing for a call of another kind. */
  answer(request: Request): Answer | undefined {
    const paths = pathArguments(request, this.#scratch);
    const answer = this.#decide(request, paths);
    if (answer === PROCEED) paths.requireSameOnDisk();
    else if (answer) paths.noteGiven();
    return answer;
  }

  #decide(request: Request, { path, pathAt }: PathArguments): Answer | undefined {
    const int = (argument: number): number => request.int(argument);

    // oxlint-disable-next-line typescript/switch-exhaustiveness-check
    switch (request.call) {
      case 'open':
        return this.#open(request, path(0, followsLink(int(1))), int(1), () => request.mode(2));
      case 'openat':
        return this.#open(request, pathAt(1, followsLink(int(2))), int(2), () => request.mode(3));
      case 'creat':
        return this.#open(request, path(0, true), O_WRONLY | O_CREAT | O_TRUNC, () => request.mode(1));
      case 'truncate':
        return this.#truncate(path(0, true), Number(request.word(1)));
      case 'mkdir':
        return this.#add(path(0), (made) => this.#redirector.mkdir(made, request.mode(1)));
      case 'mkdirat':
        return this.#add(pathAt(1), (made) => this.#redirector.mkdir(made, request.mode(2)));
      case 'mknod':
        return this.#mknod(path(0));
      case 'mknodat':
        return this.#mknod(pathAt(1));
      case 'symlink':
        return this.#add(path(1), (made) => this.#redirector.symlink(request.string(0), made));
      case 'symlinkat':
        return this.#add(pathAt(2), (made) => this.#redirector.symlink(request.string(0), made));
      case 'link':
        return this.#link(path(0), path(1));
      case 'linkat':
        return this.#link(pathAt(1, (int(4) & AT_SYMLINK_FOLLOW) !== 0), pathAt(3));
      case 'unlink':
        return this.#remove(path(0), 'file');
      case 'rmdir':
        return this.#remove(path(0), 'directory');
      case 'unlinkat':
        return this.#remove(pathAt(1), int(2) & AT_REMOVEDIR ? 'directory' : 'file');
      case 'rename':
        return this.#rename(path(0), path(1), 0);
      case 'renameat':
        return this.#rename(pathAt(1), pathAt(3), 0);
      case 'renameat2':
        return this.#rename(pathAt(1), pathAt(3), int(4));
      case 'ioctl':
        return isGpu(request.nameOf(int(0))) ? PROCEED : fail(ERRNO.ENOTTY);
      default:
        return undefined;
    }
  }

  #open({ thread }: Request, path: string, flags: number, mode: () => number): Answer {
    const { isUnheld, onLargeFile, onOpen } = this.#options;
    const give = (fd: number): Answer => ({ kind: 'descriptor', fd, closeOnExec: (flags & O_CLOEXEC) !== 0 });
    if (flags & O_PATH || isUnheld?.(path)) return PROCEED;
    const owner = ownerOfDescriptorLink(path);
    if (owner !== undefined && !this.#options.isOwnPid(owner)) throw new Error(`${path} has no stand-in`);
    if (isWritableDevice(path) || isAbsentTerminal(path, flags) || owner !== undefined) return PROCEED;
    if (isSilencedDevice(path) || this.#isOwnSetting(path)) return give(openSync('/dev/null', O_RDWR));
    if (flags & O_TMPFILE_BIT || !this.#scratch.ownEntry(path)) this.#options.countFile();
    if (this.#scratch.isInTmpdir(path)) return PROCEED;
    if (flags & O_TMPFILE_BIT) return give(openSync(this.#scratch.tmpdir, flags, mode()));
    if (!(flags & (O_WRONLY | O_TRUNC))) onOpen(path);
    // flock(1) opens its file for reading, with O_CREAT.
    const onlyReads = (flags & (O_WRONLY | O_RDWR | O_TRUNC | O_EXCL)) === 0;
    const real = this.#scratch.realEntry(path);
    const isAsOnDisk = real?.isDirectory() || (real?.isFile() && !this.#scratch.ownEntry(path));
    if (onlyReads && isAsOnDisk) return PROCEED;
    if (onLargeFile && this.#redirector.isTooLargeToOpen(path, flags)) {
      onLargeFile(path);
      return PROCEED;
    }
    const isFirstChange = real?.isFile() === true && !this.#scratch.ownEntry(path);
    if (isFirstChange && (isLocked(path) || hasOpen(thread, path))) this.#redirector.log.noteUnholdable(path);
    return give(this.#redirector.open(path, flags, mode));
  }

  /** Such as a thread's name. */
  #isOwnSetting(path: string): boolean {
    const pid = /^\/proc\/(\d+)\/(?!fd\/)/.exec(path)?.[1];
    return pid !== undefined && this.#options.isOwnPid(Number(pid));
  }

  #add(path: string, redirect: (path: string) => void): Answer {
    this.#options.countFile();
    if (this.#isFree(path)) return PROCEED;
    redirect(path);
    return SUCCEED;
  }

  #mknod(path: string): Answer {
    if (this.#options.takesFifo?.(path)) return PROCEED;
    return this.#add(path, (made) => this.#redirector.mknod(made));
  }

  #truncate(path: string, length: number): Answer {
    if (this.#areUnheld(path)) return PROCEED;
    this.#redirector.truncate(path, length);
    return SUCCEED;
  }

  #link(from: string, to: string): Answer {
    if (this.#areUnheld(from, to)) return PROCEED;
    this.#options.countFile();
    this.#redirector.link(from, to);
    return SUCCEED;
  }

  #remove(path: string, kind: 'file' | 'directory'): Answer {
    if (this.#isFree(path)) return PROCEED;
    this.#redirector.remove(path, kind);
    return SUCCEED;
  }

  /** A trial's is made by the manager, since Landlock's first ABI allows no rename between directories. */
  #rename(from: string, to: string, flags: number): Answer {
    if (this.#areUnheld(from, to)) return PROCEED;
    if (flags & ~RENAME_NOREPLACE) return fail(ERRNO.EINVAL);
    // After EEXIST, mv(1) looks for its source, which may be only a stand-in.
    const findsSource = this.#options.seesOwnChanges || this.#scratch.owns(from);
    if (flags !== 0 && findsSource && this.#scratch.entry(to)) return fail(ERRNO.EEXIST);
    this.#options.countFile();
    this.#redirector.rename(from, to);
    return SUCCEED;
  }

  #isFree(path: string): boolean {
    return this.#scratch.isInTmpdir(path) || this.#areUnheld(path);
  }

  #areUnheld(...paths: readonly string[]): boolean {
    return paths.every((path) => this.#options.isUnheld?.(path));
  }
}

function followsLink(flags: number): boolean {
  const isExclusive = (flags & O_CREAT) !== 0 && (flags & O_EXCL) !== 0;
  return !isExclusive && (flags & O_NOFOLLOW) === 0;
}
