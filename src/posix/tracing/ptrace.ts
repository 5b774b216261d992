/**
 * Linux's ptrace(2), and the wait for a tracee's next event. A request for a tracee that has died is lost.
 */
import { IS_LINUX, addressOf, libc, systemError } from '../libc.js';
import { exitOf, type Exit } from '../processes/reaper.js';

export const CAN_TRACE = IS_LINUX && ['x64', 'arm64'].includes(process.arch);

const REQUEST = {
  cont: 7,
  detach: 17,
  syscall: 24,
  setOptions: 0x4200,
  getEventMessage: 0x4201,
  getSignalInfo: 0x4202,
  getRegisterSet: 0x4204,
  setRegisterSet: 0x4205,
  seize: 0x4206,
  listen: 0x4208,
} as const;

export const OPTION = {
  markCallStops: 0x1,
  forks: 0x2 | 0x4,
  threads: 0x8,
  execs: 0x10,
  seccomp: 0x80,
  killAtOurExit: 0x100000,
} as const;

/** Why a tracee has stopped. `none` means that a signal is about to be delivered, or a system call to end. */
export const EVENT = { none: 0, fork: 1, vfork: 2, clone: 3, exec: 4, seccomp: 7 } as const;

/** Indexes of 64-bit words in struct user_regs_struct, and how many it has. `pc` is the program counter. */
export const REGISTERS =
  process.arch === 'arm64'
    ? { words: 34, number: 8, args: [0, 1, 2, 3, 4, 5], result: 0, stackPointer: 31, pc: 32 }
    : { words: 27, number: 15, args: [14, 13, 12, 7, 9, 8], result: 10, stackPointer: 19, pc: 16 };

const P_ALL = 0;
const P_PID = 1;
const WAIT = { noHang: 0x1, stopped: 0x2, exited: 0x4, noReap: 0x1000000, thisThread: 0x20000000 };
/** Since Linux 4.7, `__WCLONE` matches every tracee, and leaves out the children that are only ours. */
const WAIT_TRACEES = 0x80000000;
const CLD = { exited: 1, killed: 2, dumped: 3 };
/** Indexes of 32-bit fields in the `siginfo_t` of a 64-bit system. */
const SIGINFO = { code: 2, pid: 4, status: 6 };
/** The low byte of a stopped process's wait status. */
const STOPPED = 0x7f;
const NT_PRSTATUS = 1;

export type TraceEvent =
  | { readonly kind: 'ended'; readonly pid: number; readonly exit: Exit }
  | { readonly kind: 'stopped'; readonly pid: number; readonly event: number; readonly signal: number };

// Out-parameters for libc, shared between calls.
const siginfo = new Int32Array(32);
const waitStatus = new Int32Array(1);
const message = new BigUint64Array(1);

export function seize(pid: number, options: number): void {
  if (libc.ptrace(REQUEST.seize, pid, 0, options) < 0) throw systemError('ptrace');
}

export function setOptions(pid: number, options: number): void {
  libc.ptrace(REQUEST.setOptions, pid, 0, options);
}

/** `signal` is the one to deliver, or 0. */
export function resume(pid: number, signal: number = 0): void {
  libc.ptrace(REQUEST.cont, pid, 0, signal);
}

export function resumeToCallExit(pid: number): void {
  libc.ptrace(REQUEST.syscall, pid, 0, 0);
}

/** Leaves a tracee that a signal has stopped as it is, until SIGCONT. */
export function listen(pid: number): void {
  libc.ptrace(REQUEST.listen, pid, 0, 0);
}

export function detach(pid: number): void {
  libc.ptrace(REQUEST.detach, pid, 0, 0);
}

/** The new process at a fork, or the caller's former thread id at an exec. */
export function eventPid(pid: number): number | undefined {
  return libc.ptraceInto(REQUEST.getEventMessage, pid, 0, message) < 0 ? undefined : Number(message[0]);
}

/** The process that sent the signal which a tracee has stopped for. Unset where the kernel raised it. */
export function senderOfSignal(pid: number): number | undefined {
  if (libc.ptraceInto(REQUEST.getSignalInfo, pid, 0, siginfo) < 0) return undefined;
  return siginfo[SIGINFO.code]! <= 0 ? siginfo[SIGINFO.pid] : undefined;
}

/** `registers` must lie outside V8's heap. Returns how many bytes of registers the tracee has. */
export function transferRegisters(how: 'get' | 'set', pid: number, registers: Buffer): number {
  const vector = BigUint64Array.of(addressOf(registers), BigInt(registers.length));
  const request = how === 'get' ? REQUEST.getRegisterSet : REQUEST.setRegisterSet;
  if (libc.ptraceInto(request, pid, NT_PRSTATUS, vector) < 0) throw systemError('ptrace');
  return Number(vector[1]);
}

/** A tracee that has ended stays until it is released, so /proc still shows it. */
export function nextEvent(): TraceEvent | undefined {
  const options = WAIT.noHang | WAIT.stopped | WAIT.exited | WAIT.noReap | WAIT.thisThread | WAIT_TRACEES;
  siginfo[SIGINFO.pid] = 0;
  libc.waitid(P_ALL, 0, siginfo, options);
  const pid = siginfo[SIGINFO.pid]!;
  if (pid === 0) return undefined;
  const code = siginfo[SIGINFO.code];
  const status = siginfo[SIGINFO.status]!;
  if (code === CLD.exited) return { kind: 'ended', pid, exit: { kind: 'exited', code: status } };
  // gVisor's waitid calls a stop a death by the signal 0x7f, or leaves its details out. Its waitpid is right.
  if ((code === CLD.killed || code === CLD.dumped) && status !== STOPPED)
    return { kind: 'ended', pid, exit: { kind: 'signalled', signal: status } };
  return takeStop(pid);
}

/** A tracee that has been killed meanwhile gives its end, or nothing until its next SIGCHLD. */
function takeStop(pid: number): TraceEvent | undefined {
  if (libc.waitpid(pid, waitStatus, WAIT.noHang | WAIT_TRACEES) <= 0) return undefined;
  const status = waitStatus[0]!;
  if ((status & 0xff) !== STOPPED) return { kind: 'ended', pid, exit: exitOf(status) };
  return { kind: 'stopped', pid, event: status >> 16, signal: (status >> 8) & 0xff };
}

export function isTraced(pid: number): boolean {
  const options = WAIT.noHang | WAIT.exited | WAIT.noReap | WAIT.thisThread | WAIT_TRACEES;
  return libc.waitid(P_PID, pid, siginfo, options) === 0;
}

/** Lets the parent of a tracee that has ended see that. */
export function release(pid: number): void {
  libc.waitpid(pid, null, WAIT.noHang | WAIT_TRACEES);
}
