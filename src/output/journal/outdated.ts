import { closeSync, existsSync, openSync } from 'node:fs';
import { readAt } from '../../posix/descriptor.js';
import { JOURNAL_VERSION } from '../../protocol/journal-lines.js';

const FIRST_LINE_BYTES_MAX = 64;

/** Whether the file is a journal of an earlier version, which must be upgraded before it can be read. */
export function isOutdatedJournal(path: string): boolean {
  if (!existsSync(path)) return false;
  let fd: number | undefined;
  try {
    fd = openSync(path, 'r');
    const start = Buffer.alloc(FIRST_LINE_BYTES_MAX);
    readAt(fd, start, 0);
    const version = /^\S+ (\d+)\n/.exec(start.toString('latin1'))?.[1];
    return Number(version) < JOURNAL_VERSION;
  } catch {
    // Whoever opens it next says what is wrong with it.
    return false;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
