import {
  forEachChild,
  type Command,
  type CommandArgument,
  type CommandNode,
  type PipelineNode,
  type Statement,
  type SyntaxNode,
} from 'unbash';
import type { Span } from './text-edits.js';

/** Marks a word that the shell would expand. No real argument can hold it. */
const EXPANSION = '\0';

export function pipelinesOf({ command }: Statement): readonly PipelineNode[] {
  return command.type === 'AndOr' ? command.commands : [command];
}

export function commandsOf(pipeline: PipelineNode): readonly CommandNode[] {
  return pipeline.type === 'Pipeline' ? pipeline.commands : [pipeline];
}

export function textOf({ pos, end }: Span, script: string): string {
  return script.slice(pos, end);
}

/** A command's name and arguments. */
export function wordNodesOf(command: Command): CommandArgument[] {
  return [...(command.name ? [command.name] : []), ...command.args];
}

/** A command's words. A word that the shell has yet to expand gets a NUL at its end. */
export function wordsOf(command: Command): string[] {
  return wordNodesOf(command).map((word) =>
    word.type === 'Word' ? `${word.value}${expands(word) ? EXPANSION : ''}` : word.text,
  );
}

/** Whether the shell would expand or substitute anything in a node. */
export function expands(node: SyntaxNode): boolean {
  return [node, ...descendantsOf(node)].some(({ type }) => /Expansion$|Substitution$/.test(type));
}

/** Whether a word from `wordsOf` is the same in every run. */
export function isFixed(word: string): boolean {
  return !word.includes(EXPANSION);
}

/** Every node under `root`, in the text's order, but none under a node that `isLeaf` picks. */
export function descendantsOf(
  root: SyntaxNode,
  isLeaf: (node: SyntaxNode) => boolean = () => false,
): SyntaxNode[] {
  const found: SyntaxNode[] = [];
  const visit = (node: SyntaxNode): void => {
    found.push(node);
    if (!isLeaf(node)) forEachChild(node, visit);
  };
  forEachChild(root, visit);
  return found;
}

export function isSubstitution({ type }: SyntaxNode): boolean {
  return type === 'CommandExpansion' || type === 'ProcessSubstitution';
}
