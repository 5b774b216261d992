import type { Objection } from '../wording/reasons.js';
import { MATCH_ONCE, tokenize } from './tokens.js';
import { findCarriedVariable } from './variables.js';

/** One switch of a bundle such as `-lane`. The groups are its letter, and the value that it takes. */
const SWITCH = /([eEFIMmiCdDxV])(.*)|(0)(x[\da-fA-F]*|[0-7]*)|l[0-7]*|(.)/gs;
/** Tokens that count records, stop the run, or remember. */
const VETOED_TOKENS = new Set(['END', '$.', 'eof', 'tell', 'state', MATCH_ONCE]);
/** Tokens that read further records, or end the loop over them. */
const VETOED_IN_LOOP = new Set(['<>', 'readline', 'getc', 'exit', 'ARGV']);
const LOOP = /^(for|foreach|while|until)$/;
/** After these, `..` makes a list. After a condition's keyword, it picks the lines between two matches. */
const STARTS_LIST = /^(for|foreach|map|grep|join|reverse|print|say|\[|@.+)$/;
const STARTS_CONDITION = /^(if|unless|elsif|while|until|and|or|not|&&|\|\||[;{}])$/;
/** The head of a program's own loop over its input, as joined tokens. */
const INPUT_LOOP = /^while \( (defined \(? ?)?((my )?\$\w+ = )?<> (\) )+\{/;
const INPUT_LOOP_TOKENS_MAX = 11;

interface Switches {
  /** What `-e` gives. It is empty for a program in a file. */
  readonly program: string;
  /** Perl runs the program once for each record, as under `-n`. */
  readonly loops: boolean;
  /** Perl sets `@F` for each record. */
  readonly splitsFields: boolean;
  /** A record is a paragraph, or the whole input. */
  readonly readsBeyondLines: boolean;
}

/** What in a Perl one-liner ties one line's output to other lines, if anything does. In doubt, it objects. */
export function findPerlObjection(words: readonly string[]): Objection | undefined {
  const { program, loops, splitsFields, readsBeyondLines } = switchesOf(words);
  const tokens = tokenize(program);
  if (!tokens) return { kind: 'unclosedLiteral' };
  const setsSeparator = tokens.some((token, index) => token === '$/' && changesAt(tokens, index));
  const keepsState = tokens.some((token) => VETOED_TOKENS.has(token)) || hasRangeOfLines(tokens);
  if (readsBeyondLines || setsSeparator || keepsState || reordersAllInput(tokens))
    return { kind: 'perlState' };

  const body = loops ? withoutBeginBlocks(tokens) : bodyOfInputLoop(tokens);
  // In `-ne '… }{ …'`, the second part runs after the loop.
  if (body === undefined) return loops || keepsTally(tokens) ? { kind: 'perlState' } : undefined;
  const hasInnerLoop = body.slice(0, body.indexOf('last')).some((token) => LOOP.test(token));
  const keyword = body.find((token) => VETOED_IN_LOOP.has(token) || (token === 'last' && !hasInnerLoop));
  if (keyword !== undefined) return { kind: 'keyword', keyword };
  // Under -p, Perl prints each record after the program.
  const name = findCarriedVariable([...(splitsFields ? ['@F', '=', ';'] : []), ...body, ';', 'print']);
  return name === undefined ? undefined : { kind: 'variable', name };
}

function switchesOf(words: readonly string[]): Switches {
  const programs: string[] = [];
  let letters = '';
  let readsBeyondLines = false;
  for (let index = 0; /^-[^-]/.test(words[index] ?? ''); index++) {
    for (const [, valued, value, zero, separator, plain] of words[index]!.slice(1).matchAll(SWITCH)) {
      letters += valued ?? plain ?? '';
      if (valued === 'e' || valued === 'E') programs.push(value || (words[++index] ?? ''));
      else if (valued === 'I' && value === '') index++;
      readsBeyondLines ||= plain === 'g' || (zero !== undefined && /^(0+|[4-7]\d\d)$/.test(separator ?? ''));
    }
  }
  const splitsFields = /[aF]/.test(letters);
  return { program: programs.join('\n'), loops: /[npaF]/.test(letters), splitsFields, readsBeyondLines };
}

function changesAt(tokens: readonly string[], index: number): boolean {
  return tokens[index + 1] === '=' || tokens[index - 1] === 'undef' || tokens[index - 1] === 'local';
}

/** A running total, or a count such as `$seen{…}++`, in a program whose loop over its input was not found. */
function keepsTally(tokens: readonly string[]): boolean {
  return tokens.some((token, index) => token === '+=' || (token === '++' && tokens[index - 1] === ']'));
}

function hasRangeOfLines(tokens: readonly string[]): boolean {
  let isInList = false;
  for (const token of tokens) {
    if ((token === '..' || token === '...') && !isInList) return true;
    if (STARTS_LIST.test(token)) isInList = true;
    // The list of `map {…} 1..3` follows a block.
    else if (token === '}') isInList = true;
    else if (STARTS_CONDITION.test(token) || token.startsWith('//')) isInList = false;
  }
  return false;
}

/** Whether a program does as `print sort <>` does. */
function reordersAllInput(tokens: readonly string[]): boolean {
  const first = tokens.findIndex((token) => token === 'sort' || token === 'reverse');
  return first >= 0 && tokens.includes('<>', first);
}

/** Unset where the braces do not pair up. */
function withoutBeginBlocks(tokens: readonly string[]): string[] | undefined {
  const kept: string[] = [];
  let depth = 0;
  let isInBegin = false;
  for (const token of tokens) {
    isInBegin ||= token === 'BEGIN' && depth === 0;
    // A subroutine runs when a record calls it.
    if (token === 'sub' && isInBegin) return [...tokens];
    if (!isInBegin) kept.push(token);
    if (token === '{') depth++;
    else if (token === '}') depth--;
    if (depth < 0) return undefined;
    if (token === '}' && depth === 0) isInBegin = false;
  }
  return kept;
}

/** What follows the head of `while (<>) {`, and the subroutines before it. Unset with no such loop. */
function bodyOfInputLoop(tokens: readonly string[]): string[] | undefined {
  for (const [index, token] of tokens.entries()) {
    if (token !== 'while') continue;
    const head = INPUT_LOOP.exec(tokens.slice(index, index + INPUT_LOOP_TOKENS_MAX).join(' '))?.[0];
    if (head === undefined) continue;
    const headTokens = head.split(' ');
    const recordVariable = headTokens.find((word) => word.startsWith('$')) ?? '$_';
    const before = tokens.slice(0, index);
    const subroutines = before.includes('sub') ? before.slice(before.indexOf('sub')) : [];
    const body = tokens
      .slice(index + headTokens.length)
      .map((word) => (word === recordVariable ? '$_' : word));
    return [...subroutines, ...body];
  }
  return undefined;
}
