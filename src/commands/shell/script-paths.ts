import { basename } from 'node:path';
import { parse, type SyntaxNode, type Word } from 'unbash';
import { DESCRIPTOR_PATH, readPathsOf, type ReadPath } from '../programs/read-paths.js';
import { likelyValueOf, scopeOf } from './likely-values.js';
import { descendantsOf, expands, wordNodesOf, wordsOf } from './syntax.js';
import type { Span } from './text-edits.js';

/** What is left in a word's likely value of an expansion that only a run can make. */
const UNEXPANDED = /[$`]|[<>]\(/;

/** A word of a script, as it most likely expands, and the part of it that could be a path that is read. */
export interface PathInScript extends Span, ReadPath {
  readonly word: string;
}

export interface ScriptPaths {
  /** Each of these words can be replaced by a literal. */
  readonly paths: readonly PathInScript[];
  /**
   * The descriptors that the script reads and does not open: by `<&3`, by `read -u 3`, or as `/dev/fd/3` in a
   * word that cannot be replaced.
   */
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
  const inKeptWords: PathInScript[] = [];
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
      const found = { pos: wordNode.pos, end: wordNode.end, word: valueOf(wordNode), path, isSurelyRead };
      if (isReplaceable(wordNode, found.word)) read.push(found);
      else inKeptWords.push(found);
    }
  }
  const opened = new Set(nodes.map(descriptorOpenedBy));
  const byNumber = nodes.map((node) => Number(likelyValueOf(descriptorReadBy(node) ?? '', scope)));
  const byPath = inKeptWords
    .filter((outer) => !written.has(outer.path) && !read.some((inner) => isWithin(inner, outer)))
    .map(({ path }) => descriptorAt(path));
  return {
    paths: read.filter(({ word }) => !written.has(word)),
    descriptors: [...new Set([...byNumber, ...byPath])].filter((fd) => fd > 2 && !opened.has(fd)),
  };
}

/** Whether `value`, with one path changed, can stand for the word. */
function isReplaceable(word: Word, value: string): boolean {
  const descriptorPaths = value.match(DESCRIPTOR_PATH) ?? [];
  return descriptorPaths.length <= 1 && !(expands(word) && UNEXPANDED.test(value));
}

/** Whether two finds are one path, as in `"$(cat /dev/fd/3)"`, where a word holds another. */
function isWithin(inner: PathInScript, outer: PathInScript): boolean {
  return inner.path === outer.path && inner.pos >= outer.pos && inner.end <= outer.end;
}

/** NaN for any path but a descriptor's. */
function descriptorAt(path: string): number {
  return path.match(DESCRIPTOR_PATH)?.[0] === path ? Number(basename(path)) : NaN;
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
