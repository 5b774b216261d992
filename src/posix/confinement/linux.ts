// The calls of libc and the kernel that only the confinement needs. Both of its architectures are 64-bit and
// little-endian.
import { addressOf, bind, systemError } from '../libc.js';
import { numberOf, type SystemCall } from './system-calls.js';

/** An argument that is passed in a register. A buffer stands for its address. */
export type Word = number | bigint | Buffer;

export const AT_SYMLINK_NOFOLLOW = 0x100;
export const O_CLOEXEC = 0o2000000;
export const O_PATH = 0o10000000;
/** O_TMPFILE is this and O_DIRECTORY. */
export const O_TMPFILE_BIT = 0o20000000;
export const SIG_SETMASK = 2;
export const KERNEL_SIGSET_BYTES = 8;

const SIX_WORDS = 'int64_t, int64_t, int64_t, int64_t, int64_t, int64_t';

export const linux = {
  clone: bind('int clone(uintptr_t run, uintptr_t stackTop, int flags, void *argument)'),
  getpgid: bind('int getpgid(int pid)'),
  mmap: bind<number | bigint>(
    'intptr_t mmap(void *address, size_t length, int protection, int flags, int fd, int64_t offset)',
  ),
  mprotect: bind('int mprotect(uintptr_t address, size_t length, int protection)'),
  copy: bind<void>('void memcpy(uintptr_t to, const void *from, size_t length)'),
  // On Linux, both architectures pass variadic integers as they pass fixed ones.
  syscall: bind(`long syscall(long number, ${SIX_WORDS})`),
  ioctl: bind('int ioctl(int fd, unsigned long request, void *argument)'),
  prlimit: bind('int prlimit(int pid, int resource, void *limit, void *old)'),
  recvmsg: bind('intptr_t recvmsg(int fd, void *message, int flags)'),
  socketpair: bind('int socketpair(int family, int type, int protocol, void *fds)'),
};

/**
 * Zeroed bytes outside V8's heap, which keep their address. Hold the buffer for as long as that is in use.
 */
export function nativeBytes(length: number): Buffer {
  return Buffer.allocUnsafeSlow(length).fill(0);
}

export function cString(text: string): Buffer {
  const bytes = nativeBytes(Buffer.byteLength(text) + 1);
  bytes.write(text);
  return bytes;
}

/** The buffers that each structure points to, which must last as long as it does. */
const pointedTo = new WeakMap<Buffer, readonly Word[]>();

/** A structure whose fields each take eight bytes, with their padding. */
export function structOf(...fields: readonly Word[]): Buffer {
  const struct = nativeBytes(8 * fields.length);
  fields.forEach((field, index) => struct.writeBigInt64LE(valueOf(field), 8 * index));
  pointedTo.set(struct, fields);
  return struct;
}

export function sixWords(args: readonly Word[]): bigint[] {
  return [0, 1, 2, 3, 4, 5].map((index) => valueOf(args[index] ?? 0));
}

export function systemCall(call: SystemCall, ...args: readonly Word[]): number {
  return linux.syscall(numberOf(call), ...sixWords(args));
}

/** The result of a call that gives -1 and sets errno where it fails. */
export function checked(name: string, result: number): number {
  if (result < 0) throw systemError(name);
  return result;
}

function valueOf(word: Word): bigint {
  return typeof word === 'object' ? addressOf(word) : BigInt(word);
}
