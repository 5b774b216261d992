// Texts made of `stat` alone, which cost no read. Each answers one question about a file.
import { lstatSync, statSync, type BigIntStats, type Stats } from 'node:fs';
import type { FileUse } from '../../model/footprint.js';

/** Changes whenever anything is done to a file. It is for one run: a copy or a new link changes it too. */
export function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return [ino, size, mtimeMs, ctimeMs].join(' ');
}

/** Unset where no file can be found at `path`. */
export function stampAt(path: string): string | undefined {
  try {
    return stampOf(statSync(path));
  } catch {
    return undefined;
  }
}

/** What a file keeps through a rename, and not through a write. */
export function renameProofStampOf({ ino, size, mtimeNs }: BigIntStats): string {
  return [ino, size, mtimeNs].join(' ');
}

/** What a file keeps through a rename, and no later file shares, though it may get the same inode. */
export function fileIdAt(path: string): string {
  const stats = lstatSync(path, { bigint: true });
  // NFS gives no time of creation. There, a rename is known only if the file was not written to as well.
  return stats.birthtimeNs > 0n ? `${stats.ino} ${stats.birthtimeNs}` : renameProofStampOf(stats);
}

/**
 * A stamp for what a command can learn of a file. A directory's entries count only in its listing, and
 * anything else that is no regular file is `special`.
 */
export function lookAt(path: string, use: FileUse = 'content'): string | undefined {
  let stats: Stats | undefined;
  try {
    stats = statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
  // Any reader of an SQLite database may make its log, which is then empty.
  if (!stats || (stats.size === 0 && path.endsWith('-wal'))) return undefined;
  if (stats.isFile() || use === 'listing') return stampOf(stats);
  return stats.isDirectory() ? 'directory' : 'special';
}
