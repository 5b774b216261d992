import { KiB } from '../../model/limits.js';
import { closeFd } from '../descriptor.js';
import { libc, systemError } from '../libc.js';
import {
  O_CLOEXEC,
  checked,
  linux,
  nativeBytes,
  readInt,
  sixWords,
  structOf,
  writeInt,
  addressOf,
  type Word,
} from './linux.js';
import { pollForInput } from './poll.js';
import { numberOf, type SystemCall } from './system-calls.js';

/** A function of libc, with up to six arguments. */
export interface NativeCall {
  readonly name: string;
  readonly args: readonly Word[];
}

/** A descriptor to serve while the thread runs, since the thread may be waiting for that. */
export interface Service {
  readonly fd: number;
  readonly serve: () => void;
}

/** A frame holds one call: its ucontext_t (4,560 bytes on arm64, fewer on x86-64), and then its stack. */
const CONTEXT_BYTES = 8 * KiB;
const FRAME_BYTES = 64 * KiB;
/** Frames are used in a ring, so this bounds the calls of one `run`. */
const FRAMES = 16;
const UC_LINK = 8;
const UC_STACK_BASE = 16;
const UC_STACK_SIZE = 32;
const SIG_SETMASK = 2;
const SIGSET_BYTES = 128;
const SEMAPHORE_BYTES = 32;

export function systemCallOf(call: SystemCall, ...args: readonly Word[]): NativeCall {
  return { name: 'syscall', args: [numberOf(call) ?? -1, ...args] };
}

/**
 * A thread that runs libc calls and no JavaScript. Landlock, seccomp and capabilities belong to a thread and
 * pass to its children, so this one can be confined, spawn a process and end, all in a fraction of a Worker's
 * start-up time.
 *
 * Each call is a context from makecontext(3) whose `uc_link` is the next call's. That drops return values, so
 * a failure is read from the thread's errno. Between runs the thread waits on a semaphore.
 */
export class NativeThread {
  /** Threads are used synchronously, one at a time, and so share their frames. */
  static #sharedFrames: Buffer | undefined;
  readonly #frames = (NativeThread.#sharedFrames ??= Buffer.allocUnsafeSlow(FRAMES * FRAME_BYTES));
  readonly #proceed = nativeBytes(SEMAPHORE_BYTES);
  readonly #one = structOf(1);
  readonly #doneFd: number;
  readonly #thread: bigint;
  readonly #errnoAddress: bigint;
  /** Kept from the garbage collector, since the contexts hold only the addresses of their buffers. */
  readonly #calls: NativeCall[] = [];

  constructor() {
    this.#doneFd = checked('eventfd', linux.eventfd(0, O_CLOEXEC));
    linux.semaphoreInit(this.#proceed, 0, 0);
    this.#append([{ name: 'sem_wait', args: [this.#proceed] }]);
    const thread = nativeBytes(8);
    const error = withSignalsBlocked(() =>
      linux.threadCreate(thread, null, functionNamed('setcontext'), this.#frame(0)),
    );
    if (error !== 0) {
      closeFd(this.#doneFd);
      throw systemError('pthread_create', error);
    }
    this.#thread = thread.readBigUInt64LE();
    // errno is in static thread-local storage, which lies at the same distance from every thread's
    // descriptor.
    this.#errnoAddress = this.#thread + (linux.errnoAddress() - linux.threadSelf());
  }

  /** Makes all the calls, even after one that fails, and gives the last errno that was set, or 0. */
  run(calls: readonly NativeCall[], service?: Service): number {
    writeInt(this.#errnoAddress, 0);
    this.#append([
      ...calls,
      { name: 'write', args: [this.#doneFd, this.#one, 8] },
      { name: 'sem_wait', args: [this.#proceed] },
    ]);
    linux.semaphorePost(this.#proceed);
    const fds = service ? [this.#doneFd, service.fd] : [this.#doneFd];
    while (pollForInput(fds, -1)[0] === 0) service?.serve();
    libc.read(this.#doneFd, Buffer.alloc(8), 8);
    return readInt(this.#errnoAddress);
  }

  end(): void {
    // pthread_exit would try to unwind a stack that the thread did not start on.
    this.#append([systemCallOf('exit', 0)]);
    linux.semaphorePost(this.#proceed);
    linux.threadJoin(this.#thread, null);
    closeFd(this.#doneFd);
  }

  #append(calls: readonly NativeCall[]): void {
    // A context keeps the signal mask that it was made under, and no handler of Node's may run on this
    // thread.
    withSignalsBlocked(() => {
      for (const { name, args } of calls) {
        const frame = this.#frame(this.#calls.length);
        this.#calls.push({ name, args });
        linux.getcontext(frame);
        frame.writeBigUInt64LE(addressOf(this.#frame(this.#calls.length)), UC_LINK);
        frame.writeBigUInt64LE(addressOf(frame) + BigInt(CONTEXT_BYTES), UC_STACK_BASE);
        frame.writeBigUInt64LE(BigInt(FRAME_BYTES - CONTEXT_BYTES), UC_STACK_SIZE);
        // glibc passes whole 64-bit words here on both architectures, where POSIX promises only ints.
        linux.makecontext(frame, functionNamed(name), 6, ...sixWords(args));
      }
    });
  }

  #frame(index: number): Buffer {
    const start = (index % FRAMES) * FRAME_BYTES;
    return this.#frames.subarray(start, start + FRAME_BYTES);
  }
}

function functionNamed(name: string): bigint {
  const address = linux.dlsym(null, name);
  if (!address) throw new Error(`libc has no ${name}`);
  return address;
}

function withSignalsBlocked<Result>(action: () => Result): Result {
  const all = Buffer.alloc(SIGSET_BYTES);
  const before = Buffer.alloc(SIGSET_BYTES);
  libc.sigfillset(all);
  linux.threadSignalMask(SIG_SETMASK, all, before);
  try {
    return action();
  } finally {
    linux.threadSignalMask(SIG_SETMASK, before, null);
  }
}
