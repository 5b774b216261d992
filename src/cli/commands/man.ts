import { usageError } from '../../model/errors.js';
import { parseFlags, type Syntax } from '../flags.js';
import { print } from '../print.js';
import { manualPage } from '../reference/manual-page.js';
import { referenceOf, type LoadSyntaxes } from '../reference/reference.js';
import { packageVersion } from '../version.js';

export const SYNTAX: Syntax = {
  name: 'man',
  usage: '',
  about: 'Print the manual page, in roff. A global install also puts it where man finds it.',
  groups: [],
  examples: `Examples:
  gangsaw man | man -l -`,
};

export async function main(argv: readonly string[], loadSyntaxes: LoadSyntaxes): Promise<number> {
  if (parseFlags(argv, SYNTAX).operands.length > 0) throw usageError('man takes no arguments');
  print(manualPage((await loadSyntaxes()).map(referenceOf), packageVersion()));
  return 0;
}
