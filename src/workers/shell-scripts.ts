import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { ScriptFile } from '../commands/inlined-file.js';
import { programIndexOf } from '../commands/wrappers.js';
import { KiB } from '../model/limits.js';
import { findProgram } from '../posix/find-program.js';

/** A longer script might not fit among a command's arguments. */
const SCRIPT_FILE_BYTES_MAX = 100 * KiB;
/** As much of a `#!` line as Linux reads. */
const FIRST_LINE_BYTES = 256;
/** The system's own scripts, and a version manager's shims, are programs like any other. */
const NOT_THE_USERS = /^(\/usr)?\/s?bin\/|\/shims\//;
/** The names that have led to one of those. As in a shell, they are not searched for again. */
const systemPrograms = new Set<string>();

/** Whether a command, which runs in `directory`, names a shell or is a shell script. */
export function mayRunShellScript(argv: readonly string[], directory?: string): boolean {
  const namesShell = argv.some((word) => /^(ba|da|a|k|mk|z)?sh$/.test(basename(word)));
  return namesShell || scriptPathOf(argv[programIndexOf(argv)] ?? '', directory) !== undefined;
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
  let fd: number | undefined;
  try {
    fd = openSync(path, 'r');
    const text = start.toString('latin1', 0, readSync(fd, start));
    return text.startsWith('#!') ? /^.*sh\b/.test(text) : !text.includes('\0');
  } catch {
    return false;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
