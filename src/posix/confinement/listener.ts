import { closeSync } from 'node:fs';
import { POLLHUP, POLLIN, closeFd, pollEvents } from '../descriptor.js';
import { ERRNO, errno, libc } from '../libc.js';
import { Watch } from '../pipes/watch.js';
import { O_CLOEXEC, linux, nativeBytes } from './linux.js';
import { Request } from './request.js';
import type { Supervisor, Trap } from './trap.js';

const NOTIF_RECV = 0xc0502100;
const NOTIF_SEND = 0xc0182101;
const NOTIF_ADDFD = 0x40182103;
const NOTIF_SET_FLAGS = 0x40082104;
const FLAG_CONTINUE = 1;
const FLAG_SYNC_WAKE_UP = 1;
const NOTIFICATION_BYTES = 80;
const REPLY_BYTES = 24;
/** Offsets in struct seccomp_notif. */
const THREAD_OFFSET = 8;
const NUMBER_OFFSET = 16;
const ARGUMENTS_OFFSET = 32;

/** One call is answered at a time, so all listeners share these. */
const notification = nativeBytes(NOTIFICATION_BYTES);
const callArguments = notification.subarray(ARGUMENTS_OFFSET);
const reply = nativeBytes(REPLY_BYTES);

/** The manager's end of a seccomp filter, as seccomp_unotify(2) describes it. */
export class Listener implements Trap {
  readonly #fd: number;
  readonly #supervisor: Supervisor;
  readonly #watch: Watch;

  /** Takes the descriptor over. Throws where the kernel's listeners are too old. */
  constructor(fd: number, supervisor: Supervisor) {
    if (!canAddDescriptors(fd)) {
      closeFd(fd);
      throw new Error('a listener cannot hand a descriptor over');
    }
    this.#fd = fd;
    this.#supervisor = supervisor;
    // Where the kernel can (6.6), the caller and the manager take turns on one core, which wakes them sooner.
    libc.ioctl(fd, NOTIF_SET_FLAGS, 'unsigned long', FLAG_SYNC_WAKE_UP);
    this.#watch = new Watch(fd, 'readable', () => this.#serve());
  }

  get isUnused(): boolean {
    return this.#events() === POLLHUP;
  }

  close(): void {
    this.#watch.close();
    closeFd(this.#fd);
  }

  #events(): number {
    return pollEvents(this.#fd, POLLIN) & (POLLIN | POLLHUP);
  }

  /** Answers one call, if one waits. */
  #serve(): void {
    const events = this.#events();
    if (events === POLLHUP) return this.#watch.pause();
    // Receiving would block even on a non-blocking descriptor.
    if (events === 0) return;
    notification.fill(0);
    // This fails where a signal has interrupted the caller since.
    if (linux.ioctl(this.#fd, NOTIF_RECV, notification) < 0) return;
    const id = notification.readBigUInt64LE(0);
    const thread = notification.readUInt32LE(THREAD_OFFSET);
    const callNumber = notification.readInt32LE(NUMBER_OFFSET);
    const answer = this.#supervisor.answer(new Request(thread, callNumber, callArguments));
    if (answer.kind === 'proceed') this.#reply(id, { flags: FLAG_CONTINUE });
    else if (answer.kind === 'result') this.#reply(id, { error: answer.errno, value: answer.value });
    else this.#replyWithDescriptor(id, answer.fd, answer.closeOnExec);
  }

  #replyWithDescriptor(id: bigint, fd: number, closeOnExec: boolean): void {
    // struct seccomp_notif_addfd: id, flags, srcfd, newfd, newfd_flags.
    const addition = Buffer.alloc(REPLY_BYTES);
    addition.writeBigUInt64LE(id, 0);
    addition.writeUInt32LE(fd, 12);
    addition.writeUInt32LE(closeOnExec ? O_CLOEXEC : 0, 20);
    const value = libc.ioctl(this.#fd, NOTIF_ADDFD, 'void *', addition);
    const result = value < 0 ? { error: errno() } : { value };
    closeSync(fd);
    this.#reply(id, result);
  }

  #reply(
    id: bigint,
    { value = 0, error = 0, flags = 0 }: Partial<Record<'value' | 'error' | 'flags', number>>,
  ): void {
    // struct seccomp_notif_resp: id, val, error, flags.
    reply.writeBigUInt64LE(id, 0);
    reply.writeBigInt64LE(BigInt(value), 8);
    reply.writeInt32LE(-error, 16);
    reply.writeUInt32LE(flags, 20);
    linux.ioctl(this.#fd, NOTIF_SEND, reply);
  }
}

/**
 * ADDFD came with Linux 5.9, after all else that a listener is asked for here. A kernel that has it finds
 * that no call with the id 0 waits.
 */
function canAddDescriptors(listener: number): boolean {
  libc.ioctl(listener, NOTIF_ADDFD, 'void *', Buffer.alloc(REPLY_BYTES));
  return errno() === ERRNO.ENOENT;
}
