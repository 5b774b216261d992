import { existsSync, readFileSync } from 'node:fs';
import { ERRNO } from '../libc.js';
import { FAMILY } from './filter.js';
import { PROCEED, SUCCEED, fail, type Answer } from './trap.js';
import { isIncidentalSocket } from './places.js';
import type { Request } from './request.js';
import type { Scratch } from './scratch.js';

const ADDRESS_BYTES_MAX = 128;
const MMSGHDR_BYTES = 64;
const MESSAGES_MAX = 1024;

type Use = 'bind' | 'connect' | 'send';

/** Lets a command's processes talk to each other, and to nobody else. */
export class SocketCalls {
  /** The first address that it tried to reach or to serve, in words. */
  firstAttempt: string | undefined;
  readonly #scratch: Scratch;
  readonly #ownAbstractNames = new Set<string>();

  constructor(scratch: Scratch) {
    this.#scratch = scratch;
  }

  /** Nothing for a call of another kind. */
  answer(request: Request): Answer | undefined {
    // oxlint-disable-next-line typescript/switch-exhaustiveness-check
    switch (request.call) {
      case 'bind':
      case 'connect':
        return this.#use(request, request.call, request.word(1), request.int(2));
      case 'sendto':
        return this.#use(request, 'send', request.word(4), request.int(5));
      case 'sendmsg':
        return this.#sendMessages(request, 1);
      case 'sendmmsg':
        return this.#sendMessages(request, Math.min(request.int(2) >>> 0, MESSAGES_MAX));
      case 'listen':
        return isUnixSocket(request, request.int(0)) ? PROCEED : this.#refuse('a port to listen on');
      default:
        return undefined;
    }
  }

  #sendMessages(request: Request, count: number): Answer {
    for (let index = 0; index < count; index++) {
      // struct msghdr starts with the address and its length.
      const header = request.bytesAt(request.word(1) + BigInt(index * MMSGHDR_BYTES), 12);
      const pointer = header.readBigUInt64LE(0);
      const answer = pointer === 0n ? PROCEED : this.#use(request, 'send', pointer, header.readInt32LE(8));
      if (answer !== PROCEED) return answer;
    }
    return PROCEED;
  }

  #use(request: Request, use: Use, pointer: bigint, length: number): Answer {
    if (length === 0 && use === 'send') return PROCEED;
    if (length < 2 || length > ADDRESS_BYTES_MAX) return fail(ERRNO.EINVAL);
    const address = request.bytesAt(pointer, length);
    const family = address.readUInt16LE(0);
    // The filter allows only routing sockets, with which libc lists the interfaces. To change one takes a
    // capability.
    if (family === FAMILY.netlink) return PROCEED;
    if (family === FAMILY.unix) return this.#useUnix(request, use, address.subarray(2));
    if ((family !== FAMILY.ipv4 && family !== FAMILY.ipv6) || length < 8) return fail(ERRNO.EAFNOSUPPORT);
    const port = address.readUInt16BE(2);
    // Port 0 reaches nobody. urllib3 binds to it to look for IPv6, and getaddrinfo connects to it to rank
    // addresses.
    if (port === 0 && use === 'bind') return SUCCEED;
    if (port === 0 && use === 'connect') return fail(ERRNO.ENETUNREACH);
    const host = family === FAMILY.ipv4 ? address.subarray(4, 8).join('.') : 'an IPv6 address';
    return this.#refuse(`port ${port} of ${host}`);
  }

  #useUnix(request: Request, use: Use, name: Buffer): Answer {
    // With no name, the kernel chooses an unused one.
    if (name.length === 0) return PROCEED;
    if (name[0] === 0) return this.#useAbstract(use, name.toString('latin1').replaceAll('\0', '@'));
    const [written = ''] = name.toString().split('\0');
    const absolute = request.absolute(written);
    const path = this.#scratch.resolve(absolute, request.thread, use !== 'bind');
    if (this.#scratch.isInTmpdir(path)) {
      this.#scratch.requireSameOnDisk(absolute, request.thread, use !== 'bind');
      return PROCEED;
    }
    if (!isIncidentalSocket(path) && !isIncidentalSocket(written)) return this.#refuse(path);
    // gVisor on arm64 cannot fail a call for us, so the kernel gives the error itself where it would.
    return use === 'bind' || existsSync(absolute) ? fail(ERRNO.ENOENT) : PROCEED;
  }

  #useAbstract(use: Use, name: string): Answer {
    if (use === 'bind' && !unixSockets().includes(` ${name}\n`)) this.#ownAbstractNames.add(name);
    return this.#ownAbstractNames.has(name) ? PROCEED : this.#refuse(name);
  }

  #refuse(address: string): Answer {
    this.firstAttempt ??= address;
    return fail(ERRNO.EACCES);
  }
}

/** A line for each: six fields, the inode, and the name if it has one. */
function unixSockets(): string {
  return readFileSync('/proc/net/unix', 'latin1');
}

function isUnixSocket(request: Request, fd: number): boolean {
  const inode = /^socket:\[(\d+)\]$/.exec(request.nameOf(fd))?.[1];
  return inode !== undefined && new RegExp(`^(\\S+ +){6}${inode}\\b`, 'm').test(unixSockets());
}
