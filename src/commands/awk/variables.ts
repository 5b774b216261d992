import type { TokenIndex } from './token-index.js';
import { STATEMENT_BOUNDARIES } from './tokens.js';

const INCREMENTS = new Set(['++', '--']);
const COMPOUND_ASSIGNMENTS = new Set(['+=', '-=', '*=', '/=', '%=', '^=', '**=']);
const CONDITIONS = new Set(['if', 'while', 'for']);
const OUTPUT_SEPARATORS = new Set(['OFS', 'ORS']);
/** awk's own variables have names such as FS and SUBSEP. */
const BUILT_IN_NAME = /^[A-Z]{2,}$/;
/** The functions that fill an array, with that argument's position from 0. */
const ARRAY_ARGUMENTS = new Map([
  ['split', 1],
  ['patsplit', 1],
  ['asort', 1],
  ['asorti', 1],
  ['match', 2],
]);
/** The position from 0 of the argument that `sub` and `gsub` change. */
const SUBSTITUTION_TARGET = 2;

/** The first variable through which one line could affect the output for a later line. */
export function findStatefulVariable(code: TokenIndex): string | undefined {
  for (const [name, uses] of code.usesByName) {
    if (isStateful(code, name, uses)) return name;
  }
  return undefined;
}

/** A variable holds no state if it never changes, is never read, or is set anew before each line reads it. */
function isStateful(code: TokenIndex, name: string, uses: readonly number[]): boolean {
  // awk sets NF anew for each line.
  if (name === 'NF') return false;
  if (!uses.some((use) => isWrite(code, use))) return false;
  if (OUTPUT_SEPARATORS.has(name)) return !isSetBeforeReads(code, uses, separatorReadsOf(code, name));
  // awk reads a variable such as FS before the program's first statement can set it.
  if (BUILT_IN_NAME.test(name)) return true;
  if (uses.every((use) => isUpdateStatement(code, use))) return false;
  return !isSetBeforeReads(code, uses, uses);
}

/** The positions at which awk reads OFS or ORS: each `print`, and each change of a field or of NF. */
function separatorReadsOf(code: TokenIndex, name: string): number[] {
  const readsSeparators = (token: string, index: number): boolean =>
    token === 'print' ||
    (token === '$' && changesField(code, index)) ||
    (token === 'NF' && isWrite(code, index));
  const reads = code.tokens.flatMap((token, index) => (readsSeparators(token, index) ? [index] : []));
  // A last pattern with no action, as in `{…} 1`, prints the record and ORS.
  const lastToken = code.tokens.findLastIndex((token) => token !== ';' && token !== '\n');
  return name === 'OFS' || code.tokenAt(lastToken) === '}' ? reads : [...reads, lastToken];
}

/** Whether the field whose `$` is at a position may be changed there. A computed field is taken to be. */
function changesField(code: TokenIndex, dollar: number): boolean {
  const next = code.tokenAt(dollar + 2);
  const isSubstituted = /^g?sub$/.test(code.callAround(dollar)?.name ?? '');
  const isComputed = !/^\w/.test(code.tokenAt(dollar + 1)) || next === '[';
  const isIncremented = INCREMENTS.has(next) || INCREMENTS.has(code.tokenAt(dollar - 1));
  return isSubstituted || isComputed || isIncremented || next === '=' || COMPOUND_ASSIGNMENTS.has(next);
}

/** Whether a variable's first use sets it without condition, and all `reads` follow in the same block. */
function isSetBeforeReads(code: TokenIndex, uses: readonly number[], reads: readonly number[]): boolean {
  const firstUse = uses[0];
  const firstRead = reads[0];
  const lastRead = reads.at(-1);
  if (firstUse === undefined || firstRead === undefined || lastRead === undefined) return false;
  if (!isAssignmentStatement(code, firstUse)) return false;
  const statementEnd = code.statementEnd(firstUse);
  const isUsedAgainInStatement = uses.some((use) => use > firstUse && use < statementEnd);
  // Such as `x = x $1`, which reads the value that the line before left.
  if (code.tokenAt(firstUse + 1) === '=' && isUsedAgainInStatement) return false;
  // `for (x in a)` leaves x as it was where the array is empty.
  if (code.tokenAt(firstUse + 1) === 'in') return isUsedOnlyInLoops(code, uses);
  return firstRead >= firstUse && lastRead < code.blockEnd(firstUse);
}

