import { closeSync, fstatSync, openSync, statSync } from 'node:fs';
import { explain, usageError } from '../model/errors.js';
import type { GangsawEvent } from '../model/events.js';
import { fdNamedBy } from '../output/paths.js';
import { flagsOf, isWritable, readAt } from '../posix/descriptor.js';
import { QueuedWriter } from '../posix/pipes/queued-writer.js';

const LOG_START = '{"v":';

/** The descriptor that a value of --events stands for, as `3` or `/dev/fd/3` does. Unset for a file. */
export function descriptorOf(target: string): number | undefined {
  return /^\d+$/.test(target) ? Number(target) : fdNamedBy(target);
}

/** Writes --events. A parent may be busy writing directives, so events queue until it reads them. */
export class EventLog extends QueuedWriter {
  /** Set where this log opened a file, and so must close it. */
  readonly #ownFd: number | undefined;

  constructor(target: string, onError: (error: unknown) => void) {
    const given = descriptorOf(target);
    if (given !== undefined && !wasInherited(given))
      throw usageError(
        `--events ${target}: that descriptor is not open for writing; ` +
          `for a file of that name, say ./${target}`,
      );
    const fd = given ?? openLog(target);
    super(fd, (error) => onError(explain(`cannot write the events to ${target}`, error)));
    this.#ownFd = given === undefined ? fd : undefined;
  }

  add(event: GangsawEvent): void {
    this.write(Buffer.from(`${JSON.stringify(event)}\n`));
  }

  close(): void {
    this.stop();
    if (this.#ownFd !== undefined) closeSync(this.#ownFd);
  }
}

/** An existing file may be an input that a directive or a flow has yet to name, so only a log is replaced. */
function openLog(path: string): number {
  try {
    const isFile = statSync(path, { throwIfNoEntry: false })?.isFile();
    if (isFile && !isEmptyOrLog(path))
      throw usageError(`${path} holds something other than events, so it cannot be the --events file`);
    return openSync(path, 'w');
  } catch (error) {
    throw explain(`cannot write ${path}`, error);
  }
}

function isEmptyOrLog(path: string): boolean {
  const fd = openSync(path, 'r');
  try {
    const start = Buffer.alloc(LOG_START.length);
    const length = readAt(fd, start, 0);
    return LOG_START.startsWith(start.toString('latin1', 0, length));
  } finally {
    closeSync(fd);
  }
}

/**
 * A descriptor that the parent did not pass may still be open, since Node has pollers and pipes of its own.
 */
function wasInherited(fd: number): boolean {
  if (!isWritable(fd)) return false;
  const stats = fstatSync(fd);
  if (!stats.isFIFO()) return stats.isFile() || stats.isSocket() || stats.isCharacterDevice();
  if (fd <= 2) return true;
  // Node holds both ends of its own pipes, and the read end has the lower number.
  const lowerFds = Array.from({ length: fd }, (_, other) => other);
  const isReadEnd = (other: number): boolean =>
    flagsOf(other) >= 0 && !isWritable(other) && fstatSync(other).ino === stats.ino;
  return !lowerFds.some(isReadEnd);
}
