import { Command, InvalidArgumentError, Option } from 'commander';
import type { ManagerOptions } from '../manager/options.js';
import { POLICIES } from '../model/cluster-options.js';
import { reasonOf, usageError } from '../model/errors.js';
import { FORMAT_NAMES } from '../records/formats.js';
import { parseDelay, parseDuration, parseRate, parseSize } from '../model/units.js';
import { adviceOnParallelFlag } from './parallel-flags.js';
import { print, printError } from './print.js';

/** The library's options under their own names, and those that only a command line has. */
export type Flags = Omit<ManagerOptions, 'output'> & {
  output?: string;
  events?: string;
  progress?: boolean;
  quiet?: boolean;
  null?: boolean;
};

const ESCAPES: Record<string, string> = {
  a: '\x07',
  b: '\b',
  e: '\x1b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
  '\\': '\\',
};

const ESCAPE = /\\(?:x([\da-f]{1,2})|([0-7]{1,3})|(.))/gi;
const HELP_COLUMNS = 100;

/** The bytes that a text with C escapes stands for. */
function unescape(text: string): Buffer {
  // In latin1 each byte is one character, so an escape can stand for any byte.
  const escaped = Buffer.from(text).toString('latin1');
  const bytes = escaped.replace(ESCAPE, (whole, hex?: string, octal?: string, letter: string = '') => {
    if (hex !== undefined) return String.fromCharCode(parseInt(hex, 16));
    if (octal !== undefined) return String.fromCharCode(parseInt(octal, 8));
    return ESCAPES[letter] ?? whole;
  });
  return Buffer.from(bytes, 'latin1');
}

export function wholeNumber(text: string): number {
  if (!/^\s*\d+\s*$/.test(text)) throw new Error('it must be a whole number');
  return Number(text);
}

function checkedRate(text: string): string {
  parseRate(text);
  return text;
}

function wholeNumbers(text: string): number[] {
  const words = text.split(/[\s,]+/).filter(Boolean);
  return words.map(wholeNumber);
}

type Parser = ((text: string) => unknown) & { readonly choices?: readonly string[] };

/** commander would print its own list of choices in the help, beside ours. */
const choices = new WeakMap<Option, readonly string[]>();

/** The values that a flag takes, where they are a fixed few. */
export function choicesOf(option: Option): readonly string[] {
  return choices.get(option) ?? [];
}

/** Defines a flag. `parse` throws for an invalid value. */
export function flag(syntax: string, help: string, parse?: Parser): Option {
  const option = new Option(syntax, help);
  if (!parse) return option;
  if (parse.choices) choices.set(option, parse.choices);
  return option.argParser((text: string) => {
    try {
      return parse(text);
    } catch (error) {
      // commander's own sentence, which comes first, has already quoted the value.
      const reason = reasonOf(error).replace(/^'.*?' is not/, 'it is not');
      throw new InvalidArgumentError(reason.replace(/^it/, 'It'));
    }
  });
}

/** Defines a flag whose values are gathered in a list. */
function repeatable(syntax: string, help: string): Option {
  const append = (text: string, earlier: string[] | undefined): string[] => [...(earlier ?? []), text];
  return new Option(syntax, help).argParser(append);
}

/** --cluster for the commands that cannot do without one. */
export function clusterFlag(): Option {
  return flag('--cluster <url>', 'a redis:// or rediss:// URL').env('GANGSAW_CLUSTER').makeOptionMandatory();
}

function oneOf(names: readonly string[]): Parser {
  const parse = (text: string): string => {
    if (!names.includes(text.toLowerCase())) throw new Error(`it must be one of ${names.join(', ')}`);
    return text.toLowerCase();
  };
  return Object.assign(parse, { choices: names });
}

