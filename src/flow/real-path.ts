import { basename, dirname, join, resolve } from 'node:path';
import { resolveTarget } from '../output/paths.js';

/** One spelling for all paths to a file, even where the file and its directories are yet to be made. */
export function realPathOf(path: string): string {
  try {
    return resolveTarget(path);
  } catch {
    const parent = dirname(path);
    return parent === path ? resolve(path) : join(realPathOf(parent), basename(path));
  }
}
