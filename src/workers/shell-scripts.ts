import { isUtf8 } from 'node:buffer';
import { readFileSync, readSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { programIndexOf } from '../commands/programs/wrappers.js';
import type { ScriptFile } from '../commands/shell/inlined-file.js';
import { KiB } from '../model/limits.js';
import { isLauncherName, isShellName } from '../model/shells.js';
import { tryFile } from '../posix/files/try-file.js';
import { findProgram } from '../posix/processes/find-program.js';

/** A longer script might not fit among a command's arguments. */
const SCRIPT_FILE_BYTES_MAX = 100 * KiB;
/** As much of a `#!` line as Linux reads. */
const FIRST_LINE_BYTES = 256;
/** The system's own scripts, and a version manager's shims, are programs like any other. */
const NOT_THE_USERS = /^(\/usr)?\/s?bin\/|\/shims\//;
/** The names that have led to one of those. As in a shell, they are not searched for again. */
const systemPrograms = new Set<string>();

/**
 * Whether a command, which runs in `directory`, names a shell, is a shell script, or starts other commands.
 */
export function mayRunShellScript(argv: readonly string[], directory?: string): boolean {
  if (argv.some((word) => isShellName(basename(word)))) return true;
  const program = argv[programIndexOf(argv)] ?? '';
  return isLauncherName(basename(program)) || scriptPathOf(program, directory) !== undefined;
}

/** Gives nothing where there is no script that could be passed as an argument. */
export function readScript(name: string, role: 'program' | 'argument'): ScriptFile | undefined {
  const path = role === 'program' ? scriptPathOf(name) : name;
  if (path === undefined) return undefined;
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > SCRIPT_FILE_BYTES_MAX) return undefined;
    const bytes = readFileSync(path);
    return isUtf8(bytes) && !bytes.includes(0) ? { path, text: bytes.toString() } : undefined;
  } catch {
    // Starting it will name the cause.
    return undefined;
  }
}

function scriptPathOf(program: string, directory?: string): string | undefined {
  const isSearchedFor = !program.includes('/');
  const key = `${program}\0${process.env.PATH}`;
  if (systemPrograms.has(key)) return undefined;
  const path = findProgram(isSearchedFor || directory === undefined ? program : resolve(directory, program));
  if (path === undefined) return undefined;
  if (isSearchedFor && NOT_THE_USERS.test(path)) {
    systemPrograms.add(key);
    return undefined;
  }
  return startsAsShellScript(path) ? path : undefined;
}

function startsAsShellScript(path: string): boolean {
  const start = Buffer.alloc(FIRST_LINE_BYTES);
  const text = tryFile(path, 'r', (fd) => start.toString('latin1', 0, readSync(fd, start)));
  if (text === undefined) return false;
  if (!text.startsWith('#!')) return !text.includes('\0');
  const [firstLine = ''] = text.slice(2).split('\n');
  const words = firstLine.split(/[ \t]+/).filter(Boolean);
  // Where the interpreter is missing, a plain spawn names the cause better than a starter shell does.
  return words.some((word) => isShellName(basename(word))) && findProgram(words[0]!) !== undefined;
}
