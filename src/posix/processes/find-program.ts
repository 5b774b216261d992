import { accessSync, constants, statSync } from 'node:fs';
import { delimiter } from 'node:path';
import { DEFAULT_SEARCH_PATH } from '../../model/programs.js';

/**
 * The file that is run for a program's name, as `execvp` finds it: a name with a slash stands for itself, and
 * any other is searched for on PATH. Unset where there is no such executable file.
 */
export function findProgram(name: string): string | undefined {
  if (name.includes('/')) return isExecutableFile(name) ? name : undefined;
  const directories = (process.env.PATH ?? DEFAULT_SEARCH_PATH).split(delimiter);
  // An empty entry is the working directory.
  return directories.map((directory) => `${directory || '.'}/${name}`).find(isExecutableFile);
}

function isExecutableFile(path: string): boolean {
  try {
    if (statSync(path, { throwIfNoEntry: false })?.isFile() !== true) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
