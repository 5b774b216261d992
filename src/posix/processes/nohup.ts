import { constants as files, fstatSync } from 'node:fs';
import { constants } from 'node:os';
import { flagsOf } from '../descriptor.js';
import { IS_LINUX, libc } from '../libc.js';
import { isTerminal } from '../terminal.js';
import { statusFieldOf } from '../tracing/proc.js';

const { SIGHUP, SIGPIPE } = constants.signals;
const SIG_IGN = 1;
const SA_RESTORER = 0x04000000;
/** Linux's 64-bit `struct sigaction` has a handler and a mask of 1,024 signals in front of its flags. */
const FLAGS_OFFSET = 8 + 128;
const SIGACTION_BYTES = 256;

/**
 * Whether this process was started with SIGHUP ignored, as by `nohup`. Ask before any SIGHUP listener is
 * added.
 *
 * Node puts an ignored signal back to its default before it runs any script, and leaves the others untouched
 * (`ResetSignalHandlers` in its node.cc). exec clears every signal's flags, and on x86-64 libc adds
 * SA_RESTORER to each action that it sets. So that flag on SIGHUP shows that Node found it ignored.
 */
export function wasSighupIgnored(): boolean {
  if (hasRestorerFlag(SIGHUP)) return true;
  // Node always sets SIGPIPE's action, so where that has no flag, this libc adds none. Only signs are left.
  if (hasRestorerFlag(SIGPIPE)) return false;
  // bash, zsh and ksh put the program that they ran in `_`.
  const ranNohup = /(^|\/)g?nohup$/.test(process.env._ ?? '');
  return ranNohup || hasStdinOfNohup() || ![0, 1, 2].some(hasOtherEnd) || parentIgnoresSighup();
}

/** In place of a terminal, GNU nohup gives a command a stdin that is open for writing alone. */
function hasStdinOfNohup(): boolean {
  return (flagsOf(0) & (files.O_WRONLY | files.O_RDWR)) === files.O_WRONLY;
}

/** A run that has no terminal, pipe or socket has nobody to hang up on it. */
function hasOtherEnd(fd: number): boolean {
  const stats = fstatSync(fd);
  return stats.isFIFO() || stats.isSocket() || isTerminal(fd);
}

/** As in `nohup sh script`, whose commands inherit that. */
function parentIgnoresSighup(): boolean {
  // The mask is in hex, and SIGHUP is its lowest bit.
  return /[13579bdf]$/.test(statusFieldOf(process.ppid, 'SigIgn') ?? '');
}

/** Unlike a listener that does nothing, this is inherited by children. */
export function ignoreSighup(): void {
  libc.signal(SIGHUP, SIG_IGN);
}

function hasRestorerFlag(signal: number): boolean {
  if (!IS_LINUX || !process.arch.endsWith('64')) return false;
  const action = new DataView(new ArrayBuffer(SIGACTION_BYTES));
  libc.sigaction(signal, null, action.buffer);
  return (action.getInt32(FLAGS_OFFSET, true) & SA_RESTORER) !== 0;
}
