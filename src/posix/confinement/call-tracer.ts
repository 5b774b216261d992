import { closeSync, constants, readlinkSync } from 'node:fs';
import { constants as system } from 'node:os';
import { dirname } from 'node:path';
import { codeOf } from '../../model/errors.js';
import { flagsOf } from '../descriptor.js';
import { libc } from '../libc.js';
import { trace, type TracedTree } from '../tracing/tracer.js';
import { O_CLOEXEC, O_TMPFILE_BIT, checked } from './linux.js';
import { Registers } from './registers.js';
import { AT_FDCWD, Request } from './request.js';
import type { Answer, Supervisor, Trap } from './trap.js';

/** On x86-64, a function may keep data in this many bytes below its stack pointer. */
const RED_ZONE_BYTES = 128;
const WORD_BYTES = 8;
const PTRACE_POKEDATA = 5;

/** A call that has been altered, until it returns. */
type Altered = { readonly original: Registers } & (
  | { readonly kind: 'skipped'; readonly result: number }
  /** The result's register holds `resultAtEntry` until the call has been made. */
  | { readonly kind: 'redirected'; readonly resultAtEntry: number }
);

/**
 * The manager's end of a filter that returns SECCOMP_RET_TRACE, for a kernel that gives no listener. A tracer
 * cannot hand a descriptor over, so the caller is made to open the same file by itself.
 */
export class CallTracer implements Trap {
  readonly #supervisor: Supervisor;
  readonly #tree: TracedTree;
  /** By thread. */
  readonly #altered = new Map<number, Altered>();

  /** `pid` has yet to make a call that the filter passes on. */
  constructor(pid: number, supervisor: Supervisor) {
    this.#supervisor = supervisor;
    this.#tree = trace(pid, { onCall: (thread, stop) => this.#onStop(thread, stop) });
  }

  get isUnused(): boolean {
    return this.#tree.tracees.size === 0;
  }

  close(): void {
    for (const { pid } of this.#tree.tracees) libc.kill(pid, system.signals.SIGKILL);
  }

  #onStop(thread: number, stop: 'seccomp' | 'syscall'): 'continue' | 'toCallExit' {
    try {
      if (stop === 'seccomp') this.#begin(thread);
      else this.#finish(thread);
    } catch (error) {
      // The call must not be made as it stands.
      libc.kill(thread, system.signals.SIGKILL);
      this.#altered.delete(thread);
      if (codeOf(error) !== 'ESRCH') this.#supervisor.onFailedAnswer();
    }
    return this.#altered.has(thread) ? 'toCallExit' : 'continue';
  }

  #begin(thread: number): void {
    this.#altered.delete(thread);
    const original = new Registers(thread);
    const request = new TracedRequest(thread, original.number, original.args);
    const answer = this.#supervisor.answer(request);
    if (answer.kind === 'result') {
      new Registers(thread).skipCall();
      this.#altered.set(thread, { kind: 'skipped', original, result: answer.value ?? -answer.errno });
    } else if (answer.kind === 'descriptor') {
      const resultAtEntry = this.#redirect(request, openingFor(answer));
      this.#altered.set(thread, { kind: 'redirected', original, resultAtEntry });
    }
  }

  /** Changes the arguments of an open, openat or creat, and gives what the result's register then holds. */
  #redirect(request: Request, { path, flags }: Opening): number {
    const registers = new Registers(request.thread);
    const pathBytes = Buffer.alloc(WORD_BYTES * Math.ceil((Buffer.byteLength(path) + 1) / WORD_BYTES));
    pathBytes.write(path);
    const address = registers.stackPointer - BigInt(RED_ZONE_BYTES + pathBytes.length);
    request.writeAt(address, pathBytes);
    const pathArgument = request.call === 'openat' ? 1 : 0;
    if (request.call === 'openat') registers.setArgument(0, AT_FDCWD);
    registers.setArgument(pathArgument, address);
    if (request.call !== 'creat') registers.setArgument(pathArgument + 1, flags);
    registers.store();
    return registers.result;
  }

  /** The caller gets its own registers back, with the result. */
  #finish(thread: number): void {
    const altered = this.#altered.get(thread);
    if (!altered) return;
    const { result } = altered.kind === 'skipped' ? altered : new Registers(thread);
    if (altered.kind === 'redirected') {
      // gVisor stops at the call's entry too.
      if (result === altered.resultAtEntry) return;
      if (result < 0) this.#supervisor.onFailedAnswer();
    }
    this.#altered.delete(thread);
    altered.original.result = result;
    altered.original.store();
  }
}

/** Some releases of gVisor cannot write to /proc/PID/mem. */
class TracedRequest extends Request {
  /** `bytes` are whole words. */
  override writeAt(address: bigint, bytes: Buffer): void {
    for (let offset = 0; offset < bytes.length; offset += WORD_BYTES) {
      const word = bytes.readBigInt64LE(offset);
      checked('ptrace', libc.ptrace(PTRACE_POKEDATA, this.thread, address + BigInt(offset), word));
    }
  }
}

interface Opening {
  readonly path: string;
  readonly flags: number;
}

/** The open that gives what the answer's descriptor is open on. This closes the descriptor. */
function openingFor({ fd, closeOnExec }: Extract<Answer, { kind: 'descriptor' }>): Opening {
  try {
    const path = readlinkSync(`/proc/self/fd/${fd}`);
    const flags = (flagsOf(fd) & ~(constants.O_CREAT | constants.O_EXCL)) | (closeOnExec ? O_CLOEXEC : 0);
    // A file with no name is made anew, in the same directory.
    return { path: flags & O_TMPFILE_BIT ? dirname(path) : path, flags };
  } finally {
    closeSync(fd);
  }
}
