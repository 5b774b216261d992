import { isStdin } from '../../model/stdin.js';
import { shellQuote } from '../../model/text.js';
import { parseArguments, type Arguments } from '../programs/arguments.js';
import type { Call } from '../stage.js';

/** Shell text that runs a tool which gangsaw adds to a script: the system's, whatever the user so names. */
export function systemTool(text: string): string {
  return `command -p ${text}`;
}

/** The call as shell text, with other arguments. */
export function textWith({ prefix, program }: Call, words: readonly string[]): string {
  return prefix + [program, ...words].map(shellQuote).join(' ');
}

/**
 * Reads a call's arguments. Unset where it has an option that is not `known`, or names a file.
 * `textOperands` is how many leading operands are no files.
 */
export function readArguments(
  words: readonly string[],
  known: string,
  textOperands: (args: Arguments) => number = () => 0,
): Arguments | undefined {
  const args = parseArguments(words, known);
  const readsStdin = args.operands.slice(textOperands(args)).every(isStdin);
  return args.unknown === undefined && readsStdin && args.operands.length <= textOperands(args) + 1
    ? args
    : undefined;
}