/** Each flag is defined once. A command takes the groups that it has a use for. */
const GROUPS = {
  command: [
    'What runs:',
    () => [
      flag('-c, --script <script>', 'run this bash script or pipeline, in place of -- COMMAND'),
      flag('--each', 'run the command once for each record, as xargs does; {} stands for the record'),
      flag('--persistent', 'start the command once for each slot, and speak the worker protocol to it'),
      flag('--module <file>', "call a Python or JavaScript module's function for each record"),
      flag(
        '--ok-exit <codes>',
        'statuses that mean "no result", such as 1,3 (default: 1 for grep and rg)',
        wholeNumbers,
      ),
      flag('--merge <how>', "concat, sum, or a shell command that reads all the works' output"),
      flag('--output-header <n>', "lines to strip from the top of each later work's output", wholeNumber),
      flag('--line-numbers', "give each work its first line's number, in GANGSAW_LINE"),
    ],
  ],
  records: [
    'Records:',
    () => [
      flag('--format <name>', `${FORMAT_NAMES.join(', ')} (default: by the file)`, oneOf(FORMAT_NAMES)),
      flag('--as <format>', "jsonl: give the command a Parquet file's rows as JSON Lines", oneOf(['jsonl'])),
      flag('-0, --null', 'records end in a NUL byte').conflicts('delimiter'),
      flag('--delimiter <string>', 'records end in this string; C escapes work', unescape),
      flag('--lines-per-record <n>', 'a record is this many lines', wholeNumber),
      flag('--separator <char>', 'the CSV field separator (default: taken from the file)', (text) =>
        text === 'tab' ? '\t' : unescape(text).toString(),
      ),
      flag('--header <n>', "leading records that are the header (default: the format's own)", wholeNumber),
      flag('--escape <char>', 'the CSV escape character (default: a backslash, where the rows show one)'),
      flag('--record-start <regex>', 'a record begins at each line that matches'),
      flag(
        '--group-by <field>',
        'keep neighbours with the same value in one work; a number from 1, or a name',
      ),
      flag('--paired', 'take FILEs two at a time, and give the worker their records in turn'),
      flag('--batch <n>', 'fixed works of this many records, after the header', wholeNumber),
      flag(
        '--range-size <size>',
        'fixed works of this size, such as 64k or 8M (default: adaptive)',
        parseSize,
      ),
    ],
  ],
  joining: [
    'Records:',
    () => [flag('--as-one', 'read all FILEs as one input, as after cat, with a shared header once')],
  ],
  workers: [
    'Workers:',
    () => [
      flag(
        '-j, --workers <n>',
        'how many run at once (default: all cores and at least 4, within any CPU quota)',
        wholeNumber,
      ),
    ],
  ],
  supervision: [
    'Workers:',
    () => [
      flag('--split', 'the command treats each record by itself: split it without a trial'),
      flag('--retries <n>', 'further attempts for a failed range (default: 2, if harmless)', wholeNumber),
      flag(
        '--retry-delay <duration>',
        'the wait before the second retry, doubled for each later one (default: 2s)',
        parseDelay,
      ),
      flag(
        '--rate <n/s>',
        'give workers at most this many records, such as 40/s, 500/m or 1000/h',
        checkedRate,
      ),
      flag(
        '--timeout <duration>',
        'for one attempt, such as 500ms, 30s or 2m (default: none)',
        parseDuration,
      ),
    ],
  ],
  cache: [
    'Output:',
    () => [
      flag('--cache <dir>', 'keep finished works here, and run only the records that are new'),
      flag('--cache-size <size>', 'past this, the least recently used works go (default: 10G)', parseSize),
    ],
  ],
  output: [
    'Output:',
    () => [
      flag('-o, --output <file>', 'write to this file, which appears only when it is complete'),
      flag('--resume', 'carry on with the -o file of an interrupted run, or start if there is none'),
      flag('--allow-changed', 'with --resume or --cache, keep what an earlier script or setting has made'),
    ],
  ],
  holding: [
    'Output:',
    () => [
      flag('--rejects <file>', 'set the records that the command fails on aside here, and finish the rest'),
      flag(
        '--buffer <size>',
        'the most finished output held back for order or a slow reader (default: 1G)',
        parseSize,
      ),
    ],
  ],
  order: ['Output:', () => [flag('--unordered', "release each work's output, whole, when it is done")]],
  reporting: [
    'Reporting:',
    () => [
      flag('--events <file|fd>', 'write events here, one JSON object a line'),
      flag('--progress', 'show progress even if stderr is not a terminal'),
      flag('-q, --quiet', 'show no progress, and only what went wrong'),
    ],
  ],
  cluster: [
    'Cluster:',
    () => [
      flag('--cluster <url>', 'run on the agents of this redis:// or rediss:// server; needs GANGSAW_SECRET'),
      flag(
        '--schedule <policy>',
        'least-loaded, round-robin or random (default: least-loaded)',
        oneOf(POLICIES),
      ),
      flag('--shared-dir <dir>', 'a folder that all hosts see, through which outputs and shuffles go'),
      repeatable('--send <file>', "put this file or folder in the workers' directory"),
      repeatable('--env <name[=value]>', 'give the workers this variable'),
      flag('--launch <command>', 'a shell command that starts one agent'),
      flag('--records-per-agent <n>', 'launch an agent for each this many records', wholeNumber),
      flag('--max-agents <n>', 'launch no more than this many (default: 16)', wholeNumber),
      flag('--terminate', 'shut the cluster down after this run'),
    ],
  ],
} satisfies Record<string, [title: string, createOptions: () => Option[]]>;

