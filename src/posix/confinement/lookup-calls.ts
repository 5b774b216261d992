import { accessSync, constants, lstatSync, openSync } from 'node:fs';
import { ERRNO } from '../libc.js';
import { WRITING_FLAGS } from './filter.js';
import { O_CLOEXEC, O_PATH, cString, checked, nativeBytes, systemCall } from './linux.js';
import { PROCEED, SUCCEED, fail, type Answer } from './trap.js';
import { pathArguments } from './path-arguments.js';
import type { ReadOnce } from './read-once.js';
import { AT_FDCWD, type Request } from './request.js';
import type { Scratch } from './scratch.js';
import { ARCHITECTURE, ARCHITECTURES } from './system-calls.js';

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;
const AT_SYMLINK_NOFOLLOW = 0x100;
const STATX_BYTES = 256;

/** Answers the calls that only read a path or look at it, so that they find the command's stand-ins. */
export class LookupCalls {
  readonly #scratch: Scratch;
  readonly #readOnce: ReadOnce;
  /** Without it, the command finds only the directories that it has made. */
  readonly #seesOwnChanges: boolean;

  constructor(scratch: Scratch, readOnce: ReadOnce, seesOwnChanges: boolean) {
    this.#scratch = scratch;
    this.#readOnce = readOnce;
    this.#seesOwnChanges = seesOwnChanges;
  }

  /** Nothing for a call of another kind. */
  answer(request: Request): Answer | undefined {
    const { path, pathAt } = pathArguments(request, this.#scratch);
    const int = (argument: number): number => request.int(argument);
    const follows = (flagsArgument: number): boolean => (int(flagsArgument) & AT_SYMLINK_NOFOLLOW) === 0;

    // oxlint-disable-next-line typescript/switch-exhaustiveness-check
    switch (request.call) {
      case 'open':
        return this.#open(request, int(1), (followsLink) => path(0, followsLink));
      case 'openat':
        return this.#open(request, int(2), (followsLink) => pathAt(1, followsLink));
      case 'stat':
      case 'lstat':
        return this.#stat(() => path(0, request.call === 'stat'), request, 1);
      case 'newfstatat':
        return this.#stat(() => pathAt(1, follows(3)), request, 2);
      case 'statx':
        return this.#statx(() => pathAt(1, follows(2)), request);
      case 'access':
        return this.#access(() => path(0, true), int(1));
      case 'faccessat':
      case 'faccessat2':
        return this.#access(() => pathAt(1, true), int(2));
      case 'readlink':
        return this.#lookUp(() => path(0), refuseUnlessLink);
      case 'readlinkat':
        return this.#lookUp(() => pathAt(1), refuseUnlessLink);
      default:
        return undefined;
    }
  }

  #open(request: Request, flags: number, getPath: (followsLink: boolean) => string): Answer | undefined {
    if (flags & WRITING_FLAGS) return undefined;
    const refusal = flags & (O_DIRECTORY | O_PATH) ? undefined : this.#readOnce.refusalOf(request);
    if (refusal) return refusal;
    if (!this.#seesOwnChanges && !(flags & O_DIRECTORY)) return PROCEED;
    const open = (standIn: string): Answer => {
      // A FIFO that was moved here must not block the manager. O_PATH is dropped: such a descriptor cannot be
      // handed over.
      const fd = openSync(standIn, (flags & O_DIRECTORY) | O_NOFOLLOW | O_NONBLOCK);
      return { kind: 'descriptor', fd, closeOnExec: (flags & O_CLOEXEC) !== 0 };
    };
    return this.#lookUp(() => getPath((flags & O_NOFOLLOW) === 0), open);
  }

  #stat(getPath: () => string, request: Request, resultArgument: number): Answer {
    return this.#lookUp(getPath, (standIn) => {
      const result = nativeBytes(ARCHITECTURES[ARCHITECTURE].statBytes);
      checked('stat', systemCall('newfstatat', AT_FDCWD, cString(standIn), result, AT_SYMLINK_NOFOLLOW));
      request.writeAt(request.word(resultArgument), result);
      return SUCCEED;
    });
  }

  #statx(getPath: () => string, request: Request): Answer {
    return this.#lookUp(getPath, (standIn) => {
      const result = nativeBytes(STATX_BYTES);
      const wanted = request.int(3);
      checked('statx', systemCall('statx', AT_FDCWD, cString(standIn), AT_SYMLINK_NOFOLLOW, wanted, result));
      request.writeAt(request.word(4), result);
      return SUCCEED;
    });
  }

  #access(getPath: () => string, mode: number): Answer {
    return this.#lookUp(getPath, (standIn) => {
      accessSync(standIn, mode);
      return SUCCEED;
    });
  }

  #lookUp(getPath: () => string, answerFrom: (standIn: string) => Answer): Answer {
    if (!this.#scratch.hasChanges) return PROCEED;
    const view = this.#scratch.viewOf(getPath());
    if (view.kind === 'real') return PROCEED;
    return view.kind === 'removed' ? fail(ERRNO.ENOENT) : answerFrom(view.standIn);
  }
}

/** realpath(3) tries to read each part of a path as a link, and needs only to hear that it is none. */
function refuseUnlessLink(standIn: string): Answer {
  return lstatSync(standIn).isSymbolicLink() ? PROCEED : fail(ERRNO.EINVAL);
}
