import { ERRNO } from '../libc.js';
import { AT_SYMLINK_NOFOLLOW, cString, checked, nativeBytes, systemCall } from './linux.js';
import { pathArguments } from './path-arguments.js';
import type { Redirector } from './redirector.js';
import { AT_FDCWD, type Request } from './request.js';
import type { Scratch } from './scratch.js';
import { PROCEED, SUCCEED, fail, type Answer } from './trap.js';

const TWO_TIMESPECS_BYTES = 32;

export interface AttributeCallsOptions {
  readonly scratch: Scratch;
  readonly redirector: Redirector;
  /** Set for a real work. It says which paths the work may change for good. */
  readonly isUnheld: ((path: string) => boolean) | undefined;
  /** Set for a real work too. False where another process has locked this file of the user's. */
  readonly takesLock?: (path: string) => boolean;
}

/**
 * Answers the calls that change a file's mode, times, owner or extended attributes, and those that lock it.
 */
export class AttributeCalls {
  readonly #options: AttributeCallsOptions;

  constructor(options: AttributeCallsOptions) {
    this.#options = options;
  }

  /** Nothing for a call of another kind. */
  answer(request: Request): Answer | undefined {
    const { scratch, redirector } = this.#options;
    const { path, pathAt } = pathArguments(request, scratch);
    const int = (argument: number): number => request.int(argument);
    const opened = (): string => scratch.resolve(`/proc/self/fd/${int(0)}`, request.thread, true);
    const at = (flags: number): string =>
      request.word(1) === 0n || request.string(1) === ''
        ? opened()
        : pathAt(1, !(flags & AT_SYMLINK_NOFOLLOW));
    const chmod = (file: string, mode: number): Answer =>
      this.#change(file, () => redirector.chmod(file, mode));

    // oxlint-disable-next-line typescript/switch-exhaustiveness-check
    switch (request.call) {
      case 'chmod':
        return chmod(path(0, true), int(1));
      case 'fchmodat':
        return chmod(pathAt(1, true), int(2));
      case 'fchmod':
        return chmod(opened(), int(1));
      case 'utimensat':
        return this.#setTimes(at(int(3)), request);
      case 'utime':
      case 'utimes':
        return this.#cannotHold(path(0, true));
      case 'futimesat':
        return this.#cannotHold(at(0));
      case 'chown':
      case 'lchown':
        return this.#chown(path(0, request.call === 'chown'), int(1), int(2));
      case 'fchown':
        return this.#chown(opened(), int(1), int(2));
      case 'fchownat':
        return this.#chown(at(int(4)), int(2), int(3));
      case 'setxattr':
      case 'removexattr':
        return this.#setExtended(path(0, true), request);
      case 'lsetxattr':
      case 'lremovexattr':
        return this.#setExtended(path(0), request);
      case 'fsetxattr':
      case 'fremovexattr':
        return this.#setExtended(opened(), request);
      case 'flock':
        return this.#lock(opened());
      default:
        return undefined;
    }
  }

  /**
   * A trial's calls are never left to the kernel, since they could lock the manager out of a scratch file.
   */
  #change(path: string, redirect: () => void): Answer {
    if (this.#options.isUnheld?.(path)) return PROCEED;
    redirect();
    return SUCCEED;
  }

  /** A work's own lock on one of the user's files would keep the job's other works out. */
  #lock(path: string): Answer {
    const { scratch, redirector, isUnheld, takesLock } = this.#options;
    if (isUnheld?.(path)) return PROCEED;
    const isBusy = scratch.realEntry(path) !== undefined && takesLock?.(path) === false;
    if (isBusy) redirector.log.noteUnholdable(path);
    return scratch.ownEntry(path) ? PROCEED : SUCCEED;
  }

  #cannotHold(path: string): Answer {
    return this.#change(path, () => this.#options.redirector.log.noteUnholdable(path));
  }

  #setTimes(path: string, request: Request): Answer {
    const setAt = (location: string): void => {
      const isNow = request.word(2) === 0n;
      const times = nativeBytes(TWO_TIMESPECS_BYTES);
      if (!isNow) request.bytesAt(request.word(2), times.length).copy(times);
      const given = isNow ? 0 : times;
      checked('utimensat', systemCall('utimensat', AT_FDCWD, cString(location), given, AT_SYMLINK_NOFOLLOW));
    };
    return this.#change(path, () => this.#options.redirector.setTimes(path, setAt));
  }

  /** `cp -p`, `gzip` and `sed -i` give a new file the owner of an old one, which is mostly the same. */
  #chown(path: string, uid: number, gid: number): Answer {
    const entry = this.#options.scratch.entry(path);
    const isSame = [-1, entry?.uid].includes(uid) && [-1, entry?.gid].includes(gid);
    return isSame ? SUCCEED : this.#cannotHold(path);
  }

  /** `cp -p` sets a new file's mode as an access list, and by chmod only where there are no such lists. */
  #setExtended(path: string, request: Request): Answer {
    const { scratch, isUnheld } = this.#options;
    const isStandIn = scratch.ownEntry(path) !== undefined && !isUnheld?.(path);
    const isUsersOwn = request.string(1).startsWith('user.');
    return isStandIn && !isUsersOwn ? fail(ERRNO.ENOTSUP) : this.#cannotHold(path);
  }
}
