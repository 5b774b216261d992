// Puts something in place of each placeholder of --each, wherever that stays data.
import { basename } from 'node:path';
import { forEachChild, parse, type Command, type SyntaxNode } from 'unbash';
import { usageError } from '../../model/errors.js';
import { ITEM_VARIABLE } from '../../model/item.js';
import { shellQuote } from '../../model/text.js';
import { programIndexOf } from '../programs/wrappers.js';
import { shellCallOf } from '../shell/shell-call.js';
import { commandsOf, expands, pipelinesOf, wordNodesOf, wordsOf } from '../shell/syntax.js';
import { applyEdits, inserting, replacing, type Edit } from '../shell/text-edits.js';
import { rowOf } from '../table/index.js';
import { WHOLE_RECORD, placeholdersIn, type ItemPlaceholder, type Occurrence } from './item-placeholder.js';
import { programIndexesOf } from './program-words.js';

/** `expanded` is a here-document or an arithmetic expression, where a quote is an ordinary character. */
export type Place = 'argument' | 'bare' | 'single' | 'ansi' | 'double' | 'expanded';

/** Gives the text that stands for a placeholder's value in such a place. */
export type Filler = (placeholder: ItemPlaceholder, place: Place) => string;

/** What a word is to its command. */
type Use = 'data' | 'pattern' | 'code' | 'script';

const QUOTINGS: Partial<Record<SyntaxNode['type'], Place>> = {
  SingleQuoted: 'single',
  AnsiCQuoted: 'ansi',
  DoubleQuoted: 'double',
  LocaleString: 'double',
  HereDocBody: 'expanded',
};
/** While a script is parsed, each placeholder is a run of one private character, from this one on. */
const FIRST_MASK = 0xe000;

/** With no placeholder and no other use of the record, it becomes the last argument. */
export function filledCommand(argv: readonly string[], isOwnScript: boolean, fill: Filler): string[] {
  let usesRecord = argv.some((word) => word.includes(ITEM_VARIABLE));
  const noting: Filler = (placeholder, place) => {
    usesRecord = true;
    return fill(placeholder, place);
  };
  const filled = usesOf(argv).map((use, index) => {
    const word = argv[index]!;
    if (use === 'script') return filledScript(word, noting);
    const occurrences = placeholdersIn(word).filter((found) => isReplaced(found, use, word));
    const edits = occurrences.map((found) => replacing(found, noting(found, 'argument')));
    return applyEdits(word, edits);
  });
  if (isOwnScript) return filled.with(-1, withRecordGiven(filled.at(-1)!, usesRecord, fill));
  return usesRecord ? filled : [...filled, fill(WHOLE_RECORD, 'argument')];
}

