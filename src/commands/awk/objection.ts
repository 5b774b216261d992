import type { Objection } from '../wording/reasons.js';
import { TokenIndex } from './token-index.js';
import { STATEMENT_BOUNDARIES, tokenize } from './tokens.js';
import { findStatefulVariable } from './variables.js';

/** Tokens that count records, read further ones, stop the run, or call code that is not analysed. */
const VETOED_TOKENS = new Set(
  'END NR FNR RS getline exit nextfile rand srand function func switch BEGINFILE ENDFILE @ |'.split(' '),
);
/** The joined tokens of statements that only assign constants, such as `FS=OFS=""`. */
const CONSTANT_ASSIGNMENTS = /^(?:(?:;|\n)*\w+=(?:\w+=)*(?:""|[\w.]+)(?=;|\n|$))*(?:;|\n)*$/;

/** What in an awk program ties one line's output to other lines, if anything does. In doubt, it objects. */
export function findAwkObjection(program: string): Objection | undefined {
  const allTokens = tokenize(program);
  if (!allTokens) return { kind: 'unclosedLiteral' };
  const keyword = allTokens.find((token) => VETOED_TOKENS.has(token));
  if (keyword !== undefined) return { kind: 'keyword', keyword };
  const tokens = withoutBeginBlocks(allTokens);
  if (!tokens) return { kind: 'keyword', keyword: 'BEGIN' };

  const code = new TokenIndex(tokens);
  if (mayReadEarlierMatch(code)) return { kind: 'keyword', keyword: 'RSTART' };
  const objection = findRangeOrRedirection(code);
  if (objection?.kind === 'rangePattern') return objection;
  const name = findStatefulVariable(code);
  return name === undefined ? objection : { kind: 'variable', name };
}

/** The program without its BEGIN blocks. Unset where one of them does more than assign constants. */
function withoutBeginBlocks(tokens: readonly string[]): string[] | undefined {
  const kept: string[][] = [];
  let from = 0;
  for (let begin = tokens.indexOf('BEGIN'); begin >= 0; begin = tokens.indexOf('BEGIN', from)) {
    const end = tokens.indexOf('}', begin);
    if (end < 0) return undefined;
    const body = tokens.slice(begin + 2, end);
    if (!CONSTANT_ASSIGNMENTS.test(body.join(''))) return undefined;
    kept.push(tokens.slice(from, begin));
    from = end + 1;
  }
  kept.push(tokens.slice(from));
  return kept.flat();
}

/** RSTART and RLENGTH hold an earlier line's result wherever this line may not have called `match`. */
function mayReadEarlierMatch(code: TokenIndex): boolean {
  const { tokens } = code;
  const isRead = (token: string): boolean => token === 'RSTART' || token === 'RLENGTH';
  const lastRead = tokens.findLastIndex(isRead);
  const match = tokens.indexOf('match');
  if (lastRead < 0 || match < 0) return false;
  if (tokens.findIndex(isRead) < code.closerOf(match + 1)) return true;
  return lastRead > endOfMatchEffect(code, match);
}

/** The position up to which the `match` at this position is sure to have been called. */
function endOfMatchEffect(code: TokenIndex, match: number): number {
  const before = code.tokens.slice(0, match);
  const boundary = before.findLastIndex(
    (token, index) => STATEMENT_BOUNDARIES.has(token) && !code.isInForHead(index),
  );
  const head = before.findLastIndex((token) => token === 'if' || token === 'while');
  const isInHead = head > boundary && code.closerOf(head + 1) > match;
  const inner = before.slice(isInHead ? head + 1 : boundary + 1);
  if (inner.some((token) => /^(if|else|while|for|do|\|\||\?)$/.test(token))) return match;
  const isNested = isInHead && head > boundary + 1;
  if (!isNested && !inner.includes('&&')) return code.blockEnd(match);
  // After `a && match(…)` or `for (…) if (match(…))`, only what that condition guards can rely on the call.
  const end = code.statementEnd(match);
  const isPattern = !code.isInBlock(match);
  const mayBeNegated = inner.includes('!') || code.tokens.slice(match, end).includes('||');
  if (mayBeNegated || !(isInHead || isPattern)) return match;
  return code.tokenAt(end) === '{' ? code.blockEnd(end + 1) : end;
}

/** Finds a pattern such as `/a/,/b/`, or a statement such as `print > file`. */
function findRangeOrRedirection(code: TokenIndex): Objection | undefined {
  let isInPrint = false;
  let redirection: Objection | undefined;
  for (const [index, token] of code.tokens.entries()) {
    if (token === 'print' || token === 'printf') isInPrint = true;
    else if (STATEMENT_BOUNDARIES.has(token)) isInPrint = false;

    // Inside brackets, a comma separates arguments and `>` compares.
    if (code.isInBrackets(index)) continue;
    if (token === ',' && !code.isInBlock(index)) return { kind: 'rangePattern' };
    if (isInPrint && (token === '>' || token === '>>')) redirection = { kind: 'printsToFile' };
  }
  return redirection;
}
