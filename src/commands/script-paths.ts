import { parse, type Word } from 'unbash';
import { readPathsOf } from './read-paths.js';
import { descendantsOf, expands, wordNodesOf, wordsOf } from './syntax.js';
import type { Span } from './text-edits.js';

/** A word of a script, and the part of it that could be the path of a file that is read. */
export interface PathInScript extends Span {
  readonly word: string;
  readonly path: string;
}

export interface ScriptPaths {
  readonly paths: readonly PathInScript[];
  /** The variables that the script expands in such words. */
  readonly variables: readonly string[];
}

/** A path that the script also writes to is left out, since the script is then its producer. */
export function scriptPathsOf(text: string): ScriptPaths {
  const nodes = descendantsOf(parse(text), (node) => node.type === 'Script' && node.source !== undefined);
  const read: { node: Word; path: string }[] = [];
  const written = new Set<string>();
  for (const node of nodes) {
    if (node.type === 'Redirect' && node.target) {
      if (node.operator === '<') read.push({ node: node.target, path: node.target.value });
      else written.add(node.target.value);
    }
    if (node.type !== 'Command') continue;
    const words = wordsOf(node);
    if (/^(mkfifo|tee)$/.test(words[0] ?? '')) for (const word of words) written.add(word.replace('\0', ''));
    const wordNodes = wordNodesOf(node);
    for (const { index, path } of readPathsOf(words)) {
      const wordNode = wordNodes[index];
      if (wordNode?.type === 'Word') read.push({ node: wordNode, path });
    }
  }
  const onlyRead = read.filter(({ node }) => !written.has(node.value));
  return {
    paths: onlyRead
      .filter(({ node }) => !expands(node))
      .map(({ node, path }) => ({ pos: node.pos, end: node.end, word: node.value, path })),
    variables: onlyRead.flatMap(({ node }) => /\$\{?(\w+)\}?$/.exec(node.value)?.[1] ?? []),
  };
}
