import { basename } from 'node:path';
import { programIndexOf, wrappersOf } from '../programs/wrappers.js';
import { shellCallOf } from './shell-call.js';

export interface ScriptFile {
  /** For a program, where `PATH` has led. */
  readonly path: string;
  readonly text: string;
}

/** Gives nothing where the file is no shell script. A `program` is one that is run by its `#!` line. */
export type ReadScript = (name: string, role: 'program' | 'argument') => ScriptFile | undefined;

/** A command that means the same as one that runs a script file, and has the file's text as an argument. */
export interface InlinedFile {
  /** The script is followed by the file's path, which is its `$0`. */
  readonly argv: readonly string[];
  /** Where the file was named in the given command. Everything new in `argv` starts here. */
  readonly fileIndex: number;
}

/** The interpreter, and the one argument that the kernel would pass it. */
const SHEBANG = /^#![ \t]*(\S+)[ \t]*(.*?)[ \t]*\n/;
/** bash sets this variable only in a file. The group is the brace. */
const OWN_PATH = /\$(\{?)BASH_SOURCE(?:\[0\])?(?![\w[])/g;

/** For `sh job.sh` or `./job.sh`. */
export function inlinedFileOf(given: readonly string[], readScript: ReadScript): InlinedFile | undefined {
  // After `env -C`, a path leads somewhere else, and so may a name after `env -i` or `env PATH=…`.
  const mayLeadElsewhere = wrappersOf(given).some(
    ({ changesDirectory, searchPath }) => changesDirectory || searchPath !== undefined,
  );
  if (mayLeadElsewhere) return undefined;
  const givenCall = shellCallOf(given);
  if (givenCall?.from === 'argument') return undefined;
  const fileIndex = givenCall?.scriptIndex ?? programIndexOf(given);
  const file = readScript(given[fileIndex] ?? '', givenCall ? 'argument' : 'program');
  if (!file) return undefined;
  const interpreter = givenCall ? [] : interpreterOf(file.text);
  const argv = given.toSpliced(fileIndex, 1, ...interpreter, file.path);
  const call = shellCallOf(argv);
  const pathIndex = fileIndex + interpreter.length;
  if (call?.from !== 'file' || call.scriptIndex !== pathIndex || argv[pathIndex - 1] === '--')
    return undefined;
  const script = file.text.replace(OWN_PATH, (_, brace: string) => `$${brace}0`);
  return { argv: argv.toSpliced(pathIndex, 0, '-c', script), fileIndex };
}

function interpreterOf(text: string): string[] {
  const [, interpreter, argument = ''] = SHEBANG.exec(text) ?? [];
  // A file with no `#!` line is run by a shell.
  if (interpreter === undefined) return ['/bin/sh'];
  if (/^-{0,2}$/.test(argument)) return [interpreter];
  const isSplit = basename(interpreter) === 'env' && /^-S[\w\s=/.-]+$/.test(argument);
  return [interpreter, ...(isSplit ? argument.slice(2).trim().split(/\s+/) : [argument])];
}
