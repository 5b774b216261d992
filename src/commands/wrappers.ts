import { basename } from 'node:path';
import { DIGIT_OPTIONS, parseArguments } from './arguments.js';

/** A command that runs the rest of its arguments as another command. */
interface Wrapper {
  /** The wrapper's own options, as `parseArguments` takes them. */
  readonly options: string;
  /** How many operands of its own come before the wrapped command. */
  readonly operands: number;
}

const BARE: Wrapper = { options: '', operands: 0 };

const WRAPPERS = new Map<string, Wrapper>([
  ['env', { options: '-i -u= -C= --ignore-environment --unset= --chdir=', operands: 0 }],
  ['nice', { options: `-n= --adjustment= ${DIGIT_OPTIONS}`, operands: 0 }],
  ['ionice', { options: '-c= -n= -t --class= --classdata= --ignore', operands: 0 }],
  ['taskset', { options: '-a -c --all-tasks --cpu-list', operands: 1 }],
  ['time', { options: '-p -v -f= -o=', operands: 0 }],
  ['stdbuf', { options: '-i= -o= -e= --input= --output= --error=', operands: 0 }],
  [
    'timeout',
    { options: '-k= -s= -v --kill-after= --signal= --verbose --foreground --preserve-status', operands: 1 },
  ],
  ['command', BARE],
  ['exec', BARE],
  ['nohup', BARE],
  ['busybox', BARE],
]);

/**
 * The index in `argv` of the program that really runs, past `env` and its like.
 * A wrapper that has an unknown option counts as the program.
 */
export function programIndexOf(argv: readonly string[]): number {
  const wrapper = WRAPPERS.get(basename(argv[0] ?? ''));
  if (!wrapper) return 0;
  const { operands } = parseArguments(argv.slice(1), wrapper.options, true);
  const rest = operands.slice(wrapper.operands);
  // env takes assignments, and a lone `-` for -i.
  const programOffset = rest.findIndex((word) => !/^(\w+=|-$)/.test(word));
  if (programOffset < 0) return 0;
  const wrapped = rest.slice(programOffset);
  return argv.length - wrapped.length + programIndexOf(wrapped);
}
