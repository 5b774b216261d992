import { shellQuote } from '../../model/text.js';
import type { Call } from '../stage.js';

/** Shell text that runs a tool which gangsaw adds to a script: the system's, whatever the user so names. */
export function systemTool(text: string): string {
  return `command -p ${text}`;
}

/** The call as shell text, with other arguments. */
export function textWith({ prefix, program }: Call, words: readonly string[]): string {
  return prefix + [program, ...words].map(shellQuote).join(' ');
}
