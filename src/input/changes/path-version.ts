import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { FULLY_SAMPLED_BYTES } from '../../model/file-state.js';
import { statsAt, versionAt } from './fingerprint.js';

/**
 * A text that changes when the file does, or anything below the directory, even if its size and time are put
 * back. Unset for anything else, and for what cannot be read. Journals store it.
 */
export function pathVersionAt(path: string): string | undefined {
  const stats = statsAt(path);
  if (stats?.isDirectory()) return directoryVersion(path);
  const version = versionAt(path);
  if (!stats || version === undefined) return undefined;
  return stats.size <= FULLY_SAMPLED_BYTES ? version : `${version}, changed ${stats.ctimeNs}`;
}

function directoryVersion(root: string): string | undefined {
  const hash = createHash('sha256');
  // Links may lead to one directory twice, or in a circle.
  const visited = new Set<string>();
  const paths = [root];
  try {
    for (const path of paths) {
      const stats = statsAt(path);
      // A name that is not UTF-8 has lost bytes, so its file cannot be looked at.
      if (!stats && path.includes('\uFFFD')) return undefined;
      if (!stats?.isDirectory()) hash.update(`${path}\0${stats?.size} ${stats?.mtimeNs} ${stats?.ctimeNs}\0`);
      else if (!visited.has(`${stats.dev} ${stats.ino}`)) {
        visited.add(`${stats.dev} ${stats.ino}`);
        for (const name of readdirSync(path).sort()) paths.push(join(path, name));
      }
    }
  } catch {
    return undefined;
  }
  return `directory ${hash.digest('hex').slice(0, 32)}`;
}
