import { DESCRIPTOR_PATH, readPathsOf, type ReadPath } from '../../commands/programs/read-paths.js';
import { shellCallOf } from '../../commands/shell/shell-call.js';
import { applyEdits, inserting, replacing } from '../../commands/shell/text-edits.js';
import type { PipeCopies } from '../../input/pipe-copies.js';
import type { Program } from '../../model/worker.js';
import { mayRunShellScript, readScript } from '../../workers/shell-scripts.js';

/** Gives the path of a pipe's copy, or nothing where the path is no pipe that is read. */
type CopyOf = (found: ReadPath) => Promise<string | undefined>;

/** The program with a copy in place of each pipe that it names, as in `grep -f <(…)`. */
export async function withPipesCopied<Given extends Program>(
  program: Given,
  pipeCopies: PipeCopies,
): Promise<Given> {
  if (program.shipped) return program;
  const copies: Record<string, string> = {};
  const env = { ...program.env };
  const copyOf: CopyOf = async ({ path, isSurelyRead }) => {
    const copy = await pipeCopies.copyOf(path, isSurelyRead);
    if (!copy) return undefined;
    copies[copy.path] = copy.digest;
    for (const name of variablesNaming(path, program.argv)) env[name] = copy.path;
    return copy.path;
  };
  const argv = await argvWithCopies(program.argv, copyOf);
  return Object.keys(copies).length === 0 ? program : { ...program, argv, env, copies };
}

/** The variables of the environment that hold a path, and that the command expands. */
function variablesNaming(path: string, argv: readonly string[]): string[] {
  const expansions = [...argv.join(' ').matchAll(/\$\{?(\w+)/g)];
  return expansions.map(([, name = '']) => name).filter((name) => process.env[name] === path);
}

/** The pipes are read side by side, since one producer may fill them all, as `tee` does. */
async function argvWithCopies(given: readonly string[], copyOf: CopyOf): Promise<string[]> {
  const argv = [...given];
  const call = shellCallOf(given);
  const scriptIndex = call?.from === 'argument' ? call.scriptIndex : undefined;
  const inArguments = readPathsOf(given)
    .filter(({ index }) => index !== scriptIndex)
    .map(async (found) => {
      const copy = await copyOf(found);
      if (copy !== undefined) argv[found.index] = withPathReplaced(argv[found.index]!, found.path, copy);
    });
  const [inScript] = await Promise.all([scriptWordsWithCopies(given, copyOf), ...inArguments]);
  return inScript ? argv.toSpliced(inScript.index, 1, ...inScript.words) : argv;
}

/** What to put in place of the argument that is, or names, a shell script which reads a pipe. */
async function scriptWordsWithCopies(
  argv: readonly string[],
  copyOf: CopyOf,
): Promise<{ index: number; words: readonly string[] } | undefined> {
  if (!mayRunShellScript(argv)) return undefined;
  const { inlinedFileOf } = await import('../../commands/shell/inlined-file.js');
  const inlined = inlinedFileOf(argv, readScript);
  const inlineArgv = inlined?.argv ?? argv;
  const call = shellCallOf(inlineArgv);
  if (call?.from !== 'argument') return undefined;
  const { scriptIndex } = call;
  const file = inlined && inlineArgv[scriptIndex + 1];
  const script = await scriptWithCopies(inlineArgv[scriptIndex] ?? '', file, copyOf);
  if (script === undefined) return undefined;
  if (!inlined) return { index: scriptIndex, words: [script] };
  const { fileIndex } = inlined;
  return { index: fileIndex, words: inlineArgv.with(scriptIndex, script).slice(fileIndex, scriptIndex + 2) };
}

/** Unset where the script reads no pipe. */
async function scriptWithCopies(
  script: string,
  file: string | undefined,
  copyOf: CopyOf,
): Promise<string | undefined> {
  const { scriptPathsOf } = await import('../../commands/shell/script-paths.js');
  const { paths, descriptors } = scriptPathsOf(script, file);
  const openings = descriptors.map(async (fd) => {
    const copy = await copyOf({ path: `/dev/fd/${fd}`, isSurelyRead: true });
    return copy === undefined ? [] : [inserting(0, `exec ${fd}<${quoted(copy)}; `)];
  });
  const replacements = paths.map(async (found) => {
    const copy = await copyOf(found);
    return copy === undefined
      ? []
      : [replacing(found, quoted(withPathReplaced(found.word, found.path, copy)))];
  });
  const edits = (await Promise.all([...openings, ...replacements])).flat();
  return edits.length === 0 ? undefined : applyEdits(script, edits);
}

/** A descriptor's path may stand in code, and more than once. A FIFO's name is a word's end, as in `f=f`. */
function withPathReplaced(word: string, path: string, copy: string): string {
  if (path.match(DESCRIPTOR_PATH)?.[0] === path)
    return word.replace(DESCRIPTOR_PATH, (found) => (found === path ? copy : found));
  const index = word.lastIndexOf(path);
  return word.slice(0, index) + copy + word.slice(index + path.length);
}

/** Always in quotes, so that an agent can put its own copy's path there. */
function quoted(word: string): string {
  return `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
