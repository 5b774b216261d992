import { lstatSync, readdirSync, rmSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { isShortage } from '../model/errors.js';
import { UNFINISHED_PREFIX, itemNamed } from './item.js';

const BLOCK_BYTES = 512;
/** What an empty file takes in its directory. */
const ENTRY_BYTES = 256;
/** An unfinished file that has not grown for so long has lost its writer. */
const ABANDONED_MS = 600_000;

interface StoredFile {
  readonly path: string;
  readonly bytes: number;
  readonly parent: string;
  usedMs: number;
  /** How many generations lie below it. */
  height: number;
}

/** Removes the least recently used items. An item counts as used whenever one that needs it is. */
export function evictDownTo(folder: string, bytesMax: number): void {
  const shelves = namesIn(folder).map((key) => join(folder, key));
  const files = shelves.flatMap(filesOn);
  let bytes = files.reduce((sum, file) => sum + file.bytes, 0);
  if (bytes <= bytesMax) return;
  files.sort((one, other) => one.usedMs - other.usedMs || one.height - other.height);
  for (const file of files) {
    if (bytes <= bytesMax) break;
    rmSync(file.path, { force: true });
    bytes -= file.bytes;
  }
  for (const shelf of shelves) {
    try {
      rmdirSync(shelf);
    } catch {
      // It still holds items.
    }
  }
}

function filesOn(shelf: string): StoredFile[] {
  const files = new Map<string, StoredFile>();
  for (const name of namesIn(shelf)) {
    const path = join(shelf, name);
    const item = itemNamed(name);
    const stats =
      item || name.startsWith(UNFINISHED_PREFIX) ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
    if (!stats) continue;
    if (!item && Date.now() - stats.mtimeMs > ABANDONED_MS) {
      rmSync(path, { force: true });
      continue;
    }
    const bytes = ENTRY_BYTES + Math.max(stats.size, stats.blocks * BLOCK_BYTES);
    files.set(item?.id ?? name, {
      path,
      bytes,
      parent: item?.parent ?? '',
      usedMs: stats.mtimeMs,
      height: 0,
    });
  }
  const newestFirst = [...files.values()].sort((one, other) => other.usedMs - one.usedMs);
  for (const file of newestFirst) {
    let child = file;
    for (
      let parent = files.get(child.parent);
      parent && parent.usedMs <= child.usedMs;
      parent = files.get(child.parent)
    ) {
      if (parent.usedMs === child.usedMs && parent.height > child.height) break;
      parent.usedMs = child.usedMs;
      parent.height = child.height + 1;
      child = parent;
    }
  }
  return newestFirst;
}

/** None where another run has just removed the directory. */
export function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch (error) {
    if (isShortage(error)) throw error;
    return [];
  }
}
