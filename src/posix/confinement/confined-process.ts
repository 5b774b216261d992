import { readdirSync } from 'node:fs';
import { constants } from 'node:os';
import { FD_CLOEXEC, F_SETFD, POLLIN, closeFd, duplicateFrom, pollEvents } from '../descriptor.js';
import { ERRNO, errno, libc, systemError } from '../libc.js';
import { expectChild, whenExited } from '../processes/reaper.js';
import { resume } from '../tracing/ptrace.js';
import { INSTRUCTION_BYTES } from './bpf.js';
import { CallTracer } from './call-tracer.js';
import { FAMILY, HANDOVER_MARK, buildFilter } from './filter.js';
import { openRuleset, scopesSignals } from './landlock.js';
import {
  KERNEL_SIGSET_BYTES,
  O_CLOEXEC,
  checked,
  linux,
  nativeBytes,
  structOf,
  systemCall,
} from './linux.js';
import { Listener } from './listener.js';
import { RawProcess, type RawCall } from './raw-process.js';
import { ARCHITECTURE } from './system-calls.js';
import type { Supervisor, Trap, TrapKind } from './trap.js';

/** What the confinement can use of this kernel. */
export interface Kernel {
  readonly trap: TrapKind;
  /** 0 for no Landlock. */
  readonly landlockAbi: number;
}

export interface Policy {
  readonly kernel: Kernel;
  readonly writableDirectory?: string;
  readonly seesOwnChanges?: boolean;
  /** A real work keeps its capabilities, and the descriptors that the user has passed on. */
  readonly isWork?: boolean;
  readonly isLead?: boolean;
}

export interface ProcessOptions {
  readonly policy: Policy;
  /** Called once the process exists, and before it can make `lastCalls`. */
  readonly onCreated?: (pid: number) => void;
  /** What it does once it is confined. The filter must allow each of them. */
  readonly lastCalls?: readonly RawCall[];
  /** `lastCalls` may overwrite the descriptors below this. */
  readonly descriptorsReplaced?: number;
  readonly supervisor: Supervisor;
}

export interface ConfinedProcess {
  /** It leads a process group, and is the caller's to wait for. */
  readonly pid: number;
  readonly trap: Trap;
}

const PR_SET_NO_NEW_PRIVS = 38;
const CAPABILITY_VERSION_3 = 0x20080522;
/** CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH: root in a container has only the first. */
const READING_CAPABILITIES = (1 << 1) | (1 << 2);
const SECCOMP_SET_MODE_FILTER = 1;
const NEW_LISTENER = 1 << 3;
const WAIT_KILLABLE_RECV = 1 << 5;
const SOCK_STREAM = 1;
const SOL_SOCKET = 1;
const SCM_RIGHTS = 1;
const MSG_CMSG_CLOEXEC = 0x40000000;
/** In a struct cmsghdr with one descriptor. */
const RIGHTS_FD_OFFSET = 16;
const SIGNALS = 64;
const SIG_DFL = 0n;
const SIG_IGN = 1n;
const SIGACTION_BYTES = 256;
const STOP_CHECK_MS = 100;

const filters = new Map<string, Buffer>();

/**
 * Starts a process that confines itself and then makes `lastCalls`, with every signal blocked.
 * Returns once it has made an exec or has exited. Where any step fails, this throws
 * an error that names the call, and no process is left.
 */
