import { STATEMENT_STARTS, TokenIndex, tokenize } from './awk-tokens.js';

const NEEDS_ALL = new Set([
  'END',
  'NR',
  'FNR',
  'RS',
  'getline',
  'exit',
  'nextfile',
  'rand',
  'srand',
  'function',
  'func',
  'BEGINFILE',
  'ENDFILE',
  '@',
  '|',
]);
/** Set in BEGIN, these print nothing and hold nothing. */
const SETTINGS = /^(?:(?:;|\n)*\w+=(?:\w+=)*(?:""|[\w.]+)(?=;|\n|$))*(?:;|\n)*$/;
const UPDATES = new Set(['++', '--', '+=', '-=', '*=', '/=', '%=', '^=']);

/** What in an awk program ties one line's output to other lines, if anything does. In doubt, it names something. */
export function awkCarry(program: string): string | undefined {
  const allTokens = tokenize(program);
  if (!allTokens) return 'a string or regular expression that is not closed';
  const word = allTokens.find((token) => NEEDS_ALL.has(token));
  if (word !== undefined) return word;
  const tokens = withoutSettings(allTokens);
  if (!tokens) return 'BEGIN';
  const code = new TokenIndex(tokens);
  const lastMatchUse = tokens.findLastIndex((token) => token === 'RSTART' || token === 'RLENGTH');
  if (lastMatchUse > code.blockEnd(Math.max(0, tokens.indexOf('match')))) return 'RSTART';
  const carried = [...code.usesByName].find(([name, uses]) => name !== 'NF' && isCarried(code, name, uses));
  return structuralCarry(tokens) ?? (carried && `the variable ${carried[0]}`);
}

/** The program without its BEGIN blocks. Unset where one of them does more than set variables. */
function withoutSettings(tokens: readonly string[]): string[] | undefined {
  const kept: string[][] = [];
  let from = 0;
  for (let begin = tokens.indexOf('BEGIN'); begin >= 0; begin = tokens.indexOf('BEGIN', from)) {
    const end = tokens.indexOf('}', begin);
    if (end < 0 || !SETTINGS.test(tokens.slice(begin + 2, end).join(''))) return undefined;
    kept.push(tokens.slice(from, begin));
    from = end + 1;
  }
  return [...kept.flat(), ...tokens.slice(from)];
}

function structuralCarry(tokens: readonly string[]): string | undefined {
  let braces = 0;
  let brackets = 0;
  let printing = false;
  for (const token of tokens) {
    if (token === '{' || token === '}') braces += token === '{' ? 1 : -1;
    if ('([])'.includes(token)) brackets += '(['.includes(token) ? 1 : -1;
    printing = token === 'print' || token === 'printf' || (printing && !STATEMENT_STARTS.has(token));
    if (brackets === 0 && braces === 0 && token === ',') return 'a range pattern';
    if (brackets === 0 && printing && (token === '>' || token === '>>')) return 'output to a file';
  }
  return undefined;
}

/** A variable is harmless if it never changes, is never looked at, or is set afresh before each line's use of it. */
function isCarried(code: TokenIndex, name: string, uses: readonly number[]): boolean {
  const { tokens } = code;
  if (!uses.some((index) => isWrite(code, index))) return false;
  // awk itself reads its capitalised variables, before the program's first statement.
  if (/^[A-Z]{2,}$/.test(name) && name !== 'OFS' && name !== 'ORS') return true;
  const startsStatement = (index: number): boolean =>
    STATEMENT_STARTS.has(tokens[index - 1] ?? '\n') && code.blockEnd(index) < tokens.length;
  const isUpdate = (index: number): boolean =>
    (startsStatement(index) || tokens[index - 1] === ')') &&
    UPDATES.has(tokens[index + 1]!) &&
    (tokens[index + 1]!.endsWith('=') || STATEMENT_STARTS.has(tokens[index + 2]!));
  if (uses.every(isUpdate) && !/^O[FR]S$/.test(name)) return false;
  const first = uses[0]!;
  const inLoopHead = tokens[first - 2] === 'for';
  const call = code.callAround(first);
  const setFrom =
    call?.name === 'split' && tokens[first - 1] === ','
      ? statementStart(tokens, call.index)
      : first - (inLoopHead ? 2 : 0);
  const assigns =
    call?.name === 'split' || tokens[first + 1] === '=' || (inLoopHead && tokens[first + 1] === 'in');
  const statementEnd = code.statementEnd(first);
  const readsItself =
    tokens[first + 1] === '=' && uses.some((index) => index > first && index < statementEnd);
  // The output separators are read by every print and every assignment to a field.
  const reach = /^O[FR]S$/.test(name)
    ? [tokens.findIndex(readsSeparators), tokens.findLastIndex(readsSeparators)]
    : [first, uses.at(-1)!];
  return !(
    assigns &&
    startsStatement(setFrom) &&
    !readsItself &&
    reach[0]! >= first &&
    reach[1]! < code.blockEnd(first)
  );
}

function readsSeparators(token: string, index: number, tokens: readonly string[]): boolean {
  return token === 'print' || (token === '$' && tokens[index + 2] === '=');
}

function isWrite(code: TokenIndex, index: number): boolean {
  const { tokens } = code;
  const before = tokens[index - 1];
  if (before === '$') return false;
  let after = index + 1;
  while (tokens[after] === '[') after = code.subscriptEnd(after + 1) + 1;
  const { name: call = '', index: callIndex = index } = code.callAround(index) ?? {};
  const argumentIndex = code.commasBetween(callIndex, index);
  const filled =
    before === ',' && tokens[after] === ')' && ['sub', 'gsub'].includes(call) && argumentIndex === 2;
  const array =
    before === ',' &&
    ['split', 'match', 'patsplit', 'asort', 'asorti'].includes(call) &&
    argumentIndex === (call === 'match' ? 2 : 1);
  return (
    tokens[after] === '=' ||
    UPDATES.has(tokens[after]!) ||
    before === '++' ||
    before === '--' ||
    before === 'delete' ||
    filled ||
    array ||
    // Merely looking at an element creates it.
    (after > index + 1 && tokens[index] !== 'ENVIRON') ||
    (call === 'for' && tokens[after] === 'in')
  );
}

/** For `n = split(…)`, where the call is not the statement's first word. */
function statementStart(tokens: readonly string[], call: number): number {
  return tokens[call - 1] === '=' ? call - 2 : call;
}
