import { ERRNO, libc } from '../libc.js';
import { REGISTERS, eventPid, transferRegisters } from '../tracing/ptrace.js';
import { firstArgumentIn } from './bpf.js';
import { checked, nativeBytes, structOf } from './linux.js';
import { ARCHITECTURE } from './system-calls.js';

const NO_CALL = -1n;
const PTRACE_SETREGSET = 0x4205;
const NT_ARM_SYSTEM_CALL = 0x404;

/** A copy of the registers of a thread that is stopped in a system call. `store` makes changes count. */
export class Registers {
  readonly #thread: number;
  readonly #bytes = nativeBytes(8 * REGISTERS.words);
  /**
   * On arm64 the first argument's register is the result's too, and gVisor has put ENOSYS there before it
   * stops. It also loses a thread's TLS where its registers are changed.
   */
  readonly #isArmGvisor: boolean;

  constructor(thread: number) {
    this.#thread = thread;
    transferRegisters('get', thread, this.#bytes);
    this.#isArmGvisor = ARCHITECTURE === 'arm64' && this.result === -ERRNO.ENOSYS;
  }

  get number(): number {
    return Number(BigInt.asIntN(32, this.#read(REGISTERS.number)));
  }

  /** All six, as in struct seccomp_data. Only at a filter's stop. */
  get args(): Buffer {
    const [first = 0n, ...rest] = REGISTERS.args.map((index) => this.#read(index));
    const known = this.#isArmGvisor ? firstArgumentIn(eventPid(this.#thread) ?? 0) : first;
    if (known === undefined) throw new Error("a call's first argument is lost");
    return structOf(known, ...rest);
  }

  get stackPointer(): bigint {
    return this.#read(REGISTERS.stackPointer);
  }

  /** A negated errno where the call has failed. */
  get result(): number {
    return Number(this.#read(REGISTERS.result));
  }

  set result(value: number) {
    this.#write(REGISTERS.result, BigInt(value));
  }

  setArgument(argument: number, value: number | bigint): void {
    this.#write(REGISTERS.args[argument]!, BigInt(value));
  }

  store(): void {
    if (this.#isArmGvisor) throw new Error("a call's registers cannot be changed");
    transferRegisters('set', this.#thread, this.#bytes);
  }

  /** Has the kernel leave the call out. */
  skipCall(): void {
    this.#write(REGISTERS.number, NO_CALL);
    this.store();
    if (ARCHITECTURE !== 'arm64') return;
    // On arm64, the kernel has taken the number out of its register by now.
    const vector = structOf(structOf(NO_CALL), 4);
    checked('ptrace', libc.ptraceInto(PTRACE_SETREGSET, this.#thread, NT_ARM_SYSTEM_CALL, vector));
  }

  #read(index: number): bigint {
    return this.#bytes.readBigInt64LE(8 * index);
  }

  #write(index: number, value: bigint): void {
    this.#bytes.writeBigInt64LE(value, 8 * index);
  }
}
