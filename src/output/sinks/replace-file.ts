import { closeSync, fchmodSync, fchownSync, fsync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';

const syncFile = promisify(fsync);

/**
 * Readies the open file to be renamed over `target`: it gets the target's owner, group and mode, and is
 * synced.
 */
export async function prepareToReplace(fd: number, target: string): Promise<void> {
  const old = statSync(target, { throwIfNoEntry: false });
  if (old) {
    const isRoot = process.getuid?.() === 0;
    try {
      fchownSync(fd, isRoot ? old.uid : -1, old.gid);
    } catch {
      // Only a member of a group may give a file to that group.
    }
    fchmodSync(fd, old.mode & 0o7777);
  }
  await syncFile(fd);
}

/** Makes a rename to `target` survive a power cut. */
export async function syncDirectoryOf(target: string): Promise<void> {
  let fd: number | undefined;
  try {
    fd = openSync(dirname(target), 'r');
    await syncFile(fd);
  } catch {
    // Some directories can be written to, but not read or synced. The file's own bytes are already safe.
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
