// The uses of NR that a work can answer without knowing how many lines came before it.
import { childOf, wholeNumberOf, withoutParentheses, type Node } from './syntax.js';

/** A FASTQ read has this many lines. */
export const READ_LINES = 4;

/** A test such as `NR > 1`, which has one answer for all lines but the first few. */
export interface StartTest {
  /** How many lines may get another answer. */
  readonly earlyLines: number;
  readonly isTrueLater: boolean;
}

export function isLineNumber({ kind, name }: Node): boolean {
  return kind === 'variable' && (name === 'NR' || name === 'FNR');
}

export function startTestOf(node: Node): StartTest | undefined {
  if (node.kind !== 'binary' || !isLineNumber(childOf(node, 0))) return undefined;
  const line = wholeNumberOf(childOf(node, 1));
  if (line === undefined || !['<', '<=', '==', '!=', '>=', '>'].includes(node.name)) return undefined;
  const earlyLines = node.name === '<' || node.name === '>=' ? Math.max(0, line - 1) : line;
  return { earlyLines, isTrueLater: ['!=', '>=', '>'].includes(node.name) };
}

/**
 * For an expression such as `NR % 4` or `(NR - 2) % 4 == 0`: its value on a line of a read, from 1. Unset for
 * any other expression.
 */
export function valueInRead(node: Node, line: number): number | undefined {
  if (node.kind !== 'binary') return undefined;
  if (node.name === '%') return remainderOf(node, line, ['+']);
  const compared = wholeNumberOf(childOf(node, 1));
  if ((node.name !== '==' && node.name !== '!=') || compared === undefined) return undefined;
  // A difference is negative in the first read, where its remainder differs unless that is 0.
  const remainder = remainderOf(
    withoutParentheses(childOf(node, 0)),
    line,
    compared === 0 ? ['+', '-'] : ['+'],
  );
  return remainder === undefined ? undefined : Number((remainder === compared) === (node.name === '=='));
}

function remainderOf(node: Node, line: number, signs: readonly string[]): number | undefined {
  if (node.kind !== 'binary' || node.name !== '%') return undefined;
  const divisor = wholeNumberOf(childOf(node, 1));
  if (!divisor || READ_LINES % divisor !== 0) return undefined;
  const dividend = withoutParentheses(childOf(node, 0));
  if (isLineNumber(dividend)) return line % divisor;
  const isShifted = dividend.kind === 'binary' && signs.includes(dividend.name);
  const shift = isShifted && isLineNumber(childOf(dividend, 0)) && wholeNumberOf(childOf(dividend, 1));
  if (typeof shift !== 'number') return undefined;
  return (dividend.name === '+' ? line + shift : line - shift) % divisor;
}

/** What NR alone says of a condition after the first few lines, and on `lineOfRead` where that is given. */
export function truthOf(condition: Node, lineOfRead?: number): boolean | undefined {
  const node = withoutParentheses(condition);
  if (node.kind === 'empty') return true;
  if (node.kind === 'unary' && node.name === '!') {
    const truth = truthOf(childOf(node, 0), lineOfRead);
    return truth === undefined ? undefined : !truth;
  }
  if (node.kind === 'binary' && (node.name === '&&' || node.name === '||')) {
    const decisive = node.name === '||';
    const truths = node.children.map((operand) => truthOf(operand, lineOfRead));
    if (truths.includes(decisive)) return decisive;
    return truths.includes(undefined) ? undefined : !decisive;
  }
  if (lineOfRead === undefined) return startTestOf(node)?.isTrueLater;
  const value = valueInRead(node, lineOfRead);
  return value === undefined ? undefined : value !== 0;
}
