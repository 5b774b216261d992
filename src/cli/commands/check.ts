import { check } from '../../check/check.js';
import { explain } from '../../check/explanation.js';
import { isCount } from '../../manager/options.js';
import { pathInputsOf } from '../../manager/task.js';
import { usageError } from '../../model/errors.js';
import { printable } from '../../model/text.js';
import { parseFlags, type Syntax } from '../flags.js';
import { print } from '../print.js';
import { inSession } from '../session.js';

export const SYNTAX: Syntax = {
  name: 'check',
  usage: '[OPTIONS] FILE -- COMMAND [ARG...]',
  about: `Try COMMAND on about 1,000 records of FILE, whole and in parts, and then on some real cuts.
It can change no file. Exit 0 if the outputs agree. Otherwise exit 1, show what differed, and name a
--merge that would mend it.`,
  groups: ['command', 'workers', 'records'],
  takesCommand: true,
  examples: `Examples:
  gangsaw check big.log -- python3 tally.py
  gangsaw check big.log --merge sum -- python3 tally.py`,
};

export async function main(argv: readonly string[]): Promise<number> {
  const { flags, operands } = parseFlags(argv, SYNTAX);
  const [file, ...others] = pathInputsOf(operands, { paired: flags.paired });
  if (file === undefined || others.length > 0 || isCount(flags))
    throw usageError('check takes one file and a command: gangsaw check FILE -- COMMAND');
  return inSession(
    flags,
    { output: undefined, inputs: operands, hushed: true, isAlwaysLocal: true },
    async ({ manager, screen }) => {
      const { lines, status, stderr } = explain(await check(manager.host, file, flags));
      if (stderr) screen.write(Buffer.from(stderr));
      print(`${lines.map(printable).join('\n')}\n`);
      return status;
    },
  );
}
