import { GangsawError, STATUS, codeOf, reasonOf } from '../model/errors.js';
import { passOnLowDescriptors } from '../posix/inherited.js';
import { skipSyncOfStandardOutputs } from '../posix/runtime/exit-sync.js';
import * as run from './commands/run.js';
import type { Syntax } from './flags.js';
import { print, printError, stderr, writeStderr } from './print.js';
import type { LoadSyntaxes } from './reference/reference.js';
import { Interrupted, dieBy, honourNohup, stopForwarding } from './signals.js';
import { isSubcommand, type SubcommandName } from './subcommands.js';
import { packageVersion } from './version.js';

interface Command {
  readonly SYNTAX: Syntax;
  main(argv: readonly string[], loadSyntaxes: LoadSyntaxes): Promise<number>;
}

/** Each subcommand is loaded only when it is asked for. */
const COMMANDS: Record<SubcommandName, () => Promise<Command>> = {
  check: () => import('./commands/check.js'),
  watch: () => import('./commands/watch.js'),
  ps: () => import('./commands/ps.js'),
  resize: () => import('./commands/resize.js'),
  mapreduce: () => import('./commands/mapreduce.js'),
  flow: () => import('./commands/flow.js'),
  agent: () => import('./commands/agent.js'),
  cluster: () => import('./commands/cluster.js'),
  ocr: () => import('./commands/ocr.js'),
  report: () => import('./commands/report.js'),
  completions: () => import('./commands/completions.js'),
  man: () => import('./commands/man.js'),
};

async function loadSyntaxes(): Promise<Syntax[]> {
  const subcommands = await Promise.all(Object.values(COMMANDS).map((load) => load()));
  return [run, ...subcommands].map(({ SYNTAX }) => SYNTAX);
}

async function dispatch(argv: readonly string[]): Promise<number> {
  const [first = '', ...rest] = argv;
  if (first === '--version' || first === '-V') {
    print(`${packageVersion()}\n`);
    return 0;
  }
  if (!isSubcommand(first)) return run.main(argv);
  const command = await COMMANDS[first]();
  return command.main(rest, loadSyntaxes);
}

/** Reports an error that ended the run, and returns the exit status. For a signal, the process dies here. */
function reportFatal(error: unknown): number {
  const code = codeOf(error);
  if (error instanceof Interrupted) dieBy(error.signal);
  if (code === 'EPIPE') dieBy('SIGPIPE');
  // commander has printed its own message, or the help.
  if (code?.startsWith('commander.'))
    return (error as { exitCode: number }).exitCode === 0 ? 0 : STATUS.usage;
  printError(reasonOf(error));
  if (error instanceof GangsawError) return error.status;
  // An error with no code is a bug of ours, whose report needs the stack.
  if (code === undefined && error instanceof Error) {
    const frames = error.stack?.split('\n').slice(1) ?? [];
    writeStderr(`${frames.join('\n')}\n`);
  }
  return STATUS.gangsaw;
}

async function main(): Promise<void> {
  const status = await dispatch(process.argv.slice(2)).catch(reportFatal);
  // There is nothing left to clean up, so a signal may end the wait for a stuck reader.
  stopForwarding();
  await stderr.drain();
  skipSyncOfStandardOutputs();
  process.exit(status);
}

honourNohup();
passOnLowDescriptors();
// Whatever ends the process before the run has settled must never look like success, or like "no result".
process.exitCode = STATUS.gangsaw;
process.on('uncaughtException', (error) => process.exit(reportFatal(error)));
void main();
