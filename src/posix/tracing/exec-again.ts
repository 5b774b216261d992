/**
 * The kernel gives a traced process none of the rights of a setuid program. So a tracee that has just started
 * one is made to call exec once more, with the same arguments, as soon as it is detached.
 */
import { readSync, readlinkSync, writeSync } from 'node:fs';
import { tryFile } from '../files/try-file.js';
import { REGISTERS, transferRegisters } from './ptrace.js';

const WORD_BYTES = 8;

interface Architecture {
  /** In which of `REGISTERS.args` the code expects the program's path, its arguments and its environment. */
  readonly parameters: readonly [number, number, number];
  /** Calls execve, and crashes if that returns. The first exec's result has yet to be put into rax or x0. */
  readonly code: Buffer;
}

const ARCHITECTURES: Partial<Record<NodeJS.Architecture, Architecture>> = {
  x64: {
    parameters: [0, 1, 2],
    // mov eax, 59; syscall; ud2
    code: Buffer.from('b83b000000' + '0f05' + '0f0b', 'hex'),
  },
  arm64: {
    parameters: [3, 1, 2],
    // mov x0, x3; mov x8, #221; svc #0; udf #0
    code: Buffer.from('e00303aa' + 'a81b80d2' + '010000d4' + '00000000', 'hex'),
  },
};

/**
 * For a tracee that is stopped at its exec. Returns false, with nothing changed, where that cannot be done.
 */
export function arrangeExecAgain(pid: number): boolean {
  const architecture = ARCHITECTURES[process.arch]!;
  return tryFile(`/proc/${pid}/mem`, 'r+', (memory) => arrange(pid, memory, architecture)) ?? false;
}

function arrange(pid: number, memory: number, { parameters, code }: Architecture): boolean {
  const registers = Buffer.allocUnsafeSlow(REGISTERS.words * WORD_BYTES);
  const valueOf = (register: number): number => Number(registers.readBigUInt64LE(register * WORD_BYTES));
  const is32Bit = transferRegisters('get', pid, registers) !== registers.length;
  if (is32Bit) return false;

  // A new stack holds the count of arguments, and then two lists that each end in a null pointer.
  const stack = valueOf(REGISTERS.stackPointer);
  const count = Buffer.alloc(WORD_BYTES);
  readSync(memory, count, 0, count.length, stack);
  const argv = stack + WORD_BYTES;
  const environment = argv + (Number(count.readBigUInt64LE()) + 1) * WORD_BYTES;
  const path = Buffer.concat([readlinkSync(`/proc/${pid}/exe`, 'buffer'), Buffer.of(0)]);
  const pathAddress = stack - path.length;

  writeSync(memory, path, 0, path.length, pathAddress);
  writeSync(memory, code, 0, code.length, valueOf(REGISTERS.pc));
  for (const [index, address] of [pathAddress, argv, environment].entries())
    registers.writeBigUInt64LE(BigInt(address), REGISTERS.args[parameters[index]!]! * WORD_BYTES);
  transferRegisters('set', pid, registers);
  return true;
}
