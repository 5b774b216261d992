import { basename } from 'node:path';
import { parseArguments } from '../programs/arguments.js';
import { programIndexOf } from '../programs/wrappers.js';

const SHELLS = ['sh', 'bash', 'dash', 'ash', 'ksh', 'zsh'];
const SHELL_OPTIONS = '-c -e -E -u -x -l -f -o= --norc --noprofile --posix';

/** A command line that gives a shell a script. */
export interface ShellCall {
  /** Whether the script is an argument, as after `-c`, or a file that an argument names. */
  readonly from: 'argument' | 'file';
  /** The index of that argument. */
  readonly scriptIndex: number;
}

export function shellCallOf(argv: readonly string[]): ShellCall | undefined {
  const programIndex = programIndexOf(argv);
  const shell = basename(argv[programIndex] ?? '');
  if (!SHELLS.includes(shell)) return undefined;
  const { options, operands } = parseArguments(argv.slice(programIndex + 1), SHELL_OPTIONS, true);
  if (operands.length === 0) return undefined;
  return { from: options.has('-c') ? 'argument' : 'file', scriptIndex: argv.length - operands.length };
}

/** The script, where the command is a shell that has one as an argument. */
export function shellScriptOf(argv: readonly string[]): string | undefined {
  const call = shellCallOf(argv);
  return call?.from === 'argument' ? argv[call.scriptIndex] : undefined;
}
