import { basename } from 'node:path';
import { DEFAULT_SEARCH_PATH } from '../../model/programs.js';
import { DIGIT_OPTIONS, has, parseArguments, valuesOf, type Arguments } from './arguments.js';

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

/** One wrapper in a command line. */
export interface WrapperCall {
  readonly name: string;
  /** It is a part of the shell, and has no file. */
  readonly isBuiltIn: boolean;
  /** How many words it takes up, with its name. */
  readonly wordCount: number;
  /** Where it searches for the wrapped command, if not on the PATH that it is given. */
  readonly searchPath?: string;
  readonly changesDirectory: boolean;
  readonly clearsEnvironment: boolean;
}

/** The wrappers that a command line starts with. One that has an unknown option counts as the program. */
export function wrappersOf(argv: readonly string[]): WrapperCall[] {
  const [name = '', ...words] = argv;
  const wrapper = WRAPPERS.get(basename(name));
  if (!wrapper) return [];
  const args = parseArguments(words, wrapper.options, true);
  const rest = args.operands.slice(wrapper.operands);
  // env takes assignments, and a lone `-` for -i.
  const programOffset = rest.findIndex((word) => !/^(\w+=|-$)/.test(word));
  if (programOffset < 0) return [];
  const wrapped = rest.slice(programOffset);
  const isEnv = basename(name) === 'env';
  const settings = rest.slice(0, programOffset);
  const call = {
    name,
    isBuiltIn: name === 'command' || name === 'exec',
    wordCount: argv.length - wrapped.length,
    searchPath: isEnv ? searchPathOfEnv(args, settings) : undefined,
    changesDirectory: isEnv && has(args, '-C --chdir'),
    clearsEnvironment: isEnv && clearsAll(args, settings),
  };
  return [call, ...wrappersOf(wrapped)];
}

/** The index in `argv` of the program that really runs, past `env` and its like. */
export function programIndexOf(argv: readonly string[]): number {
  return wrappersOf(argv).reduce((index, { wordCount }) => index + wordCount, 0);
}

function searchPathOfEnv(args: Arguments, settings: readonly string[]): string | undefined {
  const assigned = settings.findLast((setting) => setting.startsWith('PATH='));
  if (assigned !== undefined) return assigned.slice('PATH='.length);
  const unsetsPath = clearsAll(args, settings) || valuesOf(args, '-u --unset').includes('PATH');
  return unsetsPath ? DEFAULT_SEARCH_PATH : undefined;
}

function clearsAll(args: Arguments, settings: readonly string[]): boolean {
  return has(args, '-i --ignore-environment') || settings.includes('-');
}
