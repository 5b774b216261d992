// Compiles rules on system calls into the classic BPF that seccomp runs.
import { nativeBytes } from './linux.js';

/** A SECCOMP_RET_ value, or a choice between two rules. */
export type Rule = number | Choice;

interface Choice {
  /** Of a 32-bit word in struct seccomp_data. */
  readonly offset: number;
  readonly jump: number;
  /** The test passes if it passes with any one of these. */
  readonly operands: readonly number[];
  readonly passed: Rule;
  readonly failed: Rule;
}

interface Instruction {
  readonly code: number;
  readonly operand: number;
  readonly skipIfTrue?: number;
  readonly skipIfFalse?: number;
}

export const ALLOW = 0x7fff0000;
export const NOTIFY = 0x7fc00000;
/** The tracer is also told the call's first argument, which `firstArgumentIn` reads. */
export const TRACE = 0x7ff00000;
const KILL_PROCESS = 0x80000000;
const RETURN_ERRNO = 0x00050000;

const LOAD = 0x20;
const RETURN = 0x06;
const RETURN_ACCUMULATOR = 0x16;
const ADD = 0x04;
const OR = 0x44;
const JUMP_IF_EQUAL = 0x15;
const JUMP_IF_ABOVE = 0x25;
const JUMP_IF_ANY_BIT = 0x45;
const NUMBER_OFFSET = 0;
const ARCHITECTURE_OFFSET = 4;
export const INSTRUCTION_BYTES = 8;
/** A tracer gets 16 bits from the filter. They hold a small int plus this, or 0. */
const TRACE_DATA_BIAS = 0x8000;

/** The first argument in the data of a `TRACE`, where it is a small int. */
export function firstArgumentIn(data: number): number | undefined {
  return data === 0 ? undefined : data - TRACE_DATA_BIAS;
}

/** The call is not made. With an errno of 0, it appears to succeed. */
export function failWith(errno: number): number {
  return RETURN_ERRNO | errno;
}

/** Tests an argument's low 32 bits, which are all that the kernel reads of an int. */
export function ifOneOf(argument: number, values: readonly number[], passed: Rule, failed: Rule): Rule {
  return { offset: offsetOf(argument), jump: JUMP_IF_EQUAL, operands: values, passed, failed };
}

export function ifAnyBit(argument: number, bits: number, passed: Rule, failed: Rule): Rule {
  return { offset: offsetOf(argument), jump: JUMP_IF_ANY_BIT, operands: [bits], passed, failed };
}

export function ifNull(argument: number, passed: Rule, failed: Rule): Rule {
  const highHalf = { offset: offsetOf(argument) + 4, jump: JUMP_IF_EQUAL, operands: [0], passed, failed };
  return ifOneOf(argument, [0], highHalf, failed);
}

export interface Program {
  /** A call under any other AUDIT_ARCH_ value kills its process. */
  readonly audit: number;
  readonly lastKnownCall: number;
  readonly unknownCall: number;
  /** By number. A known call with no rule is allowed. */
  readonly rules: ReadonlyMap<number, Rule>;
}

/** An array of struct sock_filter. */
export function compile({ audit, lastKnownCall, unknownCall, rules }: Program): Buffer {
  const instructions: Instruction[] = [
    { code: LOAD, operand: ARCHITECTURE_OFFSET },
    { code: JUMP_IF_EQUAL, operand: audit, skipIfTrue: 1 },
    { code: RETURN, operand: KILL_PROCESS },
    { code: LOAD, operand: NUMBER_OFFSET },
    { code: JUMP_IF_ABOVE, operand: lastKnownCall, skipIfFalse: 1 },
    { code: RETURN, operand: unknownCall },
  ];
  for (const [number, rule] of rules) {
    const body = instructionsFor(rule);
    instructions.push({ code: JUMP_IF_EQUAL, operand: number, skipIfFalse: body.length }, ...body);
  }
  instructions.push({ code: RETURN, operand: ALLOW });

  const bytes = nativeBytes(instructions.length * INSTRUCTION_BYTES);
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  instructions.forEach(({ code, operand, skipIfTrue = 0, skipIfFalse = 0 }, index) => {
    const start = index * INSTRUCTION_BYTES;
    if (Math.max(skipIfTrue, skipIfFalse) > 0xff)
      throw new RangeError('a seccomp rule is too long to jump over');
    view.setUint16(start, code, true);
    view.setUint8(start + 2, skipIfTrue);
    view.setUint8(start + 3, skipIfFalse);
    view.setUint32(start + 4, operand, true);
  });
  return bytes;
}

function instructionsFor(rule: Rule): Instruction[] {
  if (rule === TRACE)
    return [
      { code: LOAD, operand: offsetOf(0) },
      { code: ADD, operand: TRACE_DATA_BIAS },
      { code: JUMP_IF_ABOVE, operand: 0xffff, skipIfFalse: 1 },
      { code: RETURN, operand: TRACE },
      { code: OR, operand: TRACE },
      { code: RETURN_ACCUMULATOR, operand: 0 },
    ];
  if (typeof rule === 'number') return [{ code: RETURN, operand: rule }];
  const failed = instructionsFor(rule.failed);
  const tests = rule.operands.map((operand, index) => {
    const testsLeft = rule.operands.length - index - 1;
    return { code: rule.jump, operand, skipIfTrue: testsLeft + failed.length };
  });
  return [{ code: LOAD, operand: rule.offset }, ...tests, ...failed, ...instructionsFor(rule.passed)];
}

function offsetOf(argument: number): number {
  return 16 + 8 * argument;
}
