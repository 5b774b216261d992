import { AT_FDCWD, type Request } from './request.js';
import type { Scratch } from './scratch.js';

/**
 * Each gives the resolved path in an argument. A symbolic link at its end is followed only if that is asked
 * for.
 */
export interface PathArguments {
  readonly path: (argument: number, follows?: boolean) => string;
  /** For an `at` call, whose directory is in the argument before the path. */
  readonly pathAt: (argument: number, follows?: boolean) => string;
}

export function pathArguments(request: Request, scratch: Scratch): PathArguments {
  const resolve = (directoryFd: number, argument: number, follows: boolean): string =>
    scratch.resolve(request.absolute(request.string(argument), directoryFd), request.thread, follows);
  return {
    path: (argument, follows = false) => resolve(AT_FDCWD, argument, follows),
    pathAt: (argument, follows = false) => resolve(request.int(argument - 1), argument, follows),
  };
}
