import { Command, InvalidArgumentError, Option } from 'commander';
import type { ManagerOptions } from '../manager/options.js';
import { POLICIES } from '../model/cluster-options.js';
import { reasonOf, usageError } from '../model/errors.js';
import { FORMAT_NAMES } from '../model/format.js';
import { parseDuration, parseSize } from '../model/units.js';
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

/** C escapes, to bytes. */
function unescape(text: string): Buffer {
  const bytes = Buffer.from(text)
    .toString('latin1')
    .replace(
      /\\(?:x([\da-f]{1,2})|([0-7]{1,3})|(.))/gi,
      (whole, hex?: string, octal?: string, letter?: string) =>
        letter === undefined
          ? String.fromCharCode(hex === undefined ? parseInt(octal!, 8) : parseInt(hex, 16))
          : (ESCAPES[letter] ?? whole),
    );
  return Buffer.from(bytes, 'latin1');
}

export function wholeNumber(text: string): number {
  if (!/^\s*\d+\s*$/.test(text)) throw new Error('it must be a whole number');
  return Number(text);
}

/** One flag. `parse` throws for a value that will not do. */
export function flag(syntax: string, help: string, parse?: (text: string) => unknown): Option {
  const option = new Option(syntax, help);
  return !parse
    ? option
    : option.argParser((text: string) => {
        try {
          return parse(text);
        } catch (error) {
          throw new InvalidArgumentError(
            reasonOf(error)
              .replace(/^'.*?' is not/, 'It is not')
              .replace(/^it/, 'It'),
          );
        }
      });
}

/** For the commands that are about nothing but a cluster. */
export function clusterFlag(): Option {
  return flag('--cluster <url>', 'a redis:// or rediss:// URL').env('GANGSAW_CLUSTER').makeOptionMandatory();
}

function oneOf(names: readonly string[]): (text: string) => string {
  return (text) => {
    if (!names.includes(text.toLowerCase())) throw new Error(`it must be one of ${names.join(', ')}`);
    return text.toLowerCase();
  };
}

/** Each flag is defined once. A command takes the groups that it has a use for. */
const GROUPS = {
  command: [
    'What runs:',
    () => [
      flag('-c, --script <script>', 'a bash script; a failed stage of a pipeline fails the attempt'),
      flag('--persistent', 'start the command once for each slot, and speak the worker protocol to it'),
      flag('--module <file>', "call a JavaScript module's default export for each record"),
      flag(
        '--ok-exit <codes>',
        'statuses that mean "no result", such as 1,3 (default: 1 for grep and rg)',
        (text) =>
          text
            .split(/[\s,]+/)
            .filter(Boolean)
            .map(wholeNumber),
      ),
      flag('--merge <how>', "concat, sum, or a shell command that reads all the works' output"),
      flag('--output-header <n>', "lines to strip from the top of each later work's output", wholeNumber),
      flag('--line-numbers', "give each work its first line's number, in GANGSAW_LINE"),
    ],
  ],
  records: [
    'Records:',
    () => [
      flag(
        '--format <name>',
        `${FORMAT_NAMES.join(', ')} (default: by extension, else lines)`,
        oneOf(FORMAT_NAMES),
      ),
      flag('-0, --null', 'records end in a NUL byte').conflicts('delimiter'),
      flag('--delimiter <string>', 'records end in this string; C escapes work', unescape),
      flag('--lines-per-record <n>', 'a record is this many lines', wholeNumber),
      flag('--separator <char>', 'the CSV field separator (default: taken from the file)', (text) =>
        text === 'tab' ? '\t' : unescape(text).toString(),
      ),
      flag(
        '--header <n>',
        'leading records that are the header (default: 1 for csv and tsv, else 0)',
        wholeNumber,
      ),
      flag(
        '--range-size <size>',
        'fixed works of this size, such as 64k or 8M (default: adaptive)',
        parseSize,
      ),
    ],
  ],
  workers: [
    'Workers:',
    () => [
      flag(
        '-j, --workers <n>',
        'how many run at once (default: 4, or all cores where there are more)',
        wholeNumber,
      ),
    ],
  ],
  supervision: [
    'Workers:',
    () => [
      flag('--retries <n>', 'further attempts for a failed range (default: 2)', wholeNumber),
      flag(
        '--timeout <duration>',
        'for one attempt, such as 500ms, 30s or 2m (default: none)',
        parseDuration,
      ),
    ],
  ],
  output: [
    'Output:',
    () => [
      flag('-o, --output <file>', 'write to this file, which appears only when it is complete'),
      flag('--resume', "carry on from the output's journal, or start where there is none"),
      flag('--allow-changed', "with --resume, carry on though the command's script or module was edited"),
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
      flag('--launch <command>', 'a shell command that starts one agent'),
      flag('--records-per-agent <n>', 'launch an agent for each this many records', wholeNumber),
      flag('--max-agents <n>', 'launch no more than this many (default: 16)', wholeNumber),
      flag('--terminate', 'shut the cluster down after this run'),
    ],
  ],
} satisfies Record<string, [string, () => Option[]]>;

export interface Syntax {
  /** After `gangsaw`. */
  readonly name?: string;
  readonly usage: string;
  readonly about: string;
  readonly groups: readonly (keyof typeof GROUPS)[];
  readonly own?: readonly Option[];
  /** Whether `-- COMMAND` may follow. */
  readonly takesCommand?: boolean;
  readonly examples: string;
}

/** Throws commander's own error, whose message is already printed, for a mistake and for --help. */
export function parseFlags<Own = unknown>(
  argv: readonly string[],
  syntax: Syntax,
): { flags: Flags & Own; operands: string[] } {
  const dashes = syntax.takesCommand ? argv.indexOf('--') : -1;
  const name = ['gangsaw', syntax.name].filter(Boolean).join(' ');
  const parser = new Command(name)
    .usage(syntax.usage)
    .description(syntax.about)
    .argument('[operands...]')
    .exitOverride()
    .addHelpText('after', `\n${syntax.examples}`)
    .configureOutput({
      writeOut: print,
      outputError: (text) =>
        printError(
          `${text
            .replace(/^error: /, '')
            .trim()
            .replaceAll('\n', ' ')}; see ${name} --help`,
        ),
      getOutHelpWidth: () => 100,
      getErrHelpWidth: () => 100,
      getOutHasColors: () => false,
      getErrHasColors: () => false,
    });
  for (const option of syntax.own ?? []) parser.addOption(option);
  for (const [title, options] of syntax.groups.map((group) => GROUPS[group]))
    for (const option of options()) parser.addOption(option.helpGroup(title));
  parser.parse(dashes < 0 ? argv : argv.slice(0, dashes), { from: 'user' });
  const flags = parser.opts<Flags & Own & object>();
  if (dashes >= 0 && dashes === argv.length - 1) throw usageError('a command must follow --');
  if (dashes >= 0) flags.command = argv.slice(dashes + 1);
  if (flags.null) flags.delimiter = '\0';
  return { flags, operands: parser.args };
}
