import { closeSync } from 'node:fs';
import { closeFd } from '../descriptor.js';
import { errno, libc } from '../libc.js';
import { Request } from './request.js';
import { O_CLOEXEC, POLLHUP, POLLIN } from './linux.js';
import { pollForInput } from './poll.js';

export type Answer =
  /** The kernel makes the call, under Landlock. */
  | { readonly kind: 'proceed' }
  /** The call is not made, and gives this errno, or 0 for success. */
  | { readonly kind: 'result'; readonly errno: number }
  /** The call gives a duplicate of this descriptor from `openSync`, which is then closed here. */
  | { readonly kind: 'descriptor'; readonly fd: number; readonly closeOnExec: boolean };

export const PROCEED: Answer = { kind: 'proceed' };
export const SUCCEED: Answer = { kind: 'result', errno: 0 };

export function fail(number: number): Answer {
  return { kind: 'result', errno: number };
}

const NOTIF_RECV = 0xc0502100;
const NOTIF_SEND = 0xc0182101;
const NOTIF_ADDFD = 0x40182103;
const FLAG_CONTINUE = 1;
const NOTIFICATION_BYTES = 80;
const REPLY_BYTES = 24;

/** The manager's end of a seccomp filter, as seccomp_unotify(2) describes it. */
export class Listener {
  readonly fd: number;

  constructor(fd: number) {
    this.fd = fd;
  }

  /** `unused` once every process under the filter has gone. */
  get state(): 'waiting' | 'idle' | 'unused' {
    const [events = 0] = pollForInput([this.fd], 0);
    if (events & POLLIN) return 'waiting';
    return events & POLLHUP ? 'unused' : 'idle';
  }

  /** Answers one call, if one waits. */
  serve(answerFor: (request: Request) => Answer): void {
    // Receiving would block even on a non-blocking descriptor.
    if (this.state !== 'waiting') return;
    const notification = Buffer.alloc(NOTIFICATION_BYTES);
    // This fails where a signal has interrupted the caller since.
    if (libc.ioctl(this.fd, NOTIF_RECV, 'void *', notification) < 0) return;
    const id = notification.readBigUInt64LE(0);
    const answer = answerFor(new Request(notification));
    if (answer.kind === 'proceed') this.#reply(id, { flags: FLAG_CONTINUE });
    else if (answer.kind === 'result') this.#reply(id, { error: answer.errno });
    else this.#replyWithDescriptor(id, answer.fd, answer.closeOnExec);
  }

  /** From now on, a call that would have been passed on fails with ENOSYS. */
  close(): void {
    closeFd(this.fd);
  }

  #replyWithDescriptor(id: bigint, fd: number, closeOnExec: boolean): void {
    // struct seccomp_notif_addfd: id, flags, srcfd, newfd, newfd_flags.
    const addition = Buffer.alloc(REPLY_BYTES);
    addition.writeBigUInt64LE(id, 0);
    addition.writeUInt32LE(fd, 12);
    addition.writeUInt32LE(closeOnExec ? O_CLOEXEC : 0, 20);
    const value = libc.ioctl(this.fd, NOTIF_ADDFD, 'void *', addition);
    const reply = value < 0 ? { error: errno() } : { value };
    closeSync(fd);
    this.#reply(id, reply);
  }

  #reply(
    id: bigint,
    { value = 0, error = 0, flags = 0 }: Partial<Record<'value' | 'error' | 'flags', number>>,
  ): void {
    // struct seccomp_notif_resp: id, val, error, flags.
    const reply = Buffer.alloc(REPLY_BYTES);
    reply.writeBigUInt64LE(id, 0);
    reply.writeBigInt64LE(BigInt(value), 8);
    reply.writeInt32LE(-error, 16);
    reply.writeUInt32LE(flags, 20);
    libc.ioctl(this.fd, NOTIF_SEND, 'void *', reply);
  }
}
