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
  /** `Scratch.requireSameOnDisk`, for each path that has been resolved. */
  readonly requireSameOnDisk: () => void;
  /** `Scratch.noteGiven`, likewise. */
  readonly noteGiven: () => void;
}

export function pathArguments(request: Request, scratch: Scratch): PathArguments {
  const resolved: { given: string; absolute: string; path: string; follows: boolean }[] = [];
  const resolve = (directoryFd: number, argument: number, follows: boolean): string => {
    const given = request.string(argument);
    const absolute = request.absolute(given, directoryFd);
    const path = scratch.resolve(absolute, request.thread, follows);
    resolved.push({ given, absolute, path, follows });
    return path;
  };
  return {
    path: (argument, follows = false) => resolve(AT_FDCWD, argument, follows),
    pathAt: (argument, follows = false) => resolve(request.int(argument - 1), argument, follows),
    requireSameOnDisk: () => {
      for (const { absolute, follows } of resolved)
        scratch.requireSameOnDisk(absolute, request.thread, follows);
    },
    noteGiven: () => {
      for (const { path, given } of resolved) scratch.noteGiven(path, given);
    },
  };
}
