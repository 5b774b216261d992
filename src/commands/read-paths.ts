import { basename } from 'node:path';
import { parseArguments, valuesOf } from './arguments.js';
import { namedFilesOf } from './named-files.js';
import { KNOWN } from './table.js';
import { programIndexOf } from './wrappers.js';

/** A part of an argument that could be the path of a file that the command reads. */
export interface PathInArgument {
  readonly index: number;
  readonly path: string;
}

/** What `<(…)` expands to. It may stand anywhere, as in `awk '{getline x < "/dev/fd/63"}'`. */
const DESCRIPTOR_PATH = /\/(?:dev|proc\/self)\/fd\/\d+/g;
/** The value in `--file=x`, `name=x` or `-vFf./x`. */
const ATTACHED_VALUE = /^(?:[\w-]+=|-[A-Za-z]*?(?=[./])|-[A-Za-z]*?f)(.+)$/s;

/** Leaves out the files that the command plainly writes, and a known command's patterns and programs. */
export function readPathsOf(argv: readonly string[]): PathInArgument[] {
  const programIndex = programIndexOf(argv);
  const notRead = new Set([...namedFilesOf(argv).written, ...programTextsOf(argv.slice(programIndex))]);
  return argv.flatMap((word, index) => {
    if (index <= programIndex) return [];
    const attached = ATTACHED_VALUE.exec(word)?.[1];
    const named = [word, attached].filter((path) => path !== undefined).filter((path) => !notRead.has(path));
    const paths = new Set([...named, ...(word.match(DESCRIPTOR_PATH) ?? [])]);
    return [...paths].map((path) => ({ index, path }));
  });
}

function programTextsOf([program = '', ...words]: readonly string[]): string[] {
  const known = KNOWN.get(basename(program));
  if (!known?.operands) return [];
  const args = parseArguments(words, known.options ?? '', known.stopsAtOperand);
  const programs = args.operands.slice(0, known.operands(args) === Infinity ? 0 : known.operands(args));
  return [...programs, ...valuesOf(args, '-e --regexp --expression')];
}
