import {
  forEachChild,
  type Command,
  type CommandArgument,
  type CommandNode,
  type PipelineNode,
  type Statement,
  type SyntaxNode,
} from 'unbash';

/** Stands in a word for whatever the shell would expand there. */
const EXPANSION = '\0';

export function pipelinesOf({ command }: Statement): readonly PipelineNode[] {
  return command.type === 'AndOr' ? command.commands : [command];
}

export function commandsOf(pipeline: PipelineNode): readonly CommandNode[] {
  return pipeline.type === 'Pipeline' ? pipeline.commands : [pipeline];
}

/** A command's name and arguments. */
export function wordNodesOf(command: Command): CommandArgument[] {
  return [...(command.name ? [command.name] : []), ...command.args];
}

/** A command's words. One that is known only when the script runs holds a NUL. */
export function wordsOf(command: Command): string[] {
  return wordNodesOf(command).map((word) =>
    word.type === 'Word' ? `${word.value}${expands(word) ? EXPANSION : ''}` : word.text,
  );
}

export function expands(node: SyntaxNode): boolean {
  let found = /Expansion$|Substitution$/.test(node.type);
  forEachChild(node, (child) => (found ||= expands(child)));
  return found;
}

export function isFixed(word: string): boolean {
  return !word.includes(EXPANSION);
}

/** Every node under `root`, in the text's order. The nodes that `isLeaf` picks are given, but not entered. */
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
