import { AT_FDCWD, type Request } from '../../posix/confinement/request.js';
import type { SystemCall } from '../../posix/confinement/system-calls.js';

/** What a system call does with files. */
export interface FileCall {
  readonly kind: 'open' | 'lookUp' | 'change' | 'list';
  /** Absolute, with their links and `..` as they are. */
  readonly paths: readonly string[];
  /** Those of an open. */
  readonly flags: number;
  readonly isGivenAbsolute?: boolean;
}

/** Each call's kind, and the arguments that hold its paths. */
type Shape = readonly [kind: FileCall['kind'], ...paths: number[]];

// prettier-ignore
const PLAIN: Partial<Record<SystemCall, Shape>> = {
  open: ['open', 0], stat: ['lookUp', 0], lstat: ['lookUp', 0], access: ['lookUp', 0],
  readlink: ['lookUp', 0], chdir: ['lookUp', 0], execve: ['lookUp', 0], creat: ['change', 0],
  truncate: ['change', 0], mkdir: ['change', 0], mknod: ['change', 0], rmdir: ['change', 0],
  unlink: ['change', 0], rename: ['change', 0, 1], link: ['change', 1], symlink: ['change', 1],
  chmod: ['change', 0], chown: ['change', 0], utime: ['change', 0], utimes: ['change', 0],
};

/** In these, a directory's descriptor comes before each path. */
// prettier-ignore
const AT: Partial<Record<SystemCall, Shape>> = {
  openat: ['open', 1], newfstatat: ['lookUp', 1], statx: ['lookUp', 1], faccessat: ['lookUp', 1],
  faccessat2: ['lookUp', 1], readlinkat: ['lookUp', 1], mkdirat: ['change', 1], mknodat: ['change', 1],
  unlinkat: ['change', 1], renameat: ['change', 1, 3], renameat2: ['change', 1, 3], linkat: ['change', 3],
  symlinkat: ['change', 2], fchmodat: ['change', 1], fchownat: ['change', 1], utimensat: ['change', 1],
};

/** Unset for a call that has nothing to do with a file's name. */
export function fileCallOf(request: Request): FileCall | undefined {
  const { call } = request;
  if (call === 'getdents' || call === 'getdents64')
    return { kind: 'list', paths: [request.nameOf(request.int(0))], flags: 0 };
  const shape = call && (AT[call] ?? PLAIN[call]);
  if (!shape) return undefined;
  const [kind, first = 0, ...others] = shape;
  const paths = [first, ...others].map((argument) => {
    const directoryFd = call in AT ? request.int(argument - 1) : AT_FDCWD;
    return withoutDots(request.absolute(request.string(argument), directoryFd));
  });
  const flags = kind === 'open' ? request.int(first + 1) : 0;
  return { kind, paths, flags, isGivenAbsolute: request.string(first).startsWith('/') };
}

function withoutDots(path: string): string {
  return path.replace(/\/\.?(?=\/|$)/g, '') || '/';
}
