import { rowOf } from '../table/index.js';
import { isSplittable } from '../table/row.js';
import { parseArguments, valuesOf } from './arguments.js';
import { namedFilesOf } from './named-files.js';
import { programIndexOf } from './wrappers.js';

/** What could be the path of a file that a command reads. */
export interface ReadPath {
  readonly path: string;
  /** False for a command that is not known, and might as well write there. */
  readonly isSurelyRead: boolean;
}

export interface PathInArgument extends ReadPath {
  readonly index: number;
}

/** What `<(…)` expands to. It may stand anywhere, as in `awk '{getline x < "/dev/fd/63"}'`. */
export const DESCRIPTOR_PATH = /\/(?:dev|proc\/self)\/fd\/\d+/g;
/** The value in `--file=x`, `name=x` or `-vFf./x`. */
const ATTACHED_VALUE = /^(?:[\w-]+=|-[A-Za-z]*?(?=[./])|-[A-Za-z]*?f)(.+)$/s;

/** The paths that a command might read. Files that it plainly writes, patterns and code are left out. */
export function readPathsOf(argv: readonly string[]): PathInArgument[] {
  const programIndex = programIndexOf(argv);
  const notRead = new Set([...namedFilesOf(argv).written, ...programTextsOf(argv.slice(programIndex))]);
  const isSurelyRead = isSplittable(rowOf(argv[programIndex] ?? ''));
  return argv.flatMap((word, index) => {
    if (index <= programIndex) return [];
    const attached = ATTACHED_VALUE.exec(word)?.[1];
    const named = [word, attached].filter((path) => path !== undefined).filter((path) => !notRead.has(path));
    const paths = new Set([...named, ...(word.match(DESCRIPTOR_PATH) ?? [])]);
    return [...paths].map((path) => ({ index, path, isSurelyRead }));
  });
}

/** The arguments that the table knows to be patterns or code. */
function programTextsOf([program = '', ...words]: readonly string[]): string[] {
  const row = rowOf(program);
  if (!isSplittable(row) || !row.textOperands) return [];
  const args = parseArguments(words, row.options, row.stopsAtOperand);
  const count = row.textOperands(args);
  // Where the row does not count them, any operand could be a file.
  const texts = count === Infinity ? [] : args.operands.slice(0, count);
  return [...texts, ...valuesOf(args, '-e --regexp --expression')];
}
