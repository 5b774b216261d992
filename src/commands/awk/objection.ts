import type { Objection } from '../wording/reasons.js';
import { isLineNumber } from './line-numbers.js';
import { parseAwk } from './parse.js';
import { childOf, itemsOf, nodesIn, type Node, type Program } from './syntax.js';
import { tokenize } from './tokens.js';
import { totalsOf } from './totals.js';
import { readsEarlierValue, usesIn, usesInRead, type Use } from './uses.js';
import { isReadUnnamed } from './variables.js';

/** Tokens that read further records, stop the run, or call code that is not analysed. */
const VETOED_TOKENS = new Set(
  'END RS getline exit nextfile rand srand function func switch BEGINFILE ENDFILE @ |'.split(' '),
);
const LINE_NUMBERS = ['NR', 'FNR'];

/**
 * What in an awk program ties one line's output to other lines. If nothing does, it gives the records that a
 * cut must not tear. Unset where the program cannot be read.
 */
export function judgeAwkProgram(text: string): Objection | 'lines' | 'fastq' | undefined {
  const tokens = tokenize(text);
  if (!tokens) return { kind: 'unclosedLiteral' };
  const program = parseAwk(text, tokens);
  const words = tokens.map((token) => token.text);
  // What keeps an END from being merged says more than that there is one.
  const totals = program && words.includes('END') ? totalsOf(program, []) : undefined;
  if (totals && 'kind' in totals) return totals;
  const lineNumber = words.find((word) => LINE_NUMBERS.includes(word));
  const keyword = words.find((word) => VETOED_TOKENS.has(word)) ?? (program ? undefined : lineNumber);
  if (keyword !== undefined) return { kind: 'keyword', keyword };
  return program && judgeRules(program, lineNumber);
}

function judgeRules(program: Program, lineNumber: string | undefined): Objection | 'lines' | 'fastq' {
  const rules = itemsOf(program, 'rule');
  const { byName, hasStartTests, countsReadLines } = lineNumber ? usesInRead(rules) : usesIn(rules);
  const countsLines = hasStartTests || !countsReadLines || LINE_NUMBERS.some((name) => byName.has(name));
  const isSetAtStart = nodesIn(itemsOf(program, 'BEGIN')).some(isLineNumber);
  if (lineNumber && (countsLines || isSetAtStart)) return { kind: 'keyword', keyword: lineNumber };
  if (!nodesIn(itemsOf(program, 'BEGIN')).every(onlyAssignsConstants))
    return { kind: 'keyword', keyword: 'BEGIN' };
  const nodes = nodesIn(rules);
  if (nodes.some(({ kind }) => kind === 'range')) return { kind: 'rangePattern' };
  const [name] = [...byName].find(([each, uses]) => isStateful(each, uses)) ?? [];
  if (name === 'RSTART' || name === 'RLENGTH') return { kind: 'keyword', keyword: 'RSTART' };
  if (name !== undefined) return { kind: 'variable', name };
  if (nodes.some(printsToFile)) return { kind: 'printsToFile' };
  return lineNumber ? 'fastq' : 'lines';
}

function onlyAssignsConstants({ kind }: Node): boolean {
  return ['BEGIN', 'block', 'expression', 'assign', 'variable', 'number', 'string', 'unary'].includes(kind);
}

/** A variable holds no state if it never changes, is never read, or is set anew before each line reads it. */
function isStateful(name: string, uses: readonly Use[]): boolean {
  const roles = new Set(uses.map(({ role }) => role));
  // To read an element makes it, which only `in` or a loop can tell.
  const isChanged = roles.has('index') ? roles.size > 1 : [...roles].some((role) => !/read|test/.test(role));
  return isChanged && (isReadUnnamed(name) || uses.some(readsEarlierValue));
}

/** Works share stderr. */
function printsToFile(node: Node): boolean {
  return node.kind === 'redirect' && childOf(node, 0).name !== '"/dev/stderr"';
}
