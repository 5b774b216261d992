import { closeSync, fstatSync, openSync, statSync } from 'node:fs';
import { explain, usageError } from '../model/errors.js';
import type { GangsawEvent } from '../model/events.js';
import { descriptorNamed } from '../output/paths.js';
import { flagsOf, isWritable, readAt } from '../posix/descriptor.js';
import { PatientWriter } from '../posix/patient-writer.js';

export function descriptorOf(target: string): number | undefined {
  return /^\d+$/.test(target) ? Number(target) : descriptorNamed(target);
}

/** Writes --events. A parent may be busy writing directives, so events wait for it. */
export class EventLog extends PatientWriter {
  readonly #ownFd: number | undefined;

  constructor(target: string, onError: (error: unknown) => void) {
    const given = descriptorOf(target);
    if (given !== undefined && !wasInherited(given))
      throw usageError(
        `--events ${target}: that descriptor is not open for writing; for a file of that name, say ./${target}`,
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

/** It may be an input that a directive or a flow has yet to name, so only an earlier log is written over. */
function openLog(path: string): number {
  try {
    if (statSync(path, { throwIfNoEntry: false })?.isFile()) {
      const [fd, start] = [openSync(path, 'r'), Buffer.alloc(5)];
      const isLog = '{"v":'.startsWith(start.toString('latin1', 0, readAt(fd, start, 0)));
      closeSync(fd);
      if (!isLog)
        throw usageError(`${path} holds something other than events, so it cannot be the --events file`);
    }
    return openSync(path, 'w');
  } catch (error) {
    throw explain(`cannot write ${path}`, error);
  }
}

/** A number that our parent did not pass may still be open: Node has pollers and pipes of its own. */
function wasInherited(fd: number): boolean {
  if (!isWritable(fd)) return false;
  const stats = fstatSync(fd);
  if (!stats.isFIFO()) return stats.isFile() || stats.isSocket() || stats.isCharacterDevice();
  const isReadEnd = (other: number): boolean =>
    flagsOf(other) >= 0 && !isWritable(other) && fstatSync(other).ino === stats.ino;
  return fd < 3 || !Array.from({ length: fd }, (_, other) => other).some(isReadEnd);
}
