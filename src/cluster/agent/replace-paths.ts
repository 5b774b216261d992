import type { Program } from '../../model/worker.js';

/** What comes before the tail of a longer path, as in `s/ref/alt/`. An option such as `-f` is not that. */
const WORD_BEFORE = String.raw`(?<![\w.-])[\w.][\w.-]*`;

/** The program with the agent's path in place of each of the client's, in its arguments and variables. */
export function withPathsReplaced<Given extends Program>(
  program: Given,
  agentsPaths: ReadonlyMap<string, string>,
): Given {
  if (agentsPaths.size === 0) return program;
  // The longest comes first, since one path may start with another.
  const clientsPaths = [...agentsPaths.keys()].sort((one, other) => other.length - one.length);
  const patterns = clientsPaths.map((path) => path.replace(/\W/g, '\\$&'));
  const anyPath = new RegExp(`(?<!${WORD_BEFORE})(?:${patterns.join('|')})(?![\\w.-])`, 'g');
  const replace = (text: string): string => text.replace(anyPath, (path) => agentsPaths.get(path) ?? path);
  const variables = Object.entries(program.env ?? {}).map(([name, value]) => [name, replace(value)]);
  return { ...program, argv: program.argv.map(replace), env: Object.fromEntries(variables) };
}