/** A `-c` script finds the record in `$1`, or else gets it after its last command's words. */
function withRecordGiven(script: string, usesRecord: boolean, fill: Filler): string {
  const { commands } = parse(script);
  const hasParameter = (node: SyntaxNode): boolean => {
    let has = node.type.endsWith('Expansion') && /^\$\{?[1@*]/.test(script.slice(node.pos, node.pos + 3));
    if (node.type !== 'Function') forEachChild(node, (child) => void (has ||= hasParameter(child)));
    return has;
  };
  if (commands.some(hasParameter)) return `set -- ${fill(WHOLE_RECORD, 'bare')}; ${script}`;
  if (usesRecord) return script;
  const last = commands.flatMap(pipelinesOf).flatMap(commandsOf).at(-1);
  const lastWord = last?.type === 'Command' ? wordNodesOf(last).at(-1) : undefined;
  if (!lastWord) throw usageError('the script of --each has no command to give the record to; put {} in it');
  return applyEdits(script, [inserting(lastWord.end, ` ${fill(WHOLE_RECORD, 'bare')}`)]);
}

function usesOf(argv: readonly string[]): Use[] {
  const uses = argv.map((): Use => 'data');
  const { split } = rowOf(argv[programIndexOf(argv)] ?? '');
  for (const index of programIndexesOf(argv)) uses[index] = split === 'analysed' ? 'code' : 'pattern';
  // An interpreter may follow any command that runs another, such as `find -exec` or `xargs`.
  for (const [index, word] of argv.entries()) {
    const { interpreter } = rowOf(word);
    const rest = interpreter && uses[index] === 'data' ? argv.slice(index) : [];
    const call = shellCallOf(rest);
    if (call?.from === 'argument') uses[index + call.scriptIndex] = 'script';
    else if (interpreter !== 'shell') for (const at of inlineCodeIn(rest)) uses[index + at] = 'code';
  }
  return uses;
}

/** The words that follow an interpreter's `-c` or `-e`, or have it in front. */
function inlineCodeIn(argv: readonly string[]): number[] {
  const name = basename(argv[0] ?? '');
  const letters = /^py/.test(name) ? 'c' : /^node/.test(name) ? 'ep' : /^php/.test(name) ? 'r' : 'eE';
  const option = new RegExp(String.raw`^(-\w*[${letters}]|--eval|--print)$`);
  const attached = new RegExp(String.raw`^(-\w*[${letters}]|--eval=|--print=).*\{`, 's');
  return [...argv.keys()].filter(
    (index) => option.test(argv[index - 1] ?? '') || attached.test(argv[index]!),
  );
}

/** In a pattern, `{2}` repeats what comes before it. */
function isReplaced({ subject, text }: ItemPlaceholder, use: Use, word: string): boolean {
  return use === 'pattern' ? text === word || !/^\d+$/.test(subject) : use !== 'code';
}

function filledScript(script: string, fill: Filler): string {
  const occurrences = placeholdersIn(script);
  const masks = occurrences.map(({ text }, index) =>
    String.fromCharCode(FIRST_MASK + index).repeat(text.length),
  );
  const maskings = occurrences.map((found, index) => replacing(found, masks[index]!));
  const root = parse(applyEdits(script, maskings));
  const unmasked = (text: string): string =>
    occurrences.reduce((result, found, index) => result.replace(masks[index]!, () => found.text), text);

  const edits = new Map<number, Edit>();
  for (const found of occurrences) {
    const path = innermostCommandPath(root, found.pos);
    const [command, word] = path;
    const use = command?.type === 'Command' ? useOf(command, word) : 'data';
    const value = word?.type === 'Word' ? unmasked(word.value) : '';
    if (use === 'script' && word?.type === 'Word' && !expands(word)) {
      if (!edits.has(word.pos)) edits.set(word.pos, replacing(word, shellQuote(filledScript(value, fill))));
    } else if (use === 'script' || use === 'eval') {
      throw usageError(`${found.text} would be run as code there; give it to that command as an argument`);
    } else if (isReplaced(found, use, value) && isExpandedAt(path)) {
      const isArithmetic = isArithmeticAt(path, found, script);
      edits.set(found.pos, replacing(found, fill({ ...found, isArithmetic }, placeOf(path))));
    }
  }
  return applyEdits(script, [...edits.values()]);
}

/** The nodes that hold an offset, from the innermost command that does. */
function innermostCommandPath(root: SyntaxNode, offset: number): SyntaxNode[] {
  let path: SyntaxNode[] = [];
  const visit = (node: SyntaxNode, above: readonly SyntaxNode[]): void => {
    const own = node.type === 'Command' || node.type === 'Script' ? [node] : [...above, node];
    if (node.pos <= offset && offset < node.end) path = own;
    // A here-document's body lies outside the nodes above it.
    forEachChild(node, (child) => visit(child, own));
  };
  visit(root, []);
  return path;
}

function useOf(command: Command, word: SyntaxNode | undefined): Use | 'eval' {
  const words = wordsOf(command);
  const index = wordNodesOf(command).findIndex((each) => each === word);
  if (index > 0 && words[0] === 'eval') return 'eval';
  return usesOf(words)[index] ?? 'data';
}

/** Not in a comment, nor in a here-document whose delimiter is quoted. */
function isExpandedAt(path: readonly SyntaxNode[]): boolean {
  const isLiteral = path.some((node) => node.type === 'HereDoc' && node.delimiter?.quoted);
  return !isLiteral && /Word|Literal|Quoted|Body|Arithmetic|Expansion|Glob/.test(path.at(-1)?.type ?? '');
}

/** bash runs the commands in a subscript of whatever it evaluates as a number. */
function isArithmeticAt(path: readonly SyntaxNode[], { pos }: Occurrence, script: string): boolean {
  const evaluates = (node: SyntaxNode): boolean =>
    (node.type.startsWith('Arithmetic') && node.type !== 'ArithmeticFor') ||
    node.type === 'Slice' ||
    (node.type === 'TestBinary' && /^-(eq|ne|[lg][te])$/.test(node.operator)) ||
    (node.type === 'Command' && node.name?.value === 'let');
  const mayHaveSubscript = path.some(({ type }) => type === 'ParameterExpansion' || type === 'Assignment');
  return path.some(evaluates) || (mayHaveSubscript && /\w\[$/.test(script.slice(0, pos)));
}

function placeOf(path: readonly SyntaxNode[]): Place {
  const node = path.findLast(({ type }) => type in QUOTINGS || /^Arithmetic(?!For)/.test(type));
  return node ? (QUOTINGS[node.type] ?? 'expanded') : 'bare';
}
