import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { delimiter, isAbsolute } from 'node:path';
import type { ReadScript, ScriptFile } from '../commands/checks/script-file.js';
import { KiB } from '../model/limits.js';

/** With its checks, a longer script might not fit among a command's arguments. */
const SCRIPT_FILE_BYTES_MAX = 100 * KiB;
/** For all the script files of one command, each counted as often as it is called. */
const ALL_FILES_BYTES_MAX = 300 * KiB;
/** The system's own scripts, and a version manager's shims, are programs like any other. */
const NOT_THE_USERS = /^(\/usr)?\/s?bin\/|\/shims\//;
/** Where each of the system's programs was found. As in a shell, it is not searched for again. */
const systemPrograms = new Map<string, string>();

/** Reads the script files of one command, which runs in `directory`. */
export function scriptReader(directory: string = '.'): ReadScript {
  let bytesLeft = ALL_FILES_BYTES_MAX;
  return (name, role) => {
    const file = readScript(name, role, directory);
    bytesLeft -= file?.bytes.length ?? 0;
    return bytesLeft < 0 ? undefined : file;
  };
}

export function isShellScript(program: string, directory: string = '.'): boolean {
  return readScript(program, 'program', directory) !== undefined;
}

function readScript(name: string, role: 'program' | 'argument', directory: string): ScriptFile | undefined {
  const isSearchedFor = role === 'program' && !name.includes('/');
  const path = isSearchedFor ? programOnPath(name) : name;
  if (path === undefined || (isSearchedFor && NOT_THE_USERS.test(path))) return undefined;
  const location = isAbsolute(path) ? path : `${directory}/${path}`;
  if (role === 'program' && !isExecutableFile(location)) return undefined;
  try {
    const stats = statSync(location);
    if (!stats.isFile() || stats.size > SCRIPT_FILE_BYTES_MAX) return undefined;
    const bytes = readFileSync(location);
    const hasOtherInterpreter = role === 'program' && /^#!(?!.*sh\b)/.test(bytes.toString('latin1', 0, 256));
    return hasOtherInterpreter || bytes.includes(0) ? undefined : { path, bytes };
  } catch {
    // Starting it will name the cause.
    return undefined;
  }
}

function programOnPath(name: string): string | undefined {
  const searchPath = process.env.PATH ?? '';
  const key = `${name}\0${searchPath}`;
  const known = systemPrograms.get(key);
  if (known !== undefined) return known;
  const directories = searchPath.split(delimiter);
  const path = directories.map((directory) => `${directory || '.'}/${name}`).find(isExecutableFile);
  if (path !== undefined && NOT_THE_USERS.test(path)) systemPrograms.set(key, path);
  return path;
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
