import { parse, type SyntaxNode } from 'unbash';
import { descendantsOf } from './syntax.js';

/** A word that the shell expands to file names, and that has no quote, escape or variable. */
const PLAIN_GLOB = /^[^'"\\$`]*[*?[][^'"\\$`]*$/;
/** Between the words of an inner script, as after `sh -c`. */
const INNER_BREAK = /[\s;|&<>()'"]+/;
const GLOB_PIECE = /\[!?(?:0-9|a-z|A-Z|\w)+\]|[^\w]/g;

/** Whether each of these paths is a word of the script, or matches one of its globs. */
export function scriptNamesAll(script: string, paths: readonly string[]): boolean {
  const nodes = descendantsOf(parse(script));
  const words = nodes.filter((node) => node.type === 'Word');
  const values = new Set(words.flatMap(({ value }) => [value, ...value.split(INNER_BREAK)]));
  const globs = nodes
    .flatMap(expandedWordsOf)
    .filter((text) => PLAIN_GLOB.test(text))
    .map(patternOf);
  return paths.every((path) => values.has(path) || globs.some((glob) => glob.test(path)));
}

/** A pattern of `case` or `[[` is no glob. */
function expandedWordsOf(node: SyntaxNode): string[] {
  if (node.type === 'Command') return node.args.map(({ text }) => text);
  return node.type === 'For' ? (node.wordlist ?? []).map(({ text }) => text) : [];
}

function patternOf(glob: string): RegExp {
  const source = glob.replace(GLOB_PIECE, (piece) => {
    if (piece === '*') return '[^/]*';
    if (piece === '?') return '[^/]';
    return piece.length > 1 ? piece.replace('[!', '[^') : `\\${piece}`;
  });
  return new RegExp(`^${source}$`);
}