export function startConfined(options: ProcessOptions): ConfinedProcess {
  const { policy, onCreated, lastCalls = [], descriptorsReplaced = 0, supervisor } = options;
  const opened = new Set<number>();
  let child: RawProcess | undefined;
  let trap: Trap | undefined;
  try {
    const { landlockAbi } = policy.kernel;
    const rulesets = landlockAbi > 0 ? [openRuleset(landlockAbi, policy.writableDirectory)] : [];
    for (const ruleset of rulesets) opened.add(ruleset);
    const [channel, childEnd] = openChannel(descriptorsReplaced);
    opened.add(channel).add(childEnd);
    expectChild();
    child = new RawProcess([
      { call: 'close', args: [channel] },
      { call: 'setpgid', args: [0, 0] },
      ...signalResets(),
      // A filter needs this. It also keeps root from regaining its capabilities at exec.
      { call: 'prctl', args: [PR_SET_NO_NEW_PRIVS, 1] },
      ...(policy.isWork ? [] : [...closingOnExec(), droppingCapabilities()]),
      ...rulesets.map((ruleset): RawCall => ({ call: 'landlock_restrict_self', args: [ruleset, 0] })),
      // It waits for the manager here. If that has died, the next message to it fails.
      { call: 'read', args: [childEnd, nativeBytes(1), 1] },
      ...installingFilter(policy, childEnd),
      ...lastCalls,
    ]);
    opened.delete(childEnd);
    closeFd(childEnd);
    onCreated?.(child.pid);
    if (policy.kernel.trap === 'ptrace') trap = new CallTracer(child.pid, supervisor);
    libc.write(channel, Buffer.alloc(1), 1);
    waitForChild(child.pid, channel);
    const listener = receiveDescriptor(channel);
    if (listener !== undefined) trap = new Listener(listener, supervisor);
    // The child's end closes at its exec or its exit.
    waitForChild(child.pid, channel);
    const { failure } = child;
    if (failure) throw systemError(failure.call, failure.errno);
    if (!trap) throw systemError('recvmsg', ERRNO.EMFILE);
    return { pid: child.pid, trap };
  } catch (error) {
    if (child) discard({ pid: child.pid, trap });
    throw error;
  } finally {
    opened.forEach(closeFd);
  }
}

/** Ends a process whose exit is of no interest. */
export function discard({ pid, trap }: { readonly pid: number; readonly trap: Trap | undefined }): void {
  libc.kill(pid, constants.signals.SIGKILL);
  whenExited(pid, () => {});
  trap?.close();
}

/**
 * Waits until the channel is readable. A signal stops a traced child, even one that it ignores, and the
 * tracer cannot run meanwhile. So the child is sent on from here, without the signal.
 */
function waitForChild(pid: number, channel: number): void {
  while (pollEvents(channel, POLLIN, STOP_CHECK_MS) === 0) resume(pid);
}

/** A pair of sockets, the second of which has at least this number. */
function openChannel(lowest: number): [number, number] {
  const ends = new Int32Array(2);
  checked('socketpair', linux.socketpair(FAMILY.unix, SOCK_STREAM | O_CLOEXEC, 0, ends));
  const [first = -1, second = -1] = ends;
  try {
    return [first, duplicateFrom(second, lowest)];
  } catch (error) {
    closeFd(first);
    throw error;
  } finally {
    closeFd(second);
  }
}

/**
 * Gives each signal its default action, but for a SIGHUP that `nohup` has had ignored. Ignoring a signal
 * first discards it, where it was sent to the manager's group while the child was still in that.
 */
function signalResets(): RawCall[] {
  const { SIGHUP, SIGKILL, SIGSTOP } = constants.signals;
  const hangUp = nativeBytes(SIGACTION_BYTES);
  libc.sigaction(SIGHUP, null, hangUp);
  const kept = [SIGKILL, SIGSTOP, ...(hangUp.readBigUInt64LE() === SIG_IGN ? [SIGHUP] : [])];
  // The kernel's struct sigaction: the handler, the flags, the restorer and the mask.
  const actions = [structOf(SIG_IGN, 0, 0, 0), structOf(SIG_DFL, 0, 0, 0)];
  return Array.from({ length: SIGNALS }, (_, index) => index + 1)
    .filter((signal) => !kept.includes(signal))
    .flatMap((signal) =>
      actions.map((action): RawCall => ({
        call: 'rt_sigaction',
        args: [signal, action, 0, KERNEL_SIGSET_BYTES],
      })),
    );
}

