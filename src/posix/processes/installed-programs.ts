import { fstatSync, realpathSync } from 'node:fs';
import { KiB, MiB } from '../../model/limits.js';
import type { InstalledPrograms, ProgramFile } from '../../model/programs.js';
import { readAt } from '../descriptor.js';
import { tryFile } from '../files/try-file.js';
import { findProgram } from './find-program.js';

/** ripgrep, the largest program that the table searches, has up to 7 MiB. */
const SEARCHED_BYTES_MAX = 10 * MiB;
/** A shell's start-up files may wait for ever. */
const SHELL_TIMEOUT_MS = 10_000;

export const INSTALLED_PROGRAMS: InstalledPrograms = {
  env: process.env,
  find: findProgram,
  read: readProgram,
  askShell,
};

/** A program that cannot be read is not vouched for. */
function readProgram(path: string): ProgramFile | undefined {
  return tryFile(path, 'r', (fd) => {
    const { size } = fstatSync(fd);
    const buffer = Buffer.allocUnsafe(size > SEARCHED_BYTES_MAX ? KiB : size);
    return { realPath: realpathSync.native(path), bytes: buffer.subarray(0, readAt(fd, buffer, 0)) };
  });
}

function askShell([shell = '', ...words]: readonly string[]): string {
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { stdout, status } = spawnSync(shell, words, {
    stdio: ['ignore', 'pipe', 'ignore'],
    encoding: 'utf8',
    timeout: SHELL_TIMEOUT_MS,
    killSignal: 'SIGKILL',
  });
  return status === 0 ? stdout : '';
}
