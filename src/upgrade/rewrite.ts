import { closeSync, openSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { explain } from '../model/errors.js';
import { openLocked } from '../output/lock.js';
import { sideFiles } from '../output/paths.js';
import { prepareToReplace, syncDirectoryOf } from '../output/sinks/replace-file.js';
import { writeAllSync } from '../posix/descriptor.js';
import { entryLine, firstLine, readJournal, type JournalKind } from '../protocol/journal-lines.js';

/**
 * Replaces a journal of version 1 with one of today's version, in one rename. Returns false where another run
 * holds it or has upgraded it, which the caller finds when it opens the journal.
 */
export async function rewriteJournal<OldEntry>(
  path: string,
  kind: JournalKind,
  convert: (entries: OldEntry[]) => object[] | Promise<object[]>,
): Promise<boolean> {
  let lockedFd: number | undefined;
  try {
    lockedFd = openLocked(path);
    const read = lockedFd === undefined ? undefined : readJournal<OldEntry>(kind, readFileSync(lockedFd), 1);
    if (read?.kind !== 'read') return false;
    const entries = await convert(read.entries);
    await replaceFile(path, Buffer.concat([firstLine(kind), ...entries.map(entryLine)]));
    return true;
  } catch (error) {
    throw explain(`cannot upgrade ${path}`, error);
  } finally {
    if (lockedFd !== undefined) closeSync(lockedFd);
  }
}

async function replaceFile(path: string, content: Buffer): Promise<void> {
  const { partial } = sideFiles(path);
  rmSync(partial, { force: true });
  const fd = openSync(partial, 'wx', 0o600);
  try {
    writeAllSync(fd, content);
    await prepareToReplace(fd, path);
  } finally {
    closeSync(fd);
  }
  renameSync(partial, path);
  await syncDirectoryOf(path);
}
