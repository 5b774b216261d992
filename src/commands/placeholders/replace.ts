import { parse, type Command, type SyntaxNode } from 'unbash';
import { usageError } from '../../model/errors.js';
import { shellQuote } from '../../model/text.js';
import {
  IN_VARIABLE,
  OUT_VARIABLE,
  furtherVariable,
  markerOf,
  type WorkFiles,
} from '../../model/work-files.js';
import { shellCallOf } from '../shell/shell-call.js';
import { descendantsOf, expands, textOf, wordNodesOf, wordsOf } from '../shell/syntax.js';
import { applyEdits, replacing } from '../shell/text-edits.js';
import { placeholderIn, type Placeholder } from './placeholder.js';
import { programIndexesOf } from './program-words.js';

/** In a script, the braces and what stands before them must not be quoted. */
const UNQUOTED_START = /^([\w.+-]*=)?\{(in|out)/;

export interface CommandWithFiles {
  /** With a marker in place of each placeholder or, in a script, a variable. */
  readonly argv: readonly string[];
  /** The command for the table to judge. A lone `{in}` is `-` there, since it holds what stdin would. */
  readonly judgedArgv: readonly string[];
  readonly files: WorkFiles;
}

/** Unset for a command that has no placeholder. */
export function withPlaceholdersReplaced(given: readonly string[]): CommandWithFiles | undefined {
  const found: Placeholder[] = [];
  const further: string[] = [];
  const variableOf = ({ role, file }: Placeholder): string => {
    if (file === undefined) return role === 'in' ? IN_VARIABLE : OUT_VARIABLE;
    if (!further.includes(file)) further.push(file);
    return furtherVariable(further.indexOf(file));
  };
  const pathText: Replacer = (placeholder, place) => {
    const variable = variableOf(placeholder);
    return placeholder.prefix + (place === 'script' ? `"$${variable}"` : markerOf(variable));
  };
  const argv = replaceIn(given, (placeholder, place) => {
    found.push(placeholder);
    return pathText(placeholder, place);
  });
  if (found.length === 0) return undefined;

  const inCount = found.filter(({ role }) => role === 'in').length;
  const judgedArgv = replaceIn(given, (placeholder, place) =>
    placeholder.role === 'in' && inCount === 1 ? `${placeholder.prefix}-` : pathText(placeholder, place),
  );
  const hasOut = found.some(({ role, file }) => role === 'out' && file === undefined);
  return { argv, judgedArgv, files: { hasIn: inCount > 0, hasOut, further } };
}

/** Returns the text that takes the place of a placeholder's whole word. */
type Replacer = (placeholder: Placeholder, place: 'argument' | 'script') => string;

function replaceIn(argv: readonly string[], replace: Replacer): string[] {
  const call = shellCallOf(argv);
  const scriptIndex = call?.from === 'argument' ? call.scriptIndex : undefined;
  const programIndexes = programIndexesOf(argv);
  return argv.map((word, index) => {
    if (index === scriptIndex) return replaceInScript(word, replace);
    const placeholder = programIndexes.has(index) ? undefined : placeholderIn(word);
    return placeholder ? replace(placeholder, 'argument') : word;
  });
}

function replaceInScript(script: string, replace: Replacer): string {
  const nodes = descendantsOf(parse(script));
  const programWords = new Set(
    nodes.flatMap((node) => (node.type === 'Command' ? programWordsOf(node) : [])),
  );
  const edits = nodes.flatMap((node) => {
    if (node.type !== 'Word' || programWords.has(node)) return [];
    const text = textOf(node, script);
    const placeholder =
      UNQUOTED_START.test(text) && text.endsWith('}') ? placeholderIn(node.value) : undefined;
    if (!placeholder) return [];
    if (expands(node))
      throw usageError(
        `${shellQuote(text)} must name its file outright, with nothing for the shell to expand`,
      );
    return [replacing(node, replace(placeholder, 'script'))];
  });
  return applyEdits(script, edits);
}

function programWordsOf(command: Command): SyntaxNode[] {
  const indexes = programIndexesOf(wordsOf(command));
  return wordNodesOf(command).filter((_, index) => indexes.has(index));
}
