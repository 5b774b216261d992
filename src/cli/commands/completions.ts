import { usageError } from '../../model/errors.js';
import { parseFlags, type Syntax } from '../flags.js';
import { print } from '../print.js';
import { COMPLETION_SCRIPTS } from '../reference/completions.js';
import { referenceOf, type LoadSyntaxes } from '../reference/reference.js';

export const SYNTAX: Syntax = {
  name: 'completions',
  usage: '(bash | zsh | fish)',
  about: "Print a script that completes gangsaw's commands and flags in this shell.",
  groups: [],
  words: [...COMPLETION_SCRIPTS.keys()],
  examples: `Examples:
  gangsaw completions bash >~/.local/share/bash-completion/completions/gangsaw
  gangsaw completions zsh >"$fpath[1]/_gangsaw"
  gangsaw completions fish >~/.config/fish/completions/gangsaw.fish`,
};

export async function main(argv: readonly string[], loadSyntaxes: LoadSyntaxes): Promise<number> {
  const { operands } = parseFlags(argv, SYNTAX);
  const scriptOf = COMPLETION_SCRIPTS.get(operands.join(' ').toLowerCase());
  if (!scriptOf) throw usageError('say gangsaw completions bash, zsh or fish');
  print(scriptOf((await loadSyntaxes()).map(referenceOf)));
  return 0;
}