export interface Syntax {
  /** The subcommand, which follows `gangsaw`. */
  readonly name?: string;
  readonly usage: string;
  readonly about: string;
  readonly groups: readonly (keyof typeof GROUPS)[];
  /** Flags that no other command has. */
  readonly own?: readonly Option[];
  /** Whether `-- COMMAND` may follow. */
  readonly takesCommand?: boolean;
  /** The operands that it takes, where they are fixed words and not files. */
  readonly words?: readonly string[];
  readonly examples: string;
  /** The long names of the flags that --help puts first, in this order. */
  readonly mostUsed?: readonly string[];
  /** What --help ends with. */
  readonly closing?: string;
}

/** Throws commander's own error, whose message is already printed, for a mistake and for --help. */
export function parseFlags<Own = unknown>(
  argv: readonly string[],
  syntax: Syntax,
): { flags: Flags & Own; operands: string[] } {
  const dashesAt = syntax.takesCommand ? argv.indexOf('--') : -1;
  const parser = parserFor(syntax);
  parser.parse(dashesAt < 0 ? argv : argv.slice(0, dashesAt), { from: 'user' });
  const flags = parser.opts<Flags & Own & object>();
  if (dashesAt >= 0) {
    const command = argv.slice(dashesAt + 1);
    if (command.length === 0) throw usageError('a command must follow --');
    flags.command = command;
  }
  if (flags.null) flags.delimiter = '\0';
  return { flags, operands: parser.args };
}

function parserFor(syntax: Syntax): Command {
  const name = syntax.name === undefined ? 'gangsaw' : `gangsaw ${syntax.name}`;
  const printMistake = (text: string): void => {
    const message = text.replace(/^error: /, '').trim();
    const unknownFlag = /^unknown option '(.*)'/.exec(message)?.[1];
    const advice = unknownFlag && syntax.takesCommand ? adviceOnParallelFlag(unknownFlag) : undefined;
    printError(advice ?? `${message.replaceAll('\n', ' ')}; see ${name} --help`);
  };
  const parser = new Command(name)
    .usage(syntax.usage)
    .description(`${syntax.examples}\n\n${syntax.about}`)
    .argument('[operands...]')
    .exitOverride()
    .addHelpText('after', syntax.closing === undefined ? '' : `\n${syntax.closing}`)
    // commander's defaults for these would touch `process.stdout`.
    .configureOutput({
      writeOut: print,
      outputError: printMistake,
      getOutHelpWidth: () => HELP_COLUMNS,
      getErrHelpWidth: () => HELP_COLUMNS,
      getOutHasColors: () => false,
      getErrHasColors: () => false,
    });
  for (const option of optionsOf(syntax)) parser.addOption(option);
  return parser;
}

export function optionsOf({ own = [], groups, mostUsed = [] }: Syntax): Option[] {
  const grouped = groups.flatMap((group) => {
    const [title, createOptions] = GROUPS[group];
    return createOptions().map((option) => option.helpGroup(title));
  });
  const all = [...own, ...grouped];
  const first = mostUsed.flatMap((name) => all.filter(({ long }) => long === name));
  const others = all.filter((option) => !first.includes(option));
  return [...first.map((option) => option.helpGroup('Most used:')), ...others];
}
