import { parse } from 'unbash';
import { likelyValueOf, scopeOf } from './likely-values.js';
import { descendantsOf, wordsOf } from './syntax.js';

export interface ScriptSteps {
  /** The words of each simple command, at any depth, in the order of the text. */
  readonly commands: string[][];
  /** The targets of its input redirections, and of its output redirections. */
  readonly read: string[];
  readonly written: string[];
}

/** Each word is given as it most likely expands. `file` is where the script lies, if it has one. */
export function stepsOf(script: string, file?: string): ScriptSteps {
  const steps: ScriptSteps = { commands: [], read: [], written: [] };
  const nodes = descendantsOf(parse(script));
  const scope = scopeOf(nodes, file);
  for (const node of nodes) {
    if (node.type === 'Command') steps.commands.push(wordsOf(node).map((word) => likelyValueOf(word, scope)));
    if (node.type !== 'Redirect' || !node.target) continue;
    if (node.operator.includes('>')) steps.written.push(likelyValueOf(node.target.value, scope));
    else if (node.operator === '<') steps.read.push(likelyValueOf(node.target.value, scope));
  }
  return steps;
}
