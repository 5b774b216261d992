import { forEachChild, parse, type SyntaxNode } from 'unbash';
import { wordsOf } from './syntax.js';

export interface ScriptSteps {
  /** The words of each simple command, at any depth, in the order of the text. */
  readonly commands: string[][];
  /** The targets of its output redirections. */
  readonly written: string[];
}

export function stepsOf(script: string): ScriptSteps {
  const steps: ScriptSteps = { commands: [], written: [] };
  const visit = (node: SyntaxNode): void => {
    if (node.type === 'Command') steps.commands.push(wordsOf(node));
    if (node.type === 'Redirect' && node.operator.includes('>') && node.target)
      steps.written.push(node.target.value);
    forEachChild(node, visit);
  };
  for (const statement of parse(script).commands) visit(statement);
  return steps;
}
