import { accessSync, constants, existsSync, lstatSync, openSync, statSync, type Stats } from 'node:fs';
import { ERRNO } from '../libc.js';
import { WRITING_FLAGS } from './filter.js';
import {
  AT_SYMLINK_NOFOLLOW,
  O_CLOEXEC,
  O_PATH,
  cString,
  checked,
  nativeBytes,
  systemCall,
} from './linux.js';
import { PROCEED, SUCCEED, fail, type Answer } from './trap.js';
import { pathArguments } from './path-arguments.js';
import type { ReadOnce } from './read-once.js';
import { AT_FDCWD, type Request } from './request.js';
import { entryAt, type Scratch } from './scratch.js';
import { ARCHITECTURE, ARCHITECTURES } from './system-calls.js';

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;
const STATX_BYTES = 256;
/** These lead to other places for the manager than for the command. */
const KERNEL_PATH = /^\/(proc|dev)\//;

type AnswerFrom = (standIn: string) => Answer;

export interface LookupCallsOptions {
  readonly scratch: Scratch;
  /** Unset for a real work. */
  readonly readOnce: ReadOnce | undefined;
  /** Called with the path of a file that is about to be opened, where that may differ from the disk's. */
  readonly onOpen: (path: string) => void;
  /** Called where a stand-in cannot serve. */
  readonly onUnholdable: (path: string) => void;
}

/** Answers the calls that only read a path or look at it, so that they find the command's stand-ins. */
export class LookupCalls {
  readonly #scratch: Scratch;
  readonly #options: LookupCallsOptions;

  constructor(options: LookupCallsOptions) {
    this.#scratch = options.scratch;
    this.#options = options;
  }

  /** Nothing for a call of another kind. */
  answer(request: Request): Answer | undefined {
    const int = (argument: number): number => request.int(argument);
    const follows = (flagsArgument: number): boolean => (int(flagsArgument) & AT_SYMLINK_NOFOLLOW) === 0;

    // oxlint-disable-next-line typescript/switch-exhaustiveness-check
    switch (request.call) {
      case 'open':
        return this.#open(request, 0, int(1));
      case 'openat':
        return this.#open(request, 1, int(2));
      case 'stat':
      case 'lstat':
        return this.#lookUp(request, 0, request.call === 'stat', (standIn) => stat(standIn, request, 1));
      case 'newfstatat':
        return this.#lookUp(request, 1, follows(3), (standIn) => stat(standIn, request, 2));
      case 'statx':
        return this.#lookUp(request, 1, follows(2), (standIn) => statx(standIn, request));
      case 'access':
        return this.#lookUp(request, 0, true, (standIn) => access(standIn, int(1)));
      case 'faccessat':
      case 'faccessat2':
        return this.#lookUp(request, 1, true, (standIn) => access(standIn, int(2)));
      case 'readlink':
        return this.#lookUp(request, 0, false, refuseUnlessLink);
      case 'readlinkat':
        return this.#lookUp(request, 1, false, refuseUnlessLink);
      case 'getxattr':
      case 'listxattr':
        return this.#lookUp(request, 0, true, () => fail(ERRNO.ENOTSUP));
      case 'lgetxattr':
      case 'llistxattr':
        return this.#lookUp(request, 0, false, () => fail(ERRNO.ENOTSUP));
      case 'chdir':
      case 'statfs':
      case 'execve':
        return this.#leaveToKernel(request);
      default:
        return undefined;
    }
  }