/** Whether each of a variable's uses lies in a loop `for (x in …)` over it, or after it is set anew. */
function isUsedOnlyInLoops(code: TokenIndex, uses: readonly number[]): boolean {
  let loopEnd = -1;
  for (const use of uses) {
    if (use <= loopEnd) continue;
    const isSetAnew = code.tokenAt(use + 1) === '=' && isAssignmentStatement(code, use);
    if (isSetAnew) return uses.at(-1)! < code.blockEnd(use);
    if (!code.isInForHead(use) || code.tokenAt(use + 1) !== 'in') return false;
    const bodyEnd = code.statementEnd(use);
    loopEnd = code.tokenAt(bodyEnd) === '{' ? code.blockEnd(bodyEnd + 1) : bodyEnd;
  }
  return true;
}

/** Whether a use is the `x` of a statement such as `x = …`, `for (x = …`, `for (x in …` or `split(…, x)`. */
function isAssignmentStatement(code: TokenIndex, use: number): boolean {
  const call = code.callAround(use);
  const isInSplit = call?.name === 'split';
  if (isInSplit && code.argumentPosition(use) === ARRAY_ARGUMENTS.get('split')) {
    const isResultAssigned = code.tokenAt(call.index - 1) === '=';
    return startsStatement(code, isResultAssigned ? call.index - 2 : call.index);
  }
  const next = code.tokenAt(use + 1);
  const isLoopVariable = code.tokenAt(use - 2) === 'for';
  const assigns = next === '=' || (isLoopVariable && next === 'in');
  return assigns && startsStatement(code, isLoopVariable ? use - 2 : use);
}

/** Whether a use is the `x` of a statement such as `x++` or `x += 2`, whose value goes nowhere. */
function isUpdateStatement(code: TokenIndex, use: number): boolean {
  const followsCondition =
    code.tokenAt(use - 1) === ')' && CONDITIONS.has(code.callAround(use - 1)?.name ?? '');
  if (!followsCondition && !startsStatement(code, use)) return false;
  const operator = code.tokenAt(use + 1);
  if (COMPOUND_ASSIGNMENTS.has(operator)) return true;
  return INCREMENTS.has(operator) && STATEMENT_BOUNDARIES.has(code.tokenAt(use + 2));
}

/** Whether a position starts a statement. Outside every block it would start a pattern. */
function startsStatement(code: TokenIndex, index: number): boolean {
  const followsBoundary = index === 0 || STATEMENT_BOUNDARIES.has(code.tokenAt(index - 1));
  return followsBoundary && code.isInBlock(index) && !code.isInForHead(index);
}

/** Whether a use of a name could change the variable. */
function isWrite(code: TokenIndex, use: number): boolean {
  const previous = code.tokenAt(use - 1);
  // `$i = …` changes a field, and not `i`.
  if (previous === '$') return false;
  if (previous === 'delete' || INCREMENTS.has(previous)) return true;

  let end = use + 1;
  while (code.tokenAt(end) === '[') end = code.closerOf(end) + 1;
  // Merely reading an array's element creates it.
  const isElement = end > use + 1;
  if (isElement && code.tokenAt(use) !== 'ENVIRON') return true;

  const next = code.tokenAt(end);
  if (next === '=' || INCREMENTS.has(next) || COMPOUND_ASSIGNMENTS.has(next)) return true;
  return isWrittenByCall(code, use, next);
}

/** Whether a function or a `for … in` sets the variable. `next` follows the name and its subscripts. */
function isWrittenByCall(code: TokenIndex, use: number, next: string): boolean {
  const call = code.callAround(use);
  if (!call) return false;
  if (call.name === 'for') return next === 'in';
  if (code.tokenAt(use - 1) !== ',') return false;
  const position = code.argumentPosition(use);
  if (call.name === 'sub' || call.name === 'gsub') return position === SUBSTITUTION_TARGET && next === ')';
  return position === ARRAY_ARGUMENTS.get(call.name);
}
