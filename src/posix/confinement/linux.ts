// The calls of libc and the kernel that only the confinement needs. Both of its architectures are 64-bit and
// little-endian.
import koffi from 'koffi';
import { systemError } from '../libc.js';
import { numberOf, type SystemCall } from './system-calls.js';

/** An argument that is passed in a register. A buffer stands for its address. */
export type Word = number | bigint | Buffer;

export const O_CLOEXEC = 0o2000000;
export const O_PATH = 0o10000000;
export const POLLIN = 1;
export const POLLHUP = 16;

const library = koffi.load(null);

function bind<Result = number>(prototype: string): (...args: unknown[]) => Result {
  let call: ((...args: unknown[]) => Result) | undefined;
  return (...args) => (call ??= library.func(prototype))(...args);
}

const SIX_WORDS = 'int64_t, int64_t, int64_t, int64_t, int64_t, int64_t';

export const linux = {
  dlsym: bind<bigint | null>('void *dlsym(void *handle, const char *name)'),
  errnoAddress: bind<bigint>('void *__errno_location()'),
  eventfd: bind('int eventfd(unsigned int count, int flags)'),
  getcontext: bind('int getcontext(void *context)'),
  getpgid: bind('int getpgid(int pid)'),
  // On Linux, both architectures pass variadic integers as they pass fixed ones.
  makecontext: bind<void>(`void makecontext(void *context, void *run, int count, ${SIX_WORDS})`),
  syscall: bind(`long syscall(long number, ${SIX_WORDS})`),
  prlimit: bind('int prlimit(int pid, int resource, void *limit, void *old)'),
  recvmsg: bind('intptr_t recvmsg(int fd, void *message, int flags)'),
  semaphoreInit: bind('int sem_init(void *semaphore, int shared, unsigned int count)'),
  semaphorePost: bind('int sem_post(void *semaphore)'),
  socketpair: bind('int socketpair(int family, int type, int protocol, void *fds)'),
  threadCreate: bind('int pthread_create(void *thread, void *attributes, void *run, void *argument)'),
  threadJoin: bind('int pthread_join(void *thread, void *result)'),
  threadSelf: bind<bigint>('void *pthread_self()'),
  threadSignalMask: bind('int pthread_sigmask(int how, void *set, void *old)'),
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

export function addressOf(bytes: Buffer): bigint {
  return koffi.address(bytes);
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

export function readInt(address: bigint): number {
  return koffi.decode(address, 'int') as number;
}

export function writeInt(address: bigint, value: number): void {
  koffi.encode(address, 'int', value);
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
