const TOKEN =
  /[ \t\r]+|\\\n|#.*|"(?:\\.|[^"\\])*"|[A-Za-z_]\w*|\d[\w.]*|\+\+|--|&&|\|\||>>|[-+*/%^=!<>]=|[^]/y;
const REGEX = /\/(?:\\.|\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|[^/\\\n])*\//y;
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
const STATEMENT_STARTS = new Set(['{', '}', ';', '\n']);

/** What in an awk program ties one line's output to other lines, if anything does. In doubt, it names something. */
export function awkCarry(program: string): string | undefined {
  const tokens = tokenize(program);
  const word = tokens.find((token) => NEEDS_ALL.has(token));
  if (word !== undefined) return word;
  for (let begin = tokens.indexOf('BEGIN'); begin >= 0; begin = tokens.indexOf('BEGIN')) {
    const block = tokens.splice(begin, tokens.indexOf('}', begin) - begin + 1);
    if (block.length === 0 || !SETTINGS.test(block.slice(2, -1).join(''))) return 'BEGIN';
  }
  const lastMatchUse = tokens.findLastIndex((token) => token === 'RSTART' || token === 'RLENGTH');
  if (lastMatchUse > blockEnd(tokens, tokens.indexOf('match'))) return 'RSTART';
  const names = new Set(tokens.filter((token) => /^[A-Za-z_]/.test(token) && token !== 'NF'));
  const carried = [...names].find((name) => isCarried(tokens, name));
  return structuralCarry(tokens) ?? (carried === undefined ? undefined : `the variable ${carried}`);
}

/** Strings and regular expressions all become `""`. */
function tokenize(program: string): string[] {
  const tokens: string[] = [];
  for (let index = 0; index < program.length;) {
    const previous = tokens.at(-1) ?? '\n';
    const afterValue =
      /^([\w")\]]|\+\+|--)/.test(previous) && !['print', 'printf', 'return', 'case'].includes(previous);
    REGEX.lastIndex = TOKEN.lastIndex = index;
    const regex = afterValue ? null : REGEX.exec(program);
    const [token] = regex ?? TOKEN.exec(program)!;
    index += token.length;
    // After these, a statement goes on over the line end.
    const joins = token === '\n' && [')', 'else', 'do', '&&', '||', ','].includes(previous);
    if (regex || token.startsWith('"')) tokens.push('""');
    else if (!joins && !/^[ \t\r#\\]/.test(token)) tokens.push(token);
  }
  return tokens;
}

function structuralCarry(tokens: readonly string[]): string | undefined {
  let [braces, brackets, printing] = [0, 0, false];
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
function isCarried(tokens: readonly string[], name: string): boolean {
  const uses = tokens.flatMap((token, index) => (token === name ? [index] : []));
  if (!uses.some((index) => isWrite(tokens, index))) return false;
  // awk itself reads its capitalised variables, before the program's first statement.
  if (/^[A-Z]{2,}$/.test(name) && name !== 'OFS' && name !== 'ORS') return true;
  const startsStatement = (index: number): boolean =>
    STATEMENT_STARTS.has(tokens[index - 1] ?? '\n') && blockEnd(tokens, index) < tokens.length;
  const isUpdate = (index: number): boolean =>
    (startsStatement(index) || tokens[index - 1] === ')') &&
    UPDATES.has(tokens[index + 1]!) &&
    (tokens[index + 1]!.endsWith('=') || STATEMENT_STARTS.has(tokens[index + 2]!));
  if (uses.every(isUpdate) && !/^O[FR]S$/.test(name)) return false;
  const first = uses[0]!;
  const inLoopHead = tokens[first - 2] === 'for';
  const call = enclosingCall(tokens, first);
  const setFrom =
    call?.name === 'split' && tokens[first - 1] === ','
      ? statementStart(tokens, call.index)
      : first - (inLoopHead ? 2 : 0);
  const assigns =
    call?.name === 'split' || tokens[first + 1] === '=' || (inLoopHead && tokens[first + 1] === 'in');
  const statementEnd = tokens.findIndex((token, index) => index > first && STATEMENT_STARTS.has(token));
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
    reach[1]! < blockEnd(tokens, first)
  );
}

function readsSeparators(token: string, index: number, tokens: readonly string[]): boolean {
  return token === 'print' || (token === '$' && tokens[index + 2] === '=');
}

function isWrite(tokens: readonly string[], index: number): boolean {
  const before = tokens[index - 1];
  if (before === '$') return false;
  let after = index + 1;
  while (tokens[after] === '[') after = closer(tokens, after + 1, '[', ']') + 1;
  const call = enclosingCall(tokens, index)?.name ?? '';
  const filled =
    before === ',' &&
    tokens[after] === ')' &&
    ['sub', 'gsub'].includes(call) &&
    countCommas(tokens, index) === 2;
  const array =
    before === ',' &&
    ['split', 'match', 'patsplit', 'asort', 'asorti'].includes(call) &&
    countCommas(tokens, index) === (call === 'match' ? 2 : 1);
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

function enclosingCall(
  tokens: readonly string[],
  index: number,
): { name: string; index: number } | undefined {
  for (let depth = 0, at = index - 1; at > 0 && tokens[at] !== '{'; at--) {
    if (tokens[at] === ')') depth++;
    else if (tokens[at] === '(' && depth-- === 0) return { name: tokens[at - 1]!, index: at - 1 };
  }
  return undefined;
}

function countCommas(tokens: readonly string[], index: number): number {
  return tokens.slice(enclosingCall(tokens, index)!.index, index).filter((token) => token === ',').length;
}

/** For `n = split(…)`, where the call is not the statement's first word. */
function statementStart(tokens: readonly string[], call: number): number {
  return tokens[call - 1] === '=' ? call - 2 : call;
}

function blockEnd(tokens: readonly string[], index: number): number {
  return closer(tokens, index, '{', '}');
}

function closer(tokens: readonly string[], from: number, open: string, close: string): number {
  let at = from;
  for (let depth = 0; at < tokens.length; at++) {
    if (tokens[at] === open) depth++;
    else if (tokens[at] === close && depth-- === 0) break;
  }
  return at;
}
