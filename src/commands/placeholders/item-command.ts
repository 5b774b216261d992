// Puts something in place of each placeholder of --each, wherever that stays data.
import { basename } from 'node:path';
import { forEachChild, parse, type SyntaxNode } from 'unbash';
import { usageError } from '../../model/errors.js';
import { ITEM_VARIABLE } from '../../model/item.js';
import { shellQuote } from '../../model/text.js';
import { programIndexOf } from '../programs/wrappers.js';
import { shellCallOf } from '../shell/shell-call.js';
import { commandsOf, descendantsOf, expands, pipelinesOf, wordNodesOf, wordsOf } from '../shell/syntax.js';
import { applyEdits, inserting, replacing, type Edit } from '../shell/text-edits.js';
import { rowOf } from '../table/index.js';
import { WHOLE_RECORD, placeholdersIn, type ItemPlaceholder } from './item-placeholder.js';
import { programIndexesOf } from './program-words.js';

/** `expanded` is a here-document or an arithmetic expression, where a quote is an ordinary character. */
export type Place = 'argument' | 'bare' | 'single' | 'ansi' | 'double' | 'expanded';

/** Gives the text that stands for a placeholder's value in such a place. */
export type Filler = (placeholder: ItemPlaceholder, place: Place) => string;

/** What a word is to its command. */
type Use = 'data' | 'pattern' | 'code' | 'script' | 'evaluated';

