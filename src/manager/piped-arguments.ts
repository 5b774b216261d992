import { readPathsOf } from '../commands/read-paths.js';
import { shellCallOf } from '../commands/shell-call.js';
import { applyEdits, replacing, type Edit } from '../commands/text-edits.js';
import type { PipeCopies } from '../input/pipe-copies.js';
import type { Program } from '../model/worker.js';

/** The program with a copy in place of each pipe that it names, as in `grep -f <(…)`. */
export async function withPipesCopied<Given extends Program>(
  program: Given,
  pipeCopies: PipeCopies,
): Promise<Given> {
  if (program.shipped) return program;
  const copies: Record<string, string> = {};
  const copyOf = async (path: string): Promise<string | undefined> => {
    const copy = await pipeCopies.copyOf(path);
    if (copy) copies[copy.path] = copy.digest;
    return copy?.path;
  };
  const argv = [...program.argv];
  const env = { ...program.env };
  const call = shellCallOf(argv);
  const scriptIndex = call?.from === 'argument' ? call.scriptIndex : undefined;

  // The pipes are read side by side, since one producer may fill them all, as `tee` does.
  const replacements = readPathsOf(argv)
    .filter(({ index }) => index !== scriptIndex)
    .map(async ({ index, path }) => {
      const copy = await copyOf(path);
      if (copy !== undefined) argv[index] = withLastReplaced(argv[index]!, path, copy);
    });
  if (scriptIndex !== undefined) {
    const script = argv[scriptIndex]!;
    const { paths, variables } = (await import('../commands/script-paths.js')).scriptPathsOf(script);
    const edits: Edit[] = [];
    const inWords = paths.map(async (found) => {
      const copy = await copyOf(found.path);
      if (copy !== undefined)
        edits.push(replacing(found, quoted(withLastReplaced(found.word, found.path, copy))));
    });
    const inVariables = variables.map(async (name) => {
      const copy = await copyOf(process.env[name] ?? '');
      if (copy !== undefined) env[name] = copy;
    });
    const inScript = Promise.all([...inWords, ...inVariables]);
    replacements.push(inScript.then(() => void (argv[scriptIndex] = applyEdits(script, edits))));
  }
  await Promise.all(replacements);
  return Object.keys(copies).length === 0 ? program : { ...program, argv, env, copies };
}

function withLastReplaced(word: string, path: string, copy: string): string {
  const index = word.lastIndexOf(path);
  return word.slice(0, index) + copy + word.slice(index + path.length);
}

/** Always in quotes, so that an agent can put its own copy's path there. */
function quoted(word: string): string {
  return `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
