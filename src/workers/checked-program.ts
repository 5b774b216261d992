import { isUtf8 } from 'node:buffer';
import { accessSync, closeSync, constants, openSync, readFileSync, statSync } from 'node:fs';
import { shellCallOf } from '../commands/shell-call.js';
import { programIndexOf } from '../commands/wrappers.js';
import { KiB } from '../model/limits.js';
import type { Program } from '../model/worker.js';
import { readAt } from '../posix/descriptor.js';

/** With its checks, a longer script might not fit among a command's arguments. */
const SCRIPT_FILE_BYTES_MAX = 100 * KiB;

/** The program with checks in its shell script, if it runs one. It is for this host, whose script files it reads. */
export async function withChecks<Given extends Program>(program: Given): Promise<Given> {
  const { argv, shipped, topLevel } = program;
  if (shipped || !mayRunShellScript(argv)) return program;
  const { checkedCommand } = await import('../commands/checks/checked-command.js');
  return { ...program, ...checkedCommand(argv, { topLevel, readScript }) };
}

/** Spares other commands the loading of the parser. */
function mayRunShellScript(argv: readonly string[]): boolean {
  const program = argv[programIndexOf(argv)] ?? '';
  return shellCallOf(argv) !== undefined || (program.includes('/') && namesShell(program));
}

function namesShell(path: string): boolean {
  try {
    if (!statSync(path).isFile()) return false;
    const start = Buffer.alloc(64);
    const fd = openSync(path, 'r');
    readAt(fd, start, 0);
    closeSync(fd);
    return /^#!.*sh\b/.test(start.toString('latin1'));
  } catch {
    // Starting it will name the cause.
    return false;
  }
}

function readScript(path: string, role: 'program' | 'argument'): string | undefined {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > SCRIPT_FILE_BYTES_MAX) return undefined;
    if (role === 'program') accessSync(path, constants.X_OK);
    const bytes = readFileSync(path);
    return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
  } catch {
    // Starting it will name the cause.
    return undefined;
  }
}
