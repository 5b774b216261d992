// The syntax tree of an awk program.

export type Kind =
  /** `name` is the literal as it was typed. */
  | 'number'
  | 'string'
  | 'regex'
  /** `name` is the variable's. The children of `element` and of `in` are the subscripts. */
  | 'variable'
  | 'element'
  | 'in'
  | 'field'
  | 'group'
  | 'call'
  | 'getline'
  /** `name` is the operator, which is empty for a concatenation. A target is the first child. */
  | 'assign'
  | 'increment'
  | 'unary'
  | 'binary'
  | 'ternary'
  /** A part that was left out, such as a rule's pattern or an `else`. */
  | 'empty'
  | 'block'
  | 'expression'
  /** The condition and both branches. A `rule` is an `if` whose action, where it is left out, prints. */
  | 'if'
  | 'rule'
  /** The start, the condition, the step and the body of a `for` or a `while`; the body and the condition. */
  | 'loop'
  | 'do'
  /** The loop's variable, the array and the body. */
  | 'forIn'
  /** `name` is the keyword. A `print`'s last child may be a `redirect`. */
  | 'print'
  | 'redirect'
  | 'delete'
  | 'jump'
  | 'range'
  | 'BEGIN'
  | 'END'
  /** The parameters, and then the body. */
  | 'function'
  | 'program';

export interface Node {
  readonly kind: Kind;
  readonly name: string;
  readonly children: readonly Node[];
  /** Half-open offsets in the program's text. A statement includes its semicolon. */
  readonly start: number;
  readonly end: number;
}

export interface Program {
  readonly text: string;
  readonly root: Node;
}

/** Gives a node's new text from its old one, in which the edits of its children have been made. */
export type Edits = Map<Node, (text: string) => string>;

/** The functions that fill an array, with those arguments' positions from 0. */
export const FILLED_ARGUMENTS = new Map([
  ['split', [1, 3]],
  ['patsplit', [1, 3]],
  ['asort', [1]],
  ['asorti', [1]],
  ['match', [2]],
]);

export function isSubstitution({ kind, name }: Node): boolean {
  return kind === 'call' && (name === 'sub' || name === 'gsub');
}

/** A child that the node's kind provides for. */
export function childOf({ children }: Node, index: number): Node {
  return children.at(index)!;
}

/** The nodes, and all below them. */
export function nodesIn(roots: readonly Node[]): Node[] {
  const nodes = [...roots];
  for (const { children } of nodes) for (const child of children) nodes.push(child);
  return nodes;
}

export function itemsOf({ root }: Program, ...kinds: readonly Kind[]): Node[] {
  return root.children.filter(({ kind }) => kinds.includes(kind));
}

export function withoutParentheses(node: Node): Node {
  return node.kind === 'group' && node.children.length === 1 ? withoutParentheses(childOf(node, 0)) : node;
}

/** The operands of a chain of `&&` or of `||`. Any other expression is its own only operand. */
export function operandsOf(node: Node, operator: '&&' | '||'): Node[] {
  const { kind, name, children } = withoutParentheses(node);
  const isChain = kind === 'binary' && name === operator;
  return isChain ? children.flatMap((child) => operandsOf(child, operator)) : [withoutParentheses(node)];
}

/** Whether two expressions differ only in blanks and parentheses. */
export function areSame(one: Node, other: Node): boolean {
  const [left, right] = [withoutParentheses(one), withoutParentheses(other)];
  return left.kind === right.kind && left.name === right.name && haveSameChildren(left, right);
}

export function haveSameChildren({ children }: Node, other: Node): boolean {
  const isSame = (child: Node, index: number): boolean => areSame(child, childOf(other, index));
  return children.length === other.children.length && children.every(isSame);
}

/** Whether an expression changes no variable and no field. */
export function isPure(expression: Node): boolean {
  return !nodesIn([expression]).some(
    (node) =>
      ['assign', 'increment', 'getline'].includes(node.kind) ||
      isSubstitution(node) ||
      (node.kind === 'call' && FILLED_ARGUMENTS.has(node.name)),
  );
}

/** Unset unless the node is a whole number of a few digits. gawk reads one with a leading 0 as octal. */
export function wholeNumberOf(node: Node): number | undefined {
  return node.kind === 'number' && /^(0|[1-9]\d{0,8})(\.0*)?$/.test(node.name)
    ? Number(node.name)
    : undefined;
}

export function textOf({ text }: Program, root: Node, edits: Edits): string {
  const edited = (node: Node): string => {
    const parts: string[] = [];
    let copiedTo = node.start;
    for (const child of node.children.filter(({ kind }) => kind !== 'empty')) {
      parts.push(text.slice(copiedTo, child.start), edited(child));
      copiedTo = child.end;
    }
    const whole = parts.join('') + text.slice(copiedTo, node.end);
    return edits.get(node)?.(whole) ?? whole;
  };
  return edited(root);
}
