import { check, type Finding, type Run } from '../../check/check.js';
import { isCount } from '../../manager/options.js';
import { usageError } from '../../model/errors.js';
import { excerpt, printable } from '../../model/text.js';
import { formatCount, plural } from '../../model/units.js';
import { parseFlags, type Syntax } from '../flags.js';
import { print } from '../print.js';
import { inSession } from '../session.js';

export const SYNTAX: Syntax = {
  name: 'check',
  usage: '[OPTIONS] FILE -- COMMAND [ARG...]',
  about: `Run COMMAND on the first 500 records of FILE, whole and split, and exit 0 if the outputs agree.
Otherwise exit 1, show the first difference, and name the flag that would mend it.`,
  groups: ['command', 'workers', 'records'],
  takesCommand: true,
  examples: `Examples:
  gangsaw check big.log -- python3 tally.py
  gangsaw check big.log --merge sum -- python3 tally.py`,
};

export async function main(argv: readonly string[]): Promise<number> {
  const { flags, operands } = parseFlags(argv, SYNTAX);
  const [file] = operands;
  if (file === undefined || operands.length > 1 || isCount(flags))
    throw usageError('check takes one file and a command: gangsaw check FILE -- COMMAND');
  return inSession(
    flags,
    { output: undefined, inputs: [file], hushed: true },
    async ({ manager, screen }) => {
      let said: Buffer = Buffer.alloc(0);
      manager.on('stderr', (lines) => (said = Buffer.concat([said, lines]).subarray(-4096)));
      const finding = await check(manager, file, flags);
      if (finding.whole.error === undefined) {
        print(`${verdictOf(finding).map(printable).join('\n')}\n`);
        return finding.agrees ? 0 : 1;
      }
      screen.write(said);
      screen.notice({
        level: 'error',
        text: `nothing to compare, because the command fails on the whole sample: ${finding.whole.error}`,
      });
      return manager.exitStatus;
    },
  );
}

function verdictOf({ records, whole, split, agrees, mend, erratic }: Finding): string[] {
  const sample = `the first ${plural(records, 'record')}`;
  if (agrees && split.works === 1)
    return [`The outputs agree, but ${sample} ran as one work, so nothing was split.`];
  if (agrees)
    return [
      `The outputs agree on ${sample}, whole and as ${plural(split.works, 'work')}.` +
        (whole.output.length === 0 ? ' Both are empty, which proves little.' : ''),
    ];
  const difference =
    split.error === undefined ? firstDifference(whole, split) : [`  the split run failed: ${split.error}`];
  const advice =
    mend === undefined
      ? 'No --merge or --header that was tried mends it: the command needs the whole input, ' +
        'so run it without gangsaw.'
      : `With ${mend} they agree.`;
  return [
    `The outputs differ on ${sample}.`,
    ...difference,
    erratic ? 'Two whole runs differ from each other too, so splitting may not be the cause.' : advice,
  ];
}

function firstDifference(whole: Run, split: Run): string[] {
  const [expected, found] = [whole, split].map(({ output }) => output.toString().split(/(?<=\n)/)) as [
    string[],
    string[],
  ];
  let line = 0;
  while (line < expected.length && expected[line] === found[line]) line++;
  let column = 0;
  while (column < (expected[line]?.length ?? 0) && expected[line]![column] === found[line]?.[column])
    column++;
  const show = (text: string | undefined): string =>
    text ? excerpt(column > 60 ? `...${text.slice(column - 20)}` : text, 100) : '(the output has ended)';
  return [
    `First difference, at output line ${formatCount(line + 1)}:`,
    `  whole: ${show(expected[line])}`,
    `  split: ${show(found[line])}`,
  ];
}
