import { parse } from 'unbash';
import { shellCallOf } from '../shell-call.js';
import { descendantsOf } from '../syntax.js';
import { applyEdits, replacing } from '../text-edits.js';
import { programIndexOf } from '../wrappers.js';

/**
 * Gives a file's text, or nothing where it is no script that could be passed as an argument.
 * A `program` is one that the command runs by its `#!` line.
 */
export type ReadScript = (path: string, role: 'program' | 'argument') => string | undefined;

/** The interpreter, and the one argument that the kernel would pass it. */
const SHEBANG = /^#![ \t]*(\S+)(?:[ \t]+(\S+))?[ \t]*\n/;
/** A script that uses one of these could tell that it no longer runs from a file. */
const KNOWS_ITS_FILE = /\b(BASH_SOURCE|BASH_LINENO|BASH_ARGV0?|FUNCNAME|caller)\b/;

/** For `sh job.sh` or `./job.sh`, a command that means the same and has the script's text as an argument. */
export function asInlineScript(given: readonly string[], readScript: ReadScript): string[] | undefined {
  // After `env -C`, a path leads somewhere else.
  if (given.slice(0, programIndexOf(given)).some((word) => /^(-C|--chdir)/.test(word))) return undefined;
  const argv = shellCallOf(given) ? given : withInterpreter(given, readScript);
  const call = argv && shellCallOf(argv);
  if (!argv || call?.from !== 'file' || argv[call.scriptIndex - 1] === '--') return undefined;
  const text = readScript(argv[call.scriptIndex] ?? '', 'argument');
  const script = text === undefined ? undefined : withOwnNameAsZero(text);
  if (script === undefined || KNOWS_ITS_FILE.test(script)) return undefined;
  // The path follows the script, and so is its `$0`.
  return argv.toSpliced(call.scriptIndex, 0, '-c', script);
}

function withInterpreter(argv: readonly string[], readScript: ReadScript): string[] | undefined {
  const programIndex = programIndexOf(argv);
  const program = argv[programIndex] ?? '';
  const text = program.includes('/') ? readScript(program, 'program') : undefined;
  const [, interpreter, argument] = SHEBANG.exec(text ?? '') ?? [];
  if (interpreter === undefined) return undefined;
  return argv.toSpliced(programIndex, 0, interpreter, ...(argument === undefined ? [] : [argument]));
}

/** In the script that bash was started with, `${BASH_SOURCE[0]}` is `$0`. */
function withOwnNameAsZero(text: string): string {
  if (!text.includes('BASH_SOURCE')) return text;
  const edits = descendantsOf(parse(text)).flatMap((node) => {
    const isExpansion = node.type === 'SimpleExpansion' || node.type === 'ParameterExpansion';
    const name = isExpansion ? /^\$(\{?)BASH_SOURCE(\[0\])?(?![\w[])/.exec(node.text) : null;
    if (!name || !text.startsWith(name[0], node.pos)) return [];
    return [replacing({ pos: node.pos, end: node.pos + name[0].length }, `$${name[1]}0`)];
  });
  return applyEdits(text, edits);
}
