import { constants, lstatSync, readdirSync, readlinkSync } from 'node:fs';

/**
 * A process that has this file open for writing only, as the writer of a log does. `path` must be a real
 * path. Only Linux tells, and only of processes that this user may look into.
 */
export function writerOf(path: string): number | undefined {
  const pids = namesIn('/proc').filter((name) => /^\d+$/.test(name));
  const writer = pids.find((pid) =>
    namesIn(`/proc/${pid}/fd`).some((fd) => writesOnly(`/proc/${pid}/fd/${fd}`, path)),
  );
  return writer === undefined ? undefined : Number(writer);
}

function writesOnly(link: string, path: string): boolean {
  try {
    // The link's own mode says how the file was opened. Following it could hang on another process's dead
    // mount.
    const { S_IRUSR, S_IWUSR } = constants;
    return readlinkSync(link) === path && (lstatSync(link).mode & (S_IRUSR | S_IWUSR)) === S_IWUSR;
  } catch {
    return false;
  }
}

function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch {
    return [];
  }
}
