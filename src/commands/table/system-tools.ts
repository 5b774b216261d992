import type { Objection } from '../reasons.js';
import type { Family } from './row.js';

export const SYSTEM_TOOLS: Family = {
  'echo printf date seq yes expr basename dirname': { split: 'unknown', ignoresInput: true },
  'ls find ps pgrep pwd hostname id uname mktemp': { split: 'unknown', ignoresInput: true },
  'touch cp mv rm ln install sqlite3': { split: 'unknown', writesOperands: true },
  tee: { split: 'unknown', findObjection: findOverwrittenFile, writesOperands: true },
  xargs: { split: 'unknown', findObjection: findJoinedArguments },
  // This row is reached only where wrappers.ts cannot tell which program env runs.
  env: { split: 'unknown', findObjection: findSplitString },
};

function findOverwrittenFile(words: readonly string[]): Objection | undefined {
  const appends = words.some((word) => /^(-\w*a|--append)/.test(word));
  const isSameFileForEveryWork = (word: string): boolean => !/^(-|\/dev\/)|[$\0]/.test(word);
  return !appends && words.some(isSameFileForEveryWork) ? { kind: 'overwritesOperand' } : undefined;
}

/** echo, xargs's default, prints many arguments on one line. Other commands are taken to treat each alone. */
function findJoinedArguments(words: readonly string[]): Objection | undefined {
  const echoesSeveral = /^(-n ?(?!1\b)\d+|-0|-r)*( ?echo)?$/.test(words.join(' '));
  return echoesSeveral ? { kind: 'joinsArguments' } : undefined;
}

function findSplitString(words: readonly string[]): Objection | undefined {
  const splitsString = words.some((word) => /^(-S|--split)/.test(word));
  return splitsString ? { kind: 'option', option: '-S' } : undefined;
}
