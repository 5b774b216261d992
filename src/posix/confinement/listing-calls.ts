import { statSync } from 'node:fs';
import { closeFd, positionOf } from '../descriptor.js';
import { checked, nativeBytes, systemCall } from './linux.js';
import { isSideEntry, isWithin } from './places.js';
import type { Redirector } from './redirector.js';
import type { Request } from './request.js';
import type { Scratch } from './scratch.js';
import { PROCEED, type Answer } from './trap.js';

/** Offsets in struct linux_dirent64. A type of 0 has the reader ask for it. */
const LENGTH_OFFSET = 16;
const NAME_OFFSET = 19;
const ENTRY_BYTES_MAX = 280;

/**
 * Answers the calls that list one of the user's directories. The listing has the command's new files, and
 * lacks what it has removed and what gangsaw keeps there. All else is the kernel's, in the kernel's order.
 */
export class ListingCalls {
  readonly #scratch: Scratch;
  readonly #redirector: Redirector;

  constructor(scratch: Scratch, redirector: Redirector) {
    this.#scratch = scratch;
    this.#redirector = redirector;
  }

  /** Nothing for a call of another kind. */
  answer(request: Request): Answer | undefined {
    if (request.call !== 'getdents64' && request.call !== 'getdents') return undefined;
    const directory = request.nameOf(request.int(0));
    if (isWithin(this.#scratch.root, directory) || this.#scratch.owns(directory)) return PROCEED;
    const added = this.#scratch.namesAddedTo(directory);
    const isChanged = added.length > 0 || this.#scratch.hidesEntriesOf(directory);
    if (!isChanged && !mayHoldSideEntry(directory)) return PROCEED;
    const entries = request.call === 'getdents64' ? this.#nextEntries(request, directory, added) : undefined;
    if (!entries) {
      if (isChanged) this.#redirector.log.noteUnholdable(directory);
      return PROCEED;
    }
    request.writeAt(request.word(1), entries);
    return { kind: 'result', errno: 0, value: entries.length };
  }

  /** Unset where the kernel lends no descriptor, or the new names are too many for the caller's buffer. */
  #nextEntries(request: Request, directory: string, added: readonly string[]): Buffer | undefined {
    const fd = borrowDescriptor(request.pid, request.int(0));
    if (fd < 0) return undefined;
    try {
      const entries = positionOf(fd) === 0 ? added.map(entryNamed) : [];
      const room = request.int(2) - Buffer.concat(entries).length;
      if (room < ENTRY_BYTES_MAX) return undefined;
      const isShown = (entry: Buffer): boolean => {
        const name = entry.toString('utf8', NAME_OFFSET, entry.indexOf(0, NAME_OFFSET));
        return !isSideEntry(name) && !this.#scratch.hides(directory, name);
      };
      // An empty answer means the end.
      for (;;) {
        const read = readEntries(fd, room);
        entries.push(...read.filter(isShown));
        if (entries.length > 0 || read.length === 0) return Buffer.concat(entries);
      }
    } finally {
      closeFd(fd);
    }
  }
}

/** Only a directory that has changed since the manager began can hold one of its folders. */
function mayHoldSideEntry(directory: string): boolean {
  if (/^\/(proc|sys|dev)\//.test(directory)) return false;
  return (statSync(directory, { throwIfNoEntry: false })?.mtimeMs ?? 0) > performance.timeOrigin;
}

/** It shares its position with the process's own. Negative where the kernel refuses. */
function borrowDescriptor(pid: number, fd: number): number {
  const pidFd = systemCall('pidfd_open', pid, 0);
  if (pidFd < 0) return pidFd;
  const borrowed = systemCall('pidfd_getfd', pidFd, fd, 0);
  closeFd(pidFd);
  return borrowed;
}

function readEntries(fd: number, room: number): Buffer[] {
  const bytes = nativeBytes(room);
  const end = checked('getdents64', systemCall('getdents64', fd, bytes, room));
  const entries: Buffer[] = [];
  for (let start = 0; start < end; start += entries.at(-1)!.length)
    entries.push(bytes.subarray(start, start + bytes.readUInt16LE(start + LENGTH_OFFSET)));
  return entries;
}

function entryNamed(name: string): Buffer {
  const entry = Buffer.alloc(8 * Math.ceil((NAME_OFFSET + Buffer.byteLength(name) + 1) / 8));
  // libc skips an entry whose inode is 0.
  entry.writeUInt32LE(1, 0);
  entry.writeUInt16LE(entry.length, LENGTH_OFFSET);
  entry.write(name, NAME_OFFSET);
  return entry;
}
