/** bash's call stack is one frame shorter under `-c` than in a script file, and has no file names. */
import { parse, type SyntaxNode } from 'unbash';
import { likelyValueOf, scopeOf } from '../likely-values.js';
import { descendantsOf, textOf, wordsOf } from '../syntax.js';
import { applyEdits, replacing, type Edit } from '../text-edits.js';

const STACK_VARIABLE = /\b(BASH_SOURCE|BASH_LINENO|BASH_ARG[CV]0?|FUNCNAME|BASH_EXECUTION_STRING)\b/;
/** The start of an expansion of the innermost frame's file or function. The groups: `{`, and the name. */
const INNERMOST_FRAME = /\$(\{?)(BASH_SOURCE|FUNCNAME)(?:\[0\])?(?![\w[])/g;
/** A plain expansion of one frame. The groups: the name, and the index. */
const ONE_FRAME = /^\$\{(BASH_SOURCE|FUNCNAME|BASH_LINENO)\[(\d+)\]\}$/;

/**
 * A script file's text, changed so that under `-c` it sees the call stack that it would see as a file.
 * Unset where it, or a file that it sources, could tell the difference.
 */
export function withStackOfFile(
  text: string,
  path: string,
  readFile: (path: string) => string | undefined,
): string | undefined {
  const nodes = descendantsOf(parse(text));
  const scope = scopeOf(nodes, path);
  const libraries = sourcedBy(nodes).map((word) => readFile(likelyValueOf(word, scope)));
  if (!libraries.every(isBlindLibrary)) return undefined;
  const edits = nodes.flatMap((node) => frameEditOf(node, text, libraries.length > 0) ?? []);
  const blanked = edits.map((edit) => replacing(edit, '$_'));
  return readsStack(applyEdits(text, blanked)) ? undefined : applyEdits(text, edits);
}

/** The words, assignments and here-documents of a script: its text without the comments. */
export function codeOf(text: string): string {
  const isCode = ({ type }: SyntaxNode): boolean => /^(Word|Assignment|HereDocBody|Arithmetic.*)$/.test(type);
  const nodes = descendantsOf(parse(text), isCode).filter(isCode);
  return nodes.map((node) => textOf(node, text)).join('\n');
}

function readsStack(text: string): boolean {
  const code = codeOf(text);
  return STACK_VARIABLE.test(code) || /(^|['"`;(] *)caller\b/m.test(code);
}

function sourcedBy(nodes: readonly SyntaxNode[]): string[] {
  return nodes.flatMap((node) => {
    const [program, file = ''] = node.type === 'Command' ? wordsOf(node) : [];
    return program === '.' || program === 'source' ? [file] : [];
  });
}

/** Whether a sourced file looks no further than its own frame. */
function isBlindLibrary(text: string | undefined): boolean {
  if (text === undefined || sourcedBy(descendantsOf(parse(text))).length > 0) return false;
  return !readsStack(text.replace(INNERMOST_FRAME, '$$$1_'));
}

function frameEditOf(node: SyntaxNode, text: string, sourcesFiles: boolean): Edit | undefined {
  if (node.type !== 'SimpleExpansion' && node.type !== 'ParameterExpansion') return undefined;
  // Inside escaped backticks, a node's offsets are not those of the text.
  if (!text.startsWith(node.text, node.pos)) return undefined;
  const [innermost] = node.text.matchAll(INNERMOST_FRAME);
  if (innermost?.index === 0) {
    const [start, brace, name] = innermost;
    const span = { pos: node.pos, end: node.pos + start.length };
    return replacing(span, name === 'BASH_SOURCE' ? `$${brace}0` : start);
  }
  const [, name, index] = ONE_FRAME.exec(node.text) ?? [];
  if (name === undefined || sourcesFiles) return undefined;
  // The missing frame is the one after the last function's.
  const inMissingFrame = (value: string): string =>
    index === '0' ? value : `\${FUNCNAME[${Number(index) - 1}]+${value}}`;
  if (name === 'BASH_SOURCE') return replacing(node, inMissingFrame('$0'));
  return replacing(node, `\${${name}[${index}]-${inMissingFrame(name === 'FUNCNAME' ? 'main' : '0')}}`);
}
