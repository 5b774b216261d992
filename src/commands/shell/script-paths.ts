import { parse, type SyntaxNode, type Word } from 'unbash';
import { readPathsOf, type ReadPath } from '../programs/read-paths.js';
import { likelyValueOf, scopeOf } from './likely-values.js';
import { descendantsOf, wordNodesOf, wordsOf } from './syntax.js';
import type { Span } from './text-edits.js';

/** A word of a script, as it most likely expands, and the part of it that could be a path that is read. */
export interface PathInScript extends Span, ReadPath {
  readonly word: string;
}

export interface ScriptPaths {
  readonly paths: readonly PathInScript[];
  /** The descriptors that the script reads, as by `<&3` or `read -u 3`, and does not open. */
  readonly descriptors: readonly number[];
}

/**
 * A path that the script also writes to is left out, since the script is then its producer.
 * `file` is where the script lies, if it is not on a command line.
 */
export function scriptPathsOf(text: string, file?: string): ScriptPaths {
  const nodes = descendantsOf(parse(text), (node) => node.type === 'Script' && node.source !== undefined);
  const scope = scopeOf(nodes, file);
  const valueOf = ({ text: typed, value }: Word): string =>
    typed.startsWith("'") ? value : likelyValueOf(value, scope);
  const read: PathInScript[] = [];
  const written = new Set<string>();
  for (const node of nodes) {
    if (node.type === 'Redirect' && node.target) {
      const { pos, end } = node.target;
      const word = valueOf(node.target);
      if (node.operator === '<') read.push({ pos, end, word, path: word, isSurelyRead: true });
      else written.add(word);
    }
    if (node.type !== 'Command') continue;
    const wordNodes = wordNodesOf(node);
    const words = wordNodes.map((word) => (word.type === 'Word' ? valueOf(word) : word.text));
    if (/^(mkfifo|tee|rm)$/.test(words[0] ?? '')) for (const word of words) written.add(word);
    for (const { index, path, isSurelyRead } of readPathsOf(words)) {
      const wordNode = wordNodes[index];
      if (wordNode?.type !== 'Word') continue;
      read.push({ pos: wordNode.pos, end: wordNode.end, word: valueOf(wordNode), path, isSurelyRead });
    }
  }
  const opened = new Set(nodes.map(descriptorOpenedBy));
  const descriptors = nodes.map((node) => Number(likelyValueOf(descriptorReadBy(node) ?? '', scope)));
  return {
    paths: read.filter(({ word }) => !written.has(word)),
    descriptors: [...new Set(descriptors)].filter((fd) => fd > 2 && !opened.has(fd)),
  };
}

function descriptorReadBy(node: SyntaxNode): string | undefined {
  if (node.type === 'Redirect') return node.operator === '<&' ? node.target?.value : undefined;
  if (node.type !== 'Command') return undefined;
  const [program = '', ...words] = wordsOf(node);
  if (!/^(read|mapfile|readarray)$/.test(program)) return undefined;
  return /(?:^| )-[a-z]*u ?(\S+)/.exec(words.join(' '))?.[1];
}

function descriptorOpenedBy(node: SyntaxNode): number | undefined {
  if (node.type !== 'Redirect' && node.type !== 'HereDoc' && node.type !== 'HereString') return undefined;
  const isClosed = node.type === 'Redirect' && node.target?.value === '-';
  return node.descriptor?.type === 'FileDescriptor' && !isClosed ? node.descriptor.value : undefined;
}
