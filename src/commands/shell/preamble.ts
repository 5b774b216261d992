import type { PipelineNode, Statement } from 'unbash';
import { descendantsOf, isSubstitution, pipelinesOf, wordsOf } from './syntax.js';

/** The commands that only change the shell's own state. The empty name is a statement of assignments. */
const SETTINGS = new Set(['', 'cd', 'export', 'set', 'unset']);
/** An expansion whose value is not the same in another shell. */
const VARYING = /\$\{?([\d@*$!]|(S?RANDOM|BASHPID|SECONDS|EPOCH\w+|GANGSAW_\w+)\b)/;

/**
 * The text before a script's last pipeline, where all that it does is done just as well again in another
 * shell. Unset for any other script.
 */
export function preambleOf(statements: readonly Statement[], script: string): string | undefined {
  const earlier = statements.flatMap(pipelinesOf);
  const main = earlier.pop();
  if (!main || (main.type === 'Pipeline' && main.prefixes.length > 0)) return undefined;
  const preamble = script.slice(0, main.pos);
  const isPlain = statements.every(runsInOrder) && earlier.every(isSetting) && !VARYING.test(preamble);
  return isPlain ? preamble : undefined;
}

function runsInOrder({ background, command }: Statement): boolean {
  return (
    !background && (command.type !== 'AndOr' || command.operators.every((operator) => operator === '&&'))
  );
}

function isSetting(node: PipelineNode): boolean {
  if (node.type !== 'Command' || node.redirects.length > 0) return false;
  const [name = '', ...words] = wordsOf(node);
  const prints = /^(set|export|cd -|export -p|set [-+]o)$/.test([name, ...words].join(' '));
  return SETTINGS.has(name) && !prints && !descendantsOf(node).some(isSubstitution);
}