  #open(request: Request, argument: 0 | 1, flags: number): Answer | undefined {
    if (flags & WRITING_FLAGS) return undefined;
    const { readOnce, onOpen } = this.#options;
    const onlyLooks = (flags & (O_DIRECTORY | O_PATH)) !== 0;
    const refusal = onlyLooks ? undefined : readOnce?.refusalOf(request);
    if (refusal) return refusal;
    const path = this.#pathIn(request, argument, (flags & O_NOFOLLOW) === 0);
    if (path !== undefined && !onlyLooks) onOpen(path);
    return this.#answerAt(path, (standIn) => {
      // A FIFO that was moved here must not block the manager. O_PATH is dropped: such a descriptor cannot be
      // handed over.
      const fd = openSync(standIn, (flags & O_DIRECTORY) | O_NOFOLLOW | O_NONBLOCK);
      return { kind: 'descriptor', fd, closeOnExec: (flags & O_CLOEXEC) !== 0 };
    });
  }

  /** Only the kernel can make these calls, and it knows no stand-in. An older entry of its name may do. */
  #leaveToKernel(request: Request): Answer {
    const path = this.#pathIn(request, 0, true);
    return this.#answerAt(path, () => {
      if (request.call !== 'execve' && existsSync(path!)) return PROCEED;
      this.#options.onUnholdable(path!);
      return fail(ERRNO.ENOENT);
    });
  }

  #lookUp(request: Request, argument: 0 | 1, follows: boolean, answerFrom: AnswerFrom): Answer {
    return this.#answerAt(this.#pathIn(request, argument, follows), answerFrom);
  }

  /** An `at` call has its path in argument 1. Unset where the kernel's own answer is the right one. */
  #pathIn(request: Request, argument: 0 | 1, follows: boolean): string | undefined {
    const scratch = this.#scratch;
    if (scratch.isAsOnDisk || request.word(argument) === 0n) return undefined;
    const given = request.string(argument);
    const leadsElsewhere = (entry: Stats | undefined): boolean =>
      entry !== undefined && ((follows && entry.isSymbolicLink()) || scratch.isLinkedToStandIn(entry));
    // A link may lead to a stand-in under any name.
    const mayDiffer =
      scratch.mayDifferAt(given) ||
      (scratch.hasStandIns && leadsElsewhere(entryOnDisk(request, argument, false)));
    if (!mayDiffer) return undefined;
    const paths = pathArguments(request, scratch);
    const path = argument === 0 ? paths.path(0, follows) : paths.pathAt(1, follows);
    if (!KERNEL_PATH.test(given)) this.#requireKernelFinds(path, entryOnDisk(request, argument, follows));
    return path;
  }

  /**
   * A call for one of the user's files is left to the kernel. That finds another, or none, where the path
   * goes through a stand-in; and one that is out of date, where a hard link to it has a stand-in.
   */
  #requireKernelFinds(path: string, found: Stats | undefined): void {
    const meant = this.#scratch.viewOf(path).kind === 'real' ? entryAt(path) : undefined;
    if (!meant || KERNEL_PATH.test(path)) return;
    const isFound = meant.ino === found?.ino && meant.dev === found.dev;
    if (!isFound || this.#scratch.isLinkedToStandIn(meant)) this.#options.onUnholdable(path);
  }

  #answerAt(path: string | undefined, answerFrom: AnswerFrom): Answer {
    const view = path === undefined ? undefined : this.#scratch.viewOf(path);
    if (!view || view.kind === 'real') return PROCEED;
    return view.kind === 'removed' ? fail(ERRNO.ENOENT) : answerFrom(view.standIn);
  }
}

/** What the kernel would find at the path in this argument. */
function entryOnDisk(request: Request, argument: 0 | 1, follows: boolean): Stats | undefined {
  if (request.string(argument) === '') return undefined;
  const path = request.pathForManager(argument, argument === 0 ? AT_FDCWD : request.int(0));
  try {
    return (follows ? statSync : lstatSync)(path, { throwIfNoEntry: false });
  } catch {
    // The call meets the same error.
    return undefined;
  }
}

function stat(standIn: string, request: Request, resultArgument: number): Answer {
  const result = nativeBytes(ARCHITECTURES[ARCHITECTURE].statBytes);
  checked('stat', systemCall('newfstatat', AT_FDCWD, cString(standIn), result, AT_SYMLINK_NOFOLLOW));
  request.writeAt(request.word(resultArgument), result);
  return SUCCEED;
}

function statx(standIn: string, request: Request): Answer {
  const result = nativeBytes(STATX_BYTES);
  const wanted = request.int(3);
  checked('statx', systemCall('statx', AT_FDCWD, cString(standIn), AT_SYMLINK_NOFOLLOW, wanted, result));
  request.writeAt(request.word(4), result);
  return SUCCEED;
}

function access(standIn: string, mode: number): Answer {
  accessSync(standIn, mode);
  return SUCCEED;
}

/** realpath(3) tries to read each part of a path as a link, and needs only to hear that it is none. */
function refuseUnlessLink(standIn: string): Answer {
  return lstatSync(standIn).isSymbolicLink() ? PROCEED : fail(ERRNO.EINVAL);
}