/** The listing's own descriptor is in it, and is closed by then. */
function closingOnExec(): RawCall[] {
  return readdirSync('/proc/self/fd').map((fd) => ({
    call: 'fcntl',
    args: [Number(fd), F_SETFD, FD_CLOEXEC],
    tolerates: ERRNO.EBADF,
  }));
}

function droppingCapabilities(): RawCall {
  const header = structOf(CAPABILITY_VERSION_3);
  // The effective, permitted and inheritable sets for capabilities 0 to 31, and then for the rest.
  const held = nativeBytes(24);
  checked('capget', systemCall('capget', header, held));
  const kept = nativeBytes(24);
  for (const offset of [0, 4, 8]) kept.writeInt32LE(held.readInt32LE(offset) & READING_CAPABILITIES, offset);
  return { call: 'capset', args: [header, kept] };
}

/** Ends with a message to the manager, which carries the listener if there is one. */
function installingFilter(policy: Policy, childEnd: number): RawCall[] {
  const filter = filterFor(policy);
  const program = structOf(filter.length / INSTRUCTION_BYTES, filter);
  if (policy.kernel.trap === 'ptrace')
    return [
      { call: 'seccomp', args: [SECCOMP_SET_MODE_FILTER, 0, program] },
      { call: 'write', args: [childEnd, nativeBytes(1), 1] },
    ];
  return [
    // The listener takes the lowest free number.
    { call: 'close', args: [0] },
    { call: 'seccomp', args: [SECCOMP_SET_MODE_FILTER, listenerFlags(), program] },
    { call: 'sendmsg', args: [childEnd, new DescriptorMessage(0).header, 0, HANDOVER_MARK] },
  ];
}

function filterFor({ kernel, seesOwnChanges = false, isWork = false, isLead = false }: Policy): Buffer {
  const landlockScopesSignals = scopesSignals(kernel.landlockAbi);
  const options = {
    architecture: ARCHITECTURE,
    trap: kernel.trap,
    landlockScopesSignals,
    seesOwnChanges,
    isWork,
    isLead,
  };
  const key = JSON.stringify(options);
  const filter = filters.get(key) ?? buildFilter(options);
  filters.set(key, filter);
  return filter;
}

/**
 * Where the kernel can (5.19), a call that is being answered is not interrupted, and so is not answered
 * twice.
 */
function listenerFlags(): number {
  const wanted = NEW_LISTENER | WAIT_KILLABLE_RECV;
  // The kernel checks the flags before it finds that there is no program.
  systemCall('seccomp', SECCOMP_SET_MODE_FILTER, wanted, 0);
  return errno() === ERRNO.EFAULT ? wanted : NEW_LISTENER;
}

/** Nothing where the child sends none or has exited, or where this process has no room for one. */
function receiveDescriptor(channel: number): number | undefined {
  const message = new DescriptorMessage(-1);
  linux.recvmsg(channel, message.header, MSG_CMSG_CLOEXEC);
  return message.fd < 0 ? undefined : message.fd;
}

/** A message of one byte that carries one descriptor. */
class DescriptorMessage {
  readonly header: Buffer;
  readonly #rights = nativeBytes(24);

  constructor(fd: number) {
    this.#rights.writeUInt32LE(RIGHTS_FD_OFFSET + 4, 0);
    this.#rights.writeInt32LE(SOL_SOCKET, 8);
    this.#rights.writeInt32LE(SCM_RIGHTS, 12);
    this.#rights.writeInt32LE(fd, RIGHTS_FD_OFFSET);
    // struct msghdr: the name, the data and the control data, each with its length, and then the flags.
    this.header = structOf(0, 0, structOf(nativeBytes(1), 1), 1, this.#rights, this.#rights.length, 0);
  }

  get fd(): number {
    return this.#rights.readInt32LE(RIGHTS_FD_OFFSET);
  }
}
