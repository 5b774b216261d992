import { existsSync } from 'node:fs';
import { listInputs } from '../../manager/listing.js';
import { defaultWorkers, isCount } from '../../manager/options.js';
import { pathInputsOf, pathsReadBy } from '../../manager/task.js';
import { STATUS, usageError } from '../../model/errors.js';
import { isWithin } from '../../output/directory/names.js';
import { realPathOf } from '../../output/paths.js';
import { findProgram } from '../../posix/processes/find-program.js';
import { flag, parseFlags, type Flags, type Syntax } from '../flags.js';
import { adviceOnParallelOperands } from '../parallel-flags.js';
import { eventsTakeStdout, inSession } from '../session.js';
import { SUBCOMMANDS } from '../subcommands.js';

export const SYNTAX: Syntax = {
  usage: '[OPTIONS] [FILE...] [-- COMMAND [ARG...]]',
  about: `Print what cat FILE | COMMAND would, with COMMAND running on all cores wherever that gives the same
result. COMMAND may also open FILE by its path, and write files of its own.
A FILE may be packed, a folder, a URL, or - for the data on stdin. Each is run by itself, unless you
give --as-one.
With no FILE, stdin has a path or a worker count on each line.
With no COMMAND, count bytes, lines and words.`,
  groups: [
    'command',
    'workers',
    'supervision',
    'records',
    'joining',
    'output',
    'cache',
    'holding',
    'order',
    'reporting',
    'cluster',
  ],
  own: [
    flag(
      '--dry-run',
      'print how each FILE would be split, or the commands of --each; only a harmless trial runs',
    ).helpGroup('Reporting:'),
    flag('--output-dir <dir>', "an output for each input, under the input's name").helpGroup('Output:'),
  ],
  takesCommand: true,
  examples: `Examples:
  gangsaw big.jsonl -- jq -c 'select(.ok)'
  gangsaw access.log.gz -c 'cut -d" " -f1 | sort | uniq -c | sort -rn | head'
  gangsaw in.csv -- python3 clean.py --input in.csv --output out.csv
  gangsaw big.csv -o out.csv --resume --module classify.py
  samtools view -h reads.bam | gangsaw - -- python3 retag.py
  gangsaw shards/ --output-dir tagged --resume -- python3 tag.py
  gangsaw --each samples.csv -c 'bwa mem ref.fa {r1} {r2} >{name}.sam'`,
  mostUsed: [
    '--script',
    '--output',
    '--resume',
    '--workers',
    '--dry-run',
    '--each',
    '--module',
    '--output-dir',
    '--rejects',
    '--cache',
  ],
  closing: `Placeholders in COMMAND:
  Under --each: {} is the record, {.} {/} {//} and {/.} are parts of a path, {#} is its number, and
  {NAME} or {1} is a column. With no FILE, stdin has the records.
  Under --split: {in} is a work's input file, {out} its output, and {out:NAME} a further one.

Other commands, each with its own --help:
${subcommandLines()}
  --version    print the version`,
};

export async function main(argv: readonly string[]): Promise<number> {
  const { flags, operands } = parseFlags<{ dryRun?: boolean }>(argv, SYNTAX);
  const { files, folders } = await listInputs(flags.each && operands.length === 0 ? ['-'] : operands, flags);
  if (flags.dryRun) return dryRun(flags, files);
  const advice = adviceOnParallelOperands(flags.each ? [...files, ...(flags.command ?? [])] : files);
  if (advice !== undefined) throw usageError(advice);
  if (flags.resume && (flags.output ?? flags.outputDir) === undefined && files.length > 0)
    throw usageError('--resume needs -o FILE or --output-dir DIR, which is where the journal is kept');
  const stray = isCount(flags) ? files.find((file) => !existsSync(file) && isProgram(file)) : undefined;
  if (stray !== undefined)
    throw usageError(
      `there is no file ${stray}; to run it as the command, put -- in front: gangsaw FILE -- ${stray} ...`,
    );
  // The events tell all that the count's summaries would, and a directive can name an output of its own.
  const stdout = eventsTakeStdout(flags) && (isCount(flags) || files.length === 0) ? undefined : 1;
  const output = flags.output ?? (flags.outputDir === undefined ? stdout : undefined);
  const inputs = pathInputsOf(files, flags);
  if (
    inputs.length > 1 &&
    !flags.each &&
    ((await namesAll(flags, operands)) || (await namesAll(flags, files)))
  )
    throw usageError(
      'the command names all the inputs itself, so each of them would repeat its whole result; ' +
        'give --as-one to run it once as it is (--paired for mates), or leave the names out to split it',
    );
  const outputDirInputs = files.length > 0 ? { jobs: inputs.map(pathsReadBy), folders } : undefined;
  return inSession({ ...flags, outputDirInputs }, { output, inputs: files }, async (session) => {
    const { manager } = session;
    if (flags.output !== undefined && isFileInside(flags.output, folders))
      manager.host.notice('info', `${flags.output} is the output, so it is not read with its folder`);
    for (const input of inputs) manager.submit(flags.asOne || flags.paired ? pathsReadBy(input) : input.path);
    if (files.length > 0) return undefined;
    // `gangsaw ps` knows a manager by its guard, and this one may be idle for long.
    manager.host.temp.start();
    const { DirectiveReader } = await import('../directive-reader.js');
    const reader = new DirectiveReader(session, flags);
    await reader.run();
    await manager.close();
    return reader.sawBad && !manager.host.hasFailedJob ? STATUS.usage : undefined;
  });
}

/** Whether each of these paths is an argument of the command, or is named in its script. */
async function namesAll({ command, script }: Flags, paths: readonly string[]): Promise<boolean> {
  if (paths.includes('-')) return false;
  if (script !== undefined)
    return (await import('../../commands/shell/named-inputs.js')).scriptNamesAll(script, paths);
  const words = new Set(command);
  return paths.every((path) => words.has(path));
}

async function dryRun(flags: Flags, files: readonly string[]): Promise<number> {
  if (files.length === 0) throw usageError('--dry-run needs a FILE, since the plan depends on its records');
  const { printSplitPlans } = await import('../dry-run.js');
  // No output is opened. --rejects asks for several works, which the worker count then does in its place.
  const workers = flags.workers ?? (flags.rejects === undefined ? undefined : defaultWorkers());
  const options = {
    ...flags,
    workers,
    output: undefined,
    outputDir: undefined,
    rejects: undefined,
    resume: false,
  };
  return inSession(options, { output: undefined, inputs: files }, async ({ manager }) => {
    await printSplitPlans(manager, files, options);
    return undefined;
  });
}

function isFileInside(path: string, folders: readonly string[]): boolean {
  return folders.some((folder) => existsSync(path) && isWithin(realPathOf(path), realPathOf(folder)));
}

function isProgram(name: string): boolean {
  return /^[\w-]{2,}$/.test(name) && findProgram(name) !== undefined;
}

function subcommandLines(): string {
  const lines = Object.entries(SUBCOMMANDS).map(([name, summary]) => `  ${name.padEnd(11)}  ${summary}`);
  return lines.join('\n');
}
