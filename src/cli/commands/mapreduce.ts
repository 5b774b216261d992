import { listInputs } from '../../manager/listing.js';
import { checkReducers, runMapReduce } from '../../mapreduce/run.js';
import { checkCommandChoice, commandsOf } from '../../mapreduce/commands.js';
import { usageError } from '../../model/errors.js';
import { flag, parseFlags, wholeNumber, type Syntax } from '../flags.js';
import { inSession } from '../session.js';

export const SYNTAX: Syntax = {
  name: 'mapreduce',
  usage: '[OPTIONS] FILE... (--map SCRIPT [--reduce SCRIPT] | --module FILE)',
  about: `Map each FILE's records to key<TAB>value lines, bring each key's lines together, and reduce them.
Hadoop Streaming scripts run unchanged.`,
  own: [
    flag('--map <script>', 'reads records, and prints key<TAB>value lines'),
    flag('--reduce <script>', 'reads its share of those lines, sorted (default: cat)'),
    flag('--combine <script>', 'reduces sorted pieces of those lines before the shuffle'),
    flag(
      '--module <file>',
      'a JavaScript or Python module with map, reduce and perhaps combine; or word-count, or inverted-index',
    ),
    flag('--output-header <n>', "lines to strip from the top of each later map work's output", wholeNumber),
    flag('--reducers <n>', 'the most partitions (default: the worker count)', wholeNumber),
  ],
  groups: [
    'workers',
    'supervision',
    'records',
    'joining',
    'output',
    'cache',
    'holding',
    'reporting',
    'cluster',
  ],
  examples: `Examples:
  gangsaw mapreduce books/*.txt --module word-count -o counts.tsv
  gangsaw mapreduce big.log --map "cut -d' ' -f2" --reduce 'uniq -c'`,
};

export async function main(argv: readonly string[]): Promise<number> {
  const { flags: all, operands } = parseFlags<{
    map?: string;
    reduce?: string;
    combine?: string;
    reducers?: number;
  }>(argv, SYNTAX);
  const { map, reduce, combine, module, reducers, ...flags } = all;
  const { files: inputs } = await listInputs(operands, flags);
  if (inputs.length === 0) throw usageError('mapreduce needs a FILE, or - for stdin');
  checkCommandChoice(all, (name) => `--${name}`);
  checkReducers(reducers);
  const commands = await commandsOf({ module, map, reduce, combine, outputHeader: flags.outputHeader });
  return inSession(flags, { output: flags.output ?? 1, inputs }, async ({ manager: { host } }) => {
    await runMapReduce(host, { inputs, commands, reducers, options: flags, destination: host.sharedOutput! });
  });
}
