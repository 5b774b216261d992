import { readSync } from 'node:fs';
import { tryFile } from '../../posix/files/try-file.js';
import { JOURNAL_VERSION } from '../../protocol/journal-lines.js';

const FIRST_LINE_BYTES_MAX = 64;

/** Whether the file is a journal of an earlier version, which must be upgraded before it can be read. */
export function isOutdatedJournal(path: string): boolean {
  const start = Buffer.alloc(FIRST_LINE_BYTES_MAX);
  // Where it cannot be read, whoever opens it next says what is wrong.
  const text = tryFile(path, 'r', (fd) => start.toString('latin1', 0, readSync(fd, start)));
  const version = /^\S+ (\d+)\n/.exec(text ?? '')?.[1];
  return Number(version) < JOURNAL_VERSION;
}