const QUOTINGS: Partial<Record<SyntaxNode['type'], Place>> = {
  SingleQuoted: 'single',
  AnsiCQuoted: 'ansi',
  DoubleQuoted: 'double',
  LocaleString: 'double',
  HereDocBody: 'expanded',
};
const FIRST_PARAMETER = /(?<!\\)\$(\{#?)?[1@*]/g;
/** By interpreter: the option whose value is code, at the start of a word. */
const INLINE_CODE_OPTIONS = [
  [/^py(thon|py)/, /^-[bBEIOsSu]*c/],
  [/^node/, /^(-pe|-[ep]|--eval=?|--print=?)/],
  [/^php/, /^-r/],
  [/^(perl|ruby|lua|Rscript|julia)/, /^-[\dalnpstTwW]*[eE]/],
] as const;
/** While a script is parsed, each placeholder is a run of one private character, from this one on. */
const FIRST_MASK = 0xe000;

/** The command, with the record added as its last argument if it has no other use for it. */
export function takingRecord(argv: readonly string[], isOwnScript: boolean): readonly string[] {
  let usesRecord = argv.some((word) => word.includes(ITEM_VARIABLE));
  filledCommand(argv, () => {
    usesRecord = true;
    return '';
  });
  if (isOwnScript) return argv.with(-1, scriptTakingRecord(argv.at(-1)!, usesRecord));
  if (usesRecord) return argv;
  // `sed -i s/x/{}/ template` would go on to edit the record's own file.
  if (argv.includes('sed') && argv.some((word) => word.includes('{}')))
    throw usageError(`{} is not replaced in sed's script; in a -c script, use "$${ITEM_VARIABLE}" there`);
  return [...argv, WHOLE_RECORD.text];
}

export function filledCommand(argv: readonly string[], fill: Filler): string[] {
  return usesOf(argv).map((use, index) => {
    const word = argv[index]!;
    if (use === 'script') return filledScript(word, fill);
    const occurrences = placeholdersIn(word).filter((found) => isReplaced(found, use, word));
    const edits = occurrences.map((found) => replacing(found, fill(found, 'argument')));
    return applyEdits(word, edits);
  });
}

/** A `-c` script finds the record in `$1`, or else gets it after its last command's words. */
function scriptTakingRecord(script: string, usesRecord: boolean): string {
  const root = parse(script);
  const isApart = ({ type }: SyntaxNode): boolean => type === 'SingleQuoted' || type === 'Function';
  const apart = descendantsOf(root, isApart).filter(isApart);
  const isOwn = ({ index }: RegExpExecArray): boolean =>
    !apart.some(({ pos, end }) => pos <= index && index < end);
  if ([...script.matchAll(FIRST_PARAMETER)].some(isOwn)) return `set -- ${WHOLE_RECORD.text}; ${script}`;
  if (usesRecord) return script;
  const last = root.commands.flatMap(pipelinesOf).flatMap(commandsOf).at(-1);
  const lastWord = last?.type === 'Command' ? wordNodesOf(last).at(-1) : undefined;
  if (!lastWord) throw usageError('the script of --each has no command to give the record to; put {} in it');
  return applyEdits(script, [inserting(lastWord.end, ` ${WHOLE_RECORD.text}`)]);
}

function usesOf(argv: readonly string[]): Use[] {
  const uses = argv.map((): Use => 'data');
  const { split } = rowOf(argv[programIndexOf(argv)] ?? '');
  for (const index of programIndexesOf(argv)) uses[index] = split === 'analysed' ? 'code' : 'pattern';
  // An interpreter may follow any command that runs another, such as `find -exec` or `xargs`.
  for (const [index, word] of argv.entries()) {
    const rest = rowOf(word).interpreter && uses[index] === 'data' ? argv.slice(index) : [];
    const call = shellCallOf(rest);
    if (call?.from === 'argument') uses[index + call.scriptIndex] = 'script';
    for (const at of inlineCodeIn(rest)) uses[index + at] = 'code';
  }
  return uses;
}

/** The words that hold an interpreter's code. What follows a script's file is that script's own. */
function inlineCodeIn([program = '', ...words]: readonly string[]): number[] {
  const option = INLINE_CODE_OPTIONS.find(([name]) => name.test(basename(program)))?.[1];
  const indexes: number[] = [];
  for (let index = 0; option && words[index]?.startsWith('-'); index++) {
    const word = words[index]!;
    const given = option.exec(word)?.[0];
    if (given === word || (given === undefined && /^-[IWXr]$/.test(word))) index++;
    if (given !== undefined) indexes.push(index + 1);
  }
  return indexes;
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
    const { path, outer } = pathTo(root, found.pos);
    const [, word] = path;
    const use = useOf(path);
    const value = word?.type === 'Word' ? unmasked(word.value) : '';
    const isCode = [path, ...outer].some((each) => ['script', 'evaluated'].includes(useOf(each)));
    if (use === 'script' && word?.type === 'Word' && !expands(word)) {
      if (!edits.has(word.pos)) edits.set(word.pos, replacing(word, shellQuote(filledScript(value, fill))));
    } else if (isReplaced(found, use, value) && isExpandedAt(path)) {
      if (isCode) throw usageError(`${found.text} would be run as code there; pass it as an argument`);
      const isArithmetic = path.some(isEvaluatedAsNumber);
      edits.set(found.pos, replacing(found, fill({ ...found, isArithmetic }, placeOf(path))));
    }
  }
  return applyEdits(script, [...edits.values()]);
}

/** The nodes that hold an offset: from the innermost command that does, and from each command around that. */
function pathTo(root: SyntaxNode, offset: number): { path: SyntaxNode[]; outer: SyntaxNode[][] } {
  let whole: SyntaxNode[] = [];
  const visit = (node: SyntaxNode, above: readonly SyntaxNode[]): void => {
    const own = [...above, node];
    if (node.pos <= offset && offset < node.end) whole = own;
    // A here-document's body lies outside the nodes above it.
    forEachChild(node, (child) => visit(child, own));
  };
  visit(root, []);
  const starts = [...whole.keys()].filter((index) => /^(Command|Script)$/.test(whole[index]!.type));
  const outer = starts.map((start, index) => whole.slice(start, starts[index + 1]));
  return { path: outer.pop() ?? [], outer };
}

/** What the word or redirection that a path leads through is to its command. */
function useOf([command, part]: readonly SyntaxNode[]): Use {
  if (command?.type !== 'Command') return 'data';
  const words = wordsOf(command);
  const name = words.find((word) => word !== 'command' && word !== 'builtin') ?? '';
  const index = wordNodesOf(command).findIndex((each) => each === part);
  const readsScript = rowOf(name).interpreter === 'shell' && !shellCallOf(words);
  if (readsScript && (part?.type === 'HereDoc' || part?.type === 'HereString')) return 'evaluated';
  if (index > 0 && name === 'eval') return 'evaluated';
  return index === 1 && name === 'trap' ? 'script' : (usesOf(words)[index] ?? 'data');
}

/** Not in a comment, nor in a here-document whose delimiter is quoted. */
function isExpandedAt(path: readonly SyntaxNode[]): boolean {
  const isLiteral = path.some((node) => node.type === 'HereDoc' && node.delimiter?.quoted);
  return !isLiteral && /Word|Literal|Quoted|Body|Arithmetic|Expansion|Glob/.test(path.at(-1)?.type ?? '');
}

function isEvaluatedAsNumber(node: SyntaxNode): boolean {
  return (
    (node.type.startsWith('Arithmetic') && node.type !== 'ArithmeticFor') ||
    node.type === 'Slice' ||
    (node.type === 'TestBinary' && /^-(eq|ne|[lg][te])$/.test(node.operator)) ||
    (node.type === 'Command' && node.name?.value === 'let')
  );
}

function placeOf(path: readonly SyntaxNode[]): Place {
  const node = path.findLast(({ type }) => type in QUOTINGS || /^Arithmetic(?!For)/.test(type));
  return node ? (QUOTINGS[node.type] ?? 'expanded') : 'bare';
}
