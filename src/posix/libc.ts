import { constants } from 'node:os';
import { getSystemErrorName, promisify } from 'node:util';
import koffi from 'koffi';

export const IS_LINUX = process.platform === 'linux';
export const ERRNO = constants.errno;

type Call<Result> = (...args: unknown[]) => Result;

const library = koffi.load(null);

/** Binds a function at its first call: binding costs start-up time, and some exist on Linux alone. */
export function bind<Result = number>(prototype: string): Call<Result> {
  let call: Call<Result> | undefined;
  return (...args) => {
    call ??= library.func(prototype) as Call<Result>;
    return call(...args);
  };
}

const SPAWNP =
  'int posix_spawnp(void *pid, const char *file, void *actions, void *attributes, ' +
  'const char **argv, const char **envp)';

/** As `bind`, for a call that is made on Node's thread pool. */
function bindAsync(prototype: string): Call<Promise<number>> {
  let call: Call<Promise<number>> | undefined;
  return (...args) => {
    call ??= promisify(library.func(prototype).async) as Call<Promise<number>>;
    return call(...args);
  };
}

export const libc = {
  pipe: bind('int pipe(void *fds)'),
  pipe2: bind('int pipe2(void *fds, int flags)'),
  fcntl: bind('int fcntl(int fd, int command, ...)'),
  ioctl: bind('int ioctl(int fd, unsigned long request, ...)'),
  flock: bind('int flock(int fd, int operation)'),
  close: bind('int close(int fd)'),
  dup2: bind('int dup2(int from, int to)'),
  read: bind('intptr_t read(int fd, void *bytes, size_t length)'),
  readToAddress: bind('intptr_t read(int fd, uintptr_t address, size_t length)'),
  write: bind('intptr_t write(int fd, const void *bytes, size_t length)'),
  lseek: bind('int64_t lseek(int fd, int64_t offset, int whence)'),
  splice: bind(
    'intptr_t splice(int from, void *fromOffset, int to, void *toOffset, size_t length, unsigned int flags)',
  ),
  memfdCreate: bind('int memfd_create(const char *name, unsigned int flags)'),
  poll: bind('int poll(void *fds, unsigned long count, int timeoutMs)'),
  timerfdCreate: bind('int timerfd_create(int clock, int flags)'),
  timerfdSet: bind('int timerfd_settime(int fd, int flags, void *setting, void *old)'),
  inotifyInit: bind('int inotify_init1(int flags)'),
  inotifyAdd: bind('int inotify_add_watch(int fd, const char *path, uint32_t mask)'),
  isatty: bind('int isatty(int fd)'),
  kill: bind('int kill(int pid, int signal)'),
  waitpid: bind('int waitpid(int pid, void *status, int options)'),
  waitid: bind('int waitid(int kind, int id, void *info, int options)'),
  // ptrace is variadic, which on Linux's 64-bit systems changes nothing for integers and pointers.
  ptrace: bind('long ptrace(int request, int pid, intptr_t address, intptr_t data)'),
  ptraceInto: bind('long ptrace(int request, int pid, intptr_t address, void *data)'),
  getdtablesize: bind('int getdtablesize()'),
  sigemptyset: bind('int sigemptyset(void *set)'),
  sigaddset: bind('int sigaddset(void *set, int signal)'),
  maskSignals: bind('int pthread_sigmask(int how, void *set, void *old)'),
  raise: bind('int raise(int signal)'),
  sigdelset: bind('int sigdelset(void *set, int signal)'),
  sigaction: bind('int sigaction(int signal, void *action, void *old)'),
  signal: bind('intptr_t signal(int signal, intptr_t handler)'),
  sigfillset: bind('int sigfillset(void *set)'),
  spawnp: bind(SPAWNP),
  spawnpAsync: bindAsync(SPAWNP),
  actionsInit: bind('int posix_spawn_file_actions_init(void *actions)'),
  actionsDup2: bind('int posix_spawn_file_actions_adddup2(void *actions, int from, int to)'),
  actionsDestroy: bind('int posix_spawn_file_actions_destroy(void *actions)'),
  attributesInit: bind('int posix_spawnattr_init(void *attributes)'),
  attributesFlags: bind('int posix_spawnattr_setflags(void *attributes, short flags)'),
  attributesMask: bind('int posix_spawnattr_setsigmask(void *attributes, void *set)'),
  attributesDefault: bind('int posix_spawnattr_setsigdefault(void *attributes, void *set)'),
};

/** Where a buffer's bytes lie. The address holds for as long as the buffer is kept. */
export function addressOf(bytes: Buffer): bigint {
  return koffi.address(bytes);
}

export function errno(): number {
  return koffi.errno();
}

/** An error shaped like those of `node:fs`. */
export function systemError(syscall: string, number: number = errno()): NodeJS.ErrnoException {
  const code = getSystemErrorName(-number);
  return Object.assign(new Error(`${syscall}: ${code}`), { code, errno: -number, syscall });
}

/** The result of a call on a non-blocking descriptor, or -1 where it would have blocked. */
export function unlessBlocked(syscall: string, result: number): number {
  if (result >= 0) return result;
  const number = errno();
  if (number === ERRNO.EAGAIN || number === ERRNO.EINTR) return -1;
  throw systemError(syscall, number);
}
