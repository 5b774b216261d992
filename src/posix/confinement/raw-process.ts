// A child process that makes a list of system calls, and runs nothing else until one of them is an execve.
//
// A process must confine itself between its creation and its exec. posix_spawn has no such step, and no
// JavaScript can run there, so a loop of a few machine instructions makes the calls.
import { constants } from 'node:os';
import { KiB } from '../../model/limits.js';
import { addressOf, libc, systemError } from '../libc.js';
import { SIG_SETMASK, checked, linux, nativeBytes, sixWords, type Word } from './linux.js';
import { ARCHITECTURE, numberOf, type Architecture, type SystemCall } from './system-calls.js';

export interface RawCall {
  readonly call: SystemCall;
  readonly args: readonly Word[];
  /** An errno after which the process goes on. At any other, it exits. */
  readonly tolerates?: number;
}

/** An entry in the table: the number, six arguments, the negated errno to tolerate, and the result. */
const ENTRY_BYTES = 72;
const RESULT_OFFSET = 64;

/** A function that takes the table's address, as its bytes in memory. A test assembles the listings. */
export const CALL_LOOPS: Record<Architecture, readonly (readonly [hex: string, assembly: string])[]> = {
  arm64: [
    ['e90300aa', 'mov x9, x0'],
    ['280140f9', 'next: ldr x8, [x9]'],
    ['208540a9', 'ldp x0, x1, [x9, #8]'],
    ['228d41a9', 'ldp x2, x3, [x9, #24]'],
    ['249542a9', 'ldp x4, x5, [x9, #40]'],
    ['010000d4', 'svc #0'],
    ['202100f9', 'str x0, [x9, #64]'],
    ['211d40f9', 'ldr x1, [x9, #56]'],
    ['29210191', 'add x9, x9, #72'],
    ['00ffffb6', 'tbz x0, #63, next'],
    ['1f0001eb', 'cmp x0, x1'],
    ['c0feff54', 'b.eq next'],
    // exit(127)
    ['e00f80d2', 'mov x0, #127'],
    ['a80b80d2', 'mov x8, #93'],
    ['010000d4', 'svc #0'],
  ],
  x64: [
    ['4889fb', 'mov %rdi, %rbx'],
    ['488b03', 'next: mov (%rbx), %rax'],
    ['488b7b08', 'mov 8(%rbx), %rdi'],
    ['488b7310', 'mov 16(%rbx), %rsi'],
    ['488b5318', 'mov 24(%rbx), %rdx'],
    ['4c8b5320', 'mov 32(%rbx), %r10'],
    ['4c8b4328', 'mov 40(%rbx), %r8'],
    ['4c8b4b30', 'mov 48(%rbx), %r9'],
    ['0f05', 'syscall'],
    ['48894340', 'mov %rax, 64(%rbx)'],
    ['488b7b38', 'mov 56(%rbx), %rdi'],
    ['4883c348', 'add $72, %rbx'],
    ['4885c0', 'test %rax, %rax'],
    ['79d2', 'jns next'],
    ['4839f8', 'cmp %rdi, %rax'],
    ['74cd', 'je next'],
    // exit(127)
    ['bf7f000000', 'mov $127, %edi'],
    ['b83c000000', 'mov $60, %eax'],
    ['0f05', 'syscall'],
  ],
};

/** Sharing this process's memory saves a copy of its page tables, and lets it read the results. */
const CLONE_VM = 0x100;
/** Only libc's clone(2) touches the stack. */
const STACK_BYTES = 4 * KiB;
const PROT_READ_WRITE = 1 | 2;
const PROT_READ_EXEC = 1 | 4;
const MAP_PRIVATE_ANONYMOUS = 0x2 | 0x20;
const MAP_FAILED = -1;
const SIGSET_BYTES = 128;

let loopAddress: bigint | undefined;

/**
 * The process starts with every signal blocked, since it has Node's handlers and must run none. It reads this
 * object's memory, so hold the object until the process has exited or made its exec.
 */
export class RawProcess {
  readonly pid: number;
  readonly #calls: readonly RawCall[];
  readonly #table: Buffer;
  readonly #stack = nativeBytes(STACK_BYTES);

  constructor(calls: readonly RawCall[]) {
    const loop = (loopAddress ??= loadCode(CALL_LOOPS[ARCHITECTURE].map(([hex]) => hex).join('')));
    this.#calls = [...calls, { call: 'exit', args: [0] }];
    this.#table = nativeBytes(this.#calls.length * ENTRY_BYTES);
    for (const [index, call] of this.#calls.entries()) writeEntry(this.#table, index * ENTRY_BYTES, call);
    const stackTop = addressOf(this.#stack) + BigInt(STACK_BYTES);
    const flags = CLONE_VM | constants.signals.SIGCHLD;
    this.pid = withSignalsBlocked(() => checked('clone', linux.clone(loop, stackTop, flags, this.#table)));
  }

  /** The call that has made the process exit, if one has. */
  get failure(): { readonly call: SystemCall; readonly errno: number } | undefined {
    for (const [index, { call, tolerates }] of this.#calls.entries()) {
      const errno = -Number(this.#table.readBigInt64LE(index * ENTRY_BYTES + RESULT_OFFSET));
      if (errno > 0 && errno !== tolerates) return { call, errno };
    }
    return undefined;
  }
}

function writeEntry(table: Buffer, start: number, { call, args, tolerates = 0 }: RawCall): void {
  const entry = new BigInt64Array(table.buffer, table.byteOffset + start, ENTRY_BYTES / 8);
  entry.set([BigInt(numberOf(call) ?? -1), ...sixWords(args), BigInt(-tolerates)]);
}

/** Puts machine code in a page of its own, for good, and gives its address. */
function loadCode(hex: string): bigint {
  const code = Buffer.from(hex, 'hex');
  const page = linux.mmap(null, code.length, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0);
  if (page === MAP_FAILED) throw systemError('mmap');
  const address = BigInt(page);
  linux.copy(address, code, code.length);
  // On arm64, the kernel brings the instruction cache up to date as a page first becomes executable.
  checked('mprotect', linux.mprotect(address, code.length, PROT_READ_EXEC));
  return address;
}

function withSignalsBlocked<Result>(action: () => Result): Result {
  const all = Buffer.alloc(SIGSET_BYTES);
  const before = Buffer.alloc(SIGSET_BYTES);
  libc.sigfillset(all);
  libc.maskSignals(SIG_SETMASK, all, before);
  try {
    return action();
  } finally {
    libc.maskSignals(SIG_SETMASK, before, null);
  }
}
