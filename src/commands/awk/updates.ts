// The statements that add to a variable, or keep a maximum or a minimum in it.
import { startTestOf } from './line-numbers.js';
import {
  areSame,
  childOf,
  haveSameChildren,
  isPure,
  nodesIn,
  operandsOf,
  withoutParentheses,
  type Node,
} from './syntax.js';

export interface Addition {
  readonly statement: Node;
  readonly target: Node;
  /** Unset for `++` and `--`. */
  readonly addend?: Node;
  readonly subtracts: boolean;
}

/** Such as `if (!(k in most) || $2 > most[k]) {most[k] = $2; name[k] = $1}`. */
export interface Extreme {
  readonly target: Node;
  /** The conditions before `test`, which know nothing of the target. */
  readonly conditions: readonly Node[];
  /** The comparison, with its guards. */
  readonly test: Node;
  /** The target changes where the test is false, as in `max = max > $1 ? max : $1`. */
  readonly isNegated: boolean;
  /** What makes the first value count, whatever it is. */
  readonly guards: readonly Guard[];
  /** The comparison's two sides, and the value that is then stored. Any of them may have a `+ 0`. */
  readonly compared: Node;
  readonly best: Node;
  readonly stored: Node;
  /** A tie changes nothing, and the greater value wins. */
  readonly isStrictMaximum: boolean;
  /** The other assignments that are made with it. */
  readonly companions: readonly Node[];
}

/** `min == ""`, `!(key in min)` and `NR == 1`. */
type Guard = 'empty' | 'absent' | 'early';

/** Reads `x++`, `x += e`, `x = x + e` and their like. */
export function additionOf(statement: Node): Addition | undefined {
  const change = childOf(statement, 0);
  const [target, value] = change.children;
  if (!target || !isNamed(target) || !change.children.every(isPure)) return undefined;
  const subtracts = change.name.startsWith('-');
  if (change.kind === 'increment') return { statement, target, subtracts };
  if (change.kind !== 'assign' || !value) return undefined;
  if (change.name === '+=' || change.name === '-=') return { statement, target, addend: value, subtracts };
  const { kind, name, children } = withoutParentheses(value);
  const side = children.findIndex((operand) => areSame(operand, target));
  const isAddition = kind === 'binary' && (name === '+' ? side >= 0 : name === '-' && side === 0);
  if (change.name !== '=' || !isAddition) return undefined;
  return { statement, target, addend: children[1 - side], subtracts: name === '-' };
}

/** Reads an `if`, a rule, or an assignment of a `?:`. */
export function extremeOf(statement: Node): Extreme | undefined {
  if (statement.kind === 'expression') return chosenExtremeOf(childOf(statement, 0));
  const body = childOf(statement, 1);
  const statements = body.kind === 'block' ? body.children : [body];
  const assignments = statements.map((each) => (each.kind === 'expression' ? childOf(each, 0) : each));
  if (childOf(statement, 2).kind !== 'empty' || !assignments.every(isPlainAssignment)) return undefined;
  const conditions = operandsOf(childOf(statement, 0), '&&');
  const test = conditions.pop()!;
  const tested = new Set(nodesIn([test]).map(({ name }) => name));
  const update = assignments.find((assignment) => tested.has(childOf(assignment, 0).name));
  const extreme = update && testedExtremeOf(childOf(update, 0), test, childOf(update, 1));
  if (!extreme) return undefined;
  const companions = assignments.filter((assignment) => assignment !== update);
  const hasSameKey = (companion: Node): boolean => haveSameChildren(childOf(companion, 0), extreme.target);
  const canRunAgain = companions.every(hasSameKey) && !nodesIn(companions).some(mayFail);
  return canRunAgain ? { ...extreme, conditions, companions } : undefined;
}

/** A work, and the last run, take some lines for the best so far that the serial run does not. */
function mayFail(node: Node): boolean {
  if (node.kind === 'field') return !['number', 'variable'].includes(childOf(node, 0).kind);
  return node.kind === 'binary' && ['/', '%'].includes(node.name) && childOf(node, 1).kind !== 'number';
}

function chosenExtremeOf(assignment: Node): Extreme | undefined {
  if (!isPlainAssignment(assignment)) return undefined;
  const target = childOf(assignment, 0);
  const choice = withoutParentheses(childOf(assignment, 1));
  if (choice.kind !== 'ternary') return undefined;
  const isNegated = areSame(childOf(choice, 1), target);
  if (!isNegated && !areSame(childOf(choice, 2), target)) return undefined;
  const extreme = testedExtremeOf(target, childOf(choice, 0), childOf(choice, isNegated ? 2 : 1));
  // The awks differ in whether an assignment makes its element before or after it has its value.
  if (!extreme || extreme.guards.includes('absent')) return undefined;
  if (!isNegated) return extreme;
  return extreme.guards.length === 0 ? { ...extreme, isNegated, isStrictMaximum: false } : undefined;
}

function testedExtremeOf(target: Node, test: Node, stored: Node): Extreme | undefined {
  const operands = operandsOf(test, '||');
  const guards = operands.flatMap((operand) => guardOf(operand, target) ?? []);
  const comparison = operands.find((operand) => !guardOf(operand, target));
  if (guards.length !== operands.length - 1 || comparison?.kind !== 'binary') return undefined;
  const side = comparison.children.findIndex((operand) => areSame(withoutPlusZero(operand), target));
  if (!['<', '<=', '>', '>='].includes(comparison.name) || side < 0) return undefined;
  const compared = childOf(comparison, 1 - side);
  if (!areSame(withoutPlusZero(compared), withoutPlusZero(stored))) return undefined;
  return {
    target,
    conditions: [],
    test,
    isNegated: false,
    guards,
    compared,
    best: childOf(comparison, side),
    stored,
    isStrictMaximum: comparison.name === (side === 0 ? '<' : '>'),
    companions: [],
  };
}

function guardOf(operand: Node, target: Node): Guard | undefined {
  const { kind, name } = operand;
  if (kind === 'binary' && name === '==' && childOf(operand, 1).name === '""')
    return areSame(childOf(operand, 0), target) ? 'empty' : undefined;
  if (kind === 'unary' && name === '!') {
    const test = withoutParentheses(childOf(operand, 0));
    return test.kind === 'in' && test.name === target.name && haveSameChildren(test, target)
      ? 'absent'
      : undefined;
  }
  return target.kind === 'variable' && startTestOf(operand)?.isTrueLater === false ? 'early' : undefined;
}

export function withoutPlusZero(expression: Node): Node {
  const node = withoutParentheses(expression);
  const zero = node.children.findIndex(({ kind, name }) => kind === 'number' && name === '0');
  const addsZero = node.kind === 'binary' && node.name === '+' && zero >= 0;
  return addsZero ? withoutParentheses(childOf(node, 1 - zero)) : node;
}

function isPlainAssignment(node: Node): boolean {
  return (
    node.kind === 'assign' && node.name === '=' && isNamed(childOf(node, 0)) && node.children.every(isPure)
  );
}

/** Whether a target is a variable of the program's, or an element of one. */
function isNamed({ kind, name }: Node): boolean {
  return (kind === 'variable' || kind === 'element') && name !== 'NF';
}
