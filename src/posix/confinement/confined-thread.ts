import { closeFd } from '../descriptor.js';
import { ERRNO, errno, systemError } from '../libc.js';
import { INSTRUCTION_BYTES } from './bpf.js';
import { FAMILY, HANDOVER_MARK, buildFilter } from './filter.js';
import { openRuleset, scopesSignals } from './landlock.js';
import { O_CLOEXEC, checked, linux, nativeBytes, structOf, systemCall } from './linux.js';
import { Listener } from './listener.js';
import { NativeThread, systemCallOf } from './native-thread.js';
import type { Architecture } from './system-calls.js';

/** What the confinement can use of this kernel. */
export interface Kernel {
  readonly architecture: Architecture;
  readonly landlockAbi: number;
}

const LAST_FD = 0xffffffff;
const CLOSE_RANGE_UNSHARE_AND_CLOEXEC = 2 | 4;
const PR_SET_NO_NEW_PRIVS = 38;
const CAPABILITY_VERSION_3 = 0x20080522;
/**
 * CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH: root in a container has only the first. Landlock holds against
 * both.
 */
const READING_CAPABILITIES = (1 << 1) | (1 << 2);
const SECCOMP_SET_MODE_FILTER = 1;
const NEW_LISTENER = 1 << 3;
const WAIT_KILLABLE_RECV = 1 << 5;
const SOCK_DGRAM = 2;
const SOL_SOCKET = 1;
const SCM_RIGHTS = 1;
const MSG_DONTWAIT = 0x40;
const MSG_CMSG_CLOEXEC = 0x40000000;
/** In a struct cmsghdr with one descriptor. */
const RIGHTS_FD_OFFSET = 16;

export interface Policy {
  readonly kernel: Kernel;
  readonly writableDirectory?: string;
  readonly seesOwnChanges?: boolean;
}

const filters = new Map<string, Buffer>();

/**
 * Confines a new thread for the length of `use`, which is given the thread and its filter's listener. The
 * listener is then the caller's to close. The thread has its own copy of the descriptor table, all of it
 * close-on-exec. Where any step fails, this throws and `use` is not called.
 */
export function withConfinedThread<Result>(
  policy: Policy,
  use: (thread: NativeThread, listener: Listener) => Result,
): Result {
  const ruleset = openRuleset(policy.kernel.landlockAbi, policy.writableDirectory);
  const toClose = [ruleset];
  let thread: NativeThread | undefined;
  try {
    const channel = new Int32Array(2);
    checked('socketpair', linux.socketpair(FAMILY.unix, SOCK_DGRAM | O_CLOEXEC, 0, channel));
    const [sender = -1, receiver = -1] = channel;
    toClose.push(sender, receiver);
    thread = new NativeThread();
    restrict(thread, ruleset);
    installFilter(thread, filterFor(policy), sender);
    return use(thread, new Listener(receiveDescriptor(receiver)));
  } finally {
    thread?.end();
    toClose.forEach(closeFd);
  }
}

function restrict(thread: NativeThread, ruleset: number): void {
  const header = structOf(CAPABILITY_VERSION_3);
  // The effective, permitted and inheritable sets for capabilities 0 to 31, and then for the rest.
  const held = nativeBytes(24);
  checked('capget', systemCall('capget', header, held));
  const kept = nativeBytes(24);
  for (const offset of [0, 4, 8]) kept.writeInt32LE(held.readInt32LE(offset) & READING_CAPABILITIES, offset);
  const error = thread.run([
    systemCallOf('close_range', 0, LAST_FD, CLOSE_RANGE_UNSHARE_AND_CLOEXEC),
    // This also keeps root from regaining its capabilities at exec.
    systemCallOf('prctl', PR_SET_NO_NEW_PRIVS, 1),
    systemCallOf('capset', header, kept),
    systemCallOf('landlock_restrict_self', ruleset, 0),
  ]);
  if (error !== 0) throw systemError('restricting a thread', error);
}

function filterFor({ kernel, seesOwnChanges = false }: Policy): Buffer {
  const landlockScopesSignals = scopesSignals(kernel.landlockAbi);
  const options = { architecture: kernel.architecture, landlockScopesSignals, seesOwnChanges };
  const key = JSON.stringify(options);
  const filter = filters.get(key) ?? buildFilter(options);
  filters.set(key, filter);
  return filter;
}

/** The thread frees its own descriptor 0 first, so that the listener's number is known. */
function installFilter(thread: NativeThread, filter: Buffer, sender: number): void {
  const program = structOf(filter.length / INSTRUCTION_BYTES, filter);
  const message = new DescriptorMessage(0);
  const error = thread.run([
    { name: 'close', args: [0] },
    systemCallOf('seccomp', SECCOMP_SET_MODE_FILTER, filterFlags(), program),
    systemCallOf('sendmsg', sender, message.header, 0, HANDOVER_MARK),
    { name: 'close', args: [0] },
  ]);
  if (error !== 0) throw new Error('seccomp refused a filter with user notification');
}

/**
 * Where the kernel can (5.19), a call that is being answered is not interrupted, and so is not answered
 * twice.
 */
function filterFlags(): number {
  const wanted = NEW_LISTENER | WAIT_KILLABLE_RECV;
  // The kernel checks the flags before it finds that there is no program.
  systemCall('seccomp', SECCOMP_SET_MODE_FILTER, wanted, 0);
  return errno() === ERRNO.EFAULT ? wanted : NEW_LISTENER;
}

function receiveDescriptor(receiver: number): number {
  const message = new DescriptorMessage(-1);
  checked('recvmsg', linux.recvmsg(receiver, message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
  if (message.fd < 0) throw systemError('recvmsg', ERRNO.EMFILE);
  return message.fd;
}

/** An empty datagram that carries one descriptor. */
class DescriptorMessage {
  readonly header: Buffer;
  readonly #rights = nativeBytes(24);

  constructor(fd: number) {
    this.#rights.writeUInt32LE(RIGHTS_FD_OFFSET + 4, 0);
    this.#rights.writeInt32LE(SOL_SOCKET, 8);
    this.#rights.writeInt32LE(SCM_RIGHTS, 12);
    this.#rights.writeInt32LE(fd, RIGHTS_FD_OFFSET);
    // struct msghdr: the name, the data and the control data, each with its length, and then the flags.
    this.header = structOf(0, 0, 0, 0, this.#rights, this.#rights.length, 0);
  }

  get fd(): number {
    return this.#rights.readInt32LE(RIGHTS_FD_OFFSET);
  }
}
