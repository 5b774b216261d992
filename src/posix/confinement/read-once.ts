import { statSync } from 'node:fs';
import { closeFd, writeSome } from '../descriptor.js';
import { inheritedForReading } from '../inherited.js';
import { ERRNO } from '../libc.js';
import { bytesInPipe, openPipe } from '../pipes/pipe.js';
import { pathArguments } from './path-arguments.js';
import { isAbsentTerminal, isEndlessDevice, isGpu } from './places.js';
import { AT_FDCWD, type Request } from './request.js';
import { ownerOfDescriptorLink, type Scratch } from './scratch.js';
import { fail, type Answer } from './trap.js';

/**
 * Keeps a command from what can be read only once, such as a FIFO, an inherited pipe or a terminal. The bytes
 * that it took would be missing from the real run.
 */
export class ReadOnce {
  readonly #scratch: Scratch;
  readonly #isOwnPid: (pid: number) => boolean;
  /** For each inherited descriptor, the read end of a pipe that holds one byte until the command reads it. */
  readonly #decoys = new Map<number, number>();
  #firstAttempt: string | undefined;

  constructor(scratch: Scratch, isOwnPid: (pid: number) => boolean) {
    this.#scratch = scratch;
    this.#isOwnPid = isOwnPid;
  }

  /** The first such thing that the command has tried to read. */
  get firstAttempt(): string | undefined {
    for (const [fd, decoy] of this.#decoys) {
      if (bytesInPipe(decoy) === 0) this.#firstAttempt ??= `/dev/fd/${fd}`;
    }
    return this.#firstAttempt;
  }

  /** The command's descriptors, with a decoy for each one that a real work would inherit. */
  withDecoys(fds: ReadonlyMap<number, number>): Map<number, number> {
    for (const fd of inheritedForReading()) {
      if (fds.has(fd)) continue;
      const { read, write } = openPipe();
      this.#decoys.set(fd, read);
      writeSome(write, Buffer.from('\n'));
      closeFd(write);
    }
    return new Map([...this.#decoys, ...fds]);
  }

  close(): void {
    this.#firstAttempt = this.firstAttempt;
    for (const decoy of this.#decoys.values()) closeFd(decoy);
    this.#decoys.clear();
  }

  /** For an open that only reads. Nothing where that does no harm. */
  refusalOf(request: Request): Answer | undefined {
    const isAt = request.call === 'openat';
    // Nearly every open is of a plain file, or of none, and one stat shows that.
    if (!isFifoOrDevice(request.pathForManager(isAt ? 1 : 0, isAt ? request.int(0) : AT_FDCWD)))
      return undefined;
    const paths = pathArguments(request, this.#scratch);
    const path = isAt ? paths.pathAt(1, true) : paths.path(0, true);
    if (this.#isHarmless(path)) return undefined;
    this.#firstAttempt ??= path;
    return fail(ERRNO.EACCES);
  }

  #isHarmless(path: string): boolean {
    const owner = ownerOfDescriptorLink(path);
    if (owner !== undefined) return this.#isOwnPid(owner);
    return (
      this.#scratch.owns(path) ||
      isAbsentTerminal(path) ||
      isEndlessDevice(path) ||
      isGpu(path) ||
      isPlainFile(path)
    );
  }
}

function isFifoOrDevice(path: Buffer): boolean {
  try {
    const entry = statSync(path, { throwIfNoEntry: false });
    return entry !== undefined && (entry.isFIFO() || entry.isCharacterDevice());
  } catch {
    // The open meets the same error.
    return false;
  }
}

/** /dev/stdin may be a pipe for the manager, and a file for the command. */
function isPlainFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() === true;
}
