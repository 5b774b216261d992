import { constants, openSync } from 'node:fs';
import { ERRNO } from '../libc.js';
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
  /** Called for each call that may add a file, and throws where there have been too many. */
  readonly countFile: () => void;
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
    return answer;
  }

  #decide(request: Request, { path, pathAt }: PathArguments): Answer | undefined {
    const int = (argument: number): number => request.int(argument);

    // oxlint-disable-next-line typescript/switch-exhaustiveness-check
    switch (request.call) {
      case 'open':
        return this.#open(path(0, followsLink(int(1))), int(1), int(2));
      case 'openat':
        return this.#open(pathAt(1, followsLink(int(2))), int(2), int(3));
      case 'creat':
        return this.#open(path(0, true), O_WRONLY | O_CREAT | O_TRUNC, int(1));
      case 'truncate':
        this.#redirector.truncate(path(0, true), Number(request.word(1)));
        return SUCCEED;
      case 'mkdir':
        return this.#add(path(0), (made) => this.#redirector.mkdir(made, int(1) & 0o777));
      case 'mkdirat':
        return this.#add(pathAt(1), (made) => this.#redirector.mkdir(made, int(2) & 0o777));
      case 'mknod':
        return this.#add(path(0), (made) => this.#redirector.mknod(made));
      case 'mknodat':
        return this.#add(pathAt(1), (made) => this.#redirector.mknod(made));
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
      case 'chmod':
        return this.#chmod(path(0, true), int(1));
      case 'fchmodat':
        return this.#chmod(pathAt(1, true), int(2));
      case 'fchmod':
        return this.#chmod(this.#scratch.resolve(`/proc/self/fd/${int(0)}`, request.thread, true), int(1));
      case 'ioctl':
        return isGpu(request.nameOf(int(0))) ? PROCEED : fail(ERRNO.ENOTTY);
      default:
        return undefined;
    }
  }

  #open(path: string, flags: number, rawMode: number): Answer {
    const mode = rawMode & 0o777;
    const give = (fd: number): Answer => ({ kind: 'descriptor', fd, closeOnExec: (flags & O_CLOEXEC) !== 0 });
    if (flags & O_PATH) return PROCEED;
    const owner = ownerOfDescriptorLink(path);
    if (owner !== undefined && !this.#options.isOwnPid(owner)) throw new Error(`${path} has no stand-in`);
    if (isWritableDevice(path) || isAbsentTerminal(path, flags) || owner !== undefined) return PROCEED;
    if (isSilencedDevice(path) || this.#isOwnSetting(path)) return give(openSync('/dev/null', O_RDWR));
    if (flags & O_TMPFILE_BIT || !this.#scratch.ownEntry(path)) this.#options.countFile();
    if (this.#scratch.isInTmpdir(path)) return PROCEED;
    if (flags & O_TMPFILE_BIT) return give(openSync(this.#scratch.tmpdir, flags, mode));
    // flock(1) opens its file for reading, with O_CREAT.
    const onlyReads = (flags & (O_WRONLY | O_RDWR | O_TRUNC | O_EXCL)) === 0;
    const real = this.#scratch.realEntry(path);
    if (onlyReads && (real?.isFile() || real?.isDirectory())) return PROCEED;
    return give(this.#redirector.open(path, flags, mode));
  }

  /** Such as a thread's name. */
  #isOwnSetting(path: string): boolean {
    const pid = /^\/proc\/(\d+)\/(?!fd\/)/.exec(path)?.[1];
    return pid !== undefined && this.#options.isOwnPid(Number(pid));
  }

  #add(path: string, redirect: (path: string) => void): Answer {
    this.#options.countFile();
    if (this.#scratch.isInTmpdir(path)) return PROCEED;
    redirect(path);
    return SUCCEED;
  }

  #link(from: string, to: string): Answer {
    this.#options.countFile();
    this.#redirector.link(from, to);
    return SUCCEED;
  }

  #remove(path: string, kind: 'file' | 'directory'): Answer {
    if (this.#scratch.isInTmpdir(path)) return PROCEED;
    this.#redirector.remove(path, kind);
    return SUCCEED;
  }

  /** Always made by the manager, since Landlock's first ABI allows no rename between directories. */
  #rename(from: string, to: string, flags: number): Answer {
    if (flags & ~RENAME_NOREPLACE) return fail(ERRNO.EINVAL);
    // After EEXIST, mv(1) would look for its source, and would not find one that is only a stand-in.
    if (flags !== 0 && this.#scratch.owns(from) && this.#scratch.owns(to) && this.#scratch.entry(to))
      return fail(ERRNO.EEXIST);
    this.#options.countFile();
    this.#redirector.rename(from, to);
    return SUCCEED;
  }

  /** Never left to the kernel, since it could lock the manager out of a scratch file. */
  #chmod(path: string, mode: number): Answer {
    this.#redirector.chmod(path, mode);
    return SUCCEED;
  }
}

function followsLink(flags: number): boolean {
  const isExclusive = (flags & O_CREAT) !== 0 && (flags & O_EXCL) !== 0;
  return !isExclusive && (flags & O_NOFOLLOW) === 0;
}
