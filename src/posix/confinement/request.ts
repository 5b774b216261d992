import { closeSync, openSync, readFileSync, readSync, readlinkSync, writeSync } from 'node:fs';
import { codeOf } from '../../model/errors.js';
import { ERRNO, systemError } from '../libc.js';
import { callNumbered, type SystemCall } from './system-calls.js';

export const AT_FDCWD = -100;
const PATH_MAX = 4096;
/** A buffer of this size comes from Node's pool, and is filled several times as quickly. */
const USUAL_PATH_BYTES = 256;
const OWN_PROC_DIRECTORY = /^\/proc\/(thread-)?self(?=\/)|^\/dev(?=\/fd\/)/;
/** arm64 ignores an address's top byte. */
const ADDRESS_BITS = 56;

/** The kernel does not let the manager look into the caller. Yama refuses that for an orphan, for one. */
export class UnreadableCaller extends Error {}

/** A system call that waits for an answer, with access to its caller's memory and descriptors. */
export class Request {
  readonly call: SystemCall | undefined;
  readonly thread: number;
  readonly #args: Buffer;
  /** By argument. */
  readonly #strings = new Map<number, Buffer>();

  /** `args` are six words of 64 bits. */
  constructor(thread: number, callNumber: number, args: Buffer) {
    this.thread = thread;
    this.call = callNumbered(callNumber);
    this.#args = args;
  }

  get pid(): number {
    return Number(this.#status('Tgid'));
  }

  /** The mode that the caller's umask leaves of the one in an argument. */
  mode(argument: number): number {
    return this.int(argument) & 0o777 & ~parseInt(this.#status('Umask') ?? '0', 8);
  }

  int(argument: number): number {
    return this.#args.readInt32LE(8 * argument);
  }

  word(argument: number): bigint {
    return this.#args.readBigUInt64LE(8 * argument);
  }

  string(argument: number): string {
    return this.#stringBytes(argument).toString();
  }

  /** The path in an argument, as one that leads the manager to the same file. It need not be UTF-8. */
  pathForManager(argument: number, directoryFd: number): Buffer {
    const path = this.#stringBytes(argument).toString('latin1');
    const absolute = path.startsWith('/') ? path : `${this.#linkTo(directoryFd)}/${path}`;
    return Buffer.from(absolute.replace(OWN_PROC_DIRECTORY, `/proc/${this.thread}`), 'latin1');
  }

  bytesAt(address: bigint, length: number): Buffer {
    const bytes = this.#readUpTo(address, length);
    if (bytes.length < length) throw systemError('read', ERRNO.EFAULT);
    return bytes;
  }

  writeAt(address: bigint, bytes: Buffer): void {
    const memory = lookInto(() => openSync(`/proc/${this.thread}/mem`, 'r+'));
    try {
      writeSync(memory, bytes, 0, bytes.length, positionOf(address));
    } finally {
      closeSync(memory);
    }
  }

  /** What one of the caller's descriptors is open on: a path, or a name such as `pipe:[7]`. */
  nameOf(fd: number): string {
    return lookInto(() => readlinkSync(this.#linkTo(fd)));
  }

  /** The path made absolute, with its links and dots as they are. */
  absolute(path: string, directoryFd: number = AT_FDCWD): string {
    if (path === '') throw systemError('open', ERRNO.ENOENT);
    if (path.startsWith('/')) return path;
    const directory = this.nameOf(directoryFd);
    if (!directory.startsWith('/')) throw systemError('open', ERRNO.ENOTDIR);
    return `${directory}/${path}`;
  }

  #linkTo(fd: number): string {
    return `/proc/${this.thread}/${fd === AT_FDCWD ? 'cwd' : `fd/${fd}`}`;
  }

  #status(field: string): string | undefined {
    const status = readFileSync(`/proc/${this.thread}/status`, 'latin1');
    return new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(status)?.[1];
  }

  #stringBytes(argument: number): Buffer {
    const known = this.#strings.get(argument);
    if (known) return known;
    const start = this.#readUpTo(this.word(argument), USUAL_PATH_BYTES);
    const bytes = start.includes(0) ? start : this.#readUpTo(this.word(argument), PATH_MAX);
    const end = bytes.indexOf(0);
    if (end < 0) throw systemError('read', bytes.length === PATH_MAX ? ERRNO.ENAMETOOLONG : ERRNO.EFAULT);
    this.#strings.set(argument, bytes.subarray(0, end));
    return bytes.subarray(0, end);
  }

  #readUpTo(address: bigint, length: number): Buffer {
    const memory = lookInto(() => openSync(`/proc/${this.thread}/mem`, 'r'));
    try {
      const bytes = Buffer.allocUnsafe(length);
      return bytes.subarray(0, readSync(memory, bytes, 0, length, positionOf(address)));
    } catch {
      throw systemError('read', ERRNO.EFAULT);
    } finally {
      closeSync(memory);
    }
  }
}

function positionOf(address: bigint): number {
  return Number(BigInt.asUintN(ADDRESS_BITS, address));
}

function lookInto<Result>(look: () => Result): Result {
  try {
    return look();
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ESRCH') throw error;
    throw new UnreadableCaller('cannot look into a confined process', { cause: error });
  }
}
