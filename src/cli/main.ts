import { readFileSync } from 'node:fs';
import { GangsawError, STATUS, codeOf, reasonOf } from '../model/errors.js';
import { builtFile } from '../workers/launcher.js';
import { main as run } from './commands/run.js';
import { print, printError, stderr, writeStderr } from './print.js';
import { Interrupted, dieBy, honourNohup, stopForwarding } from './signals.js';

type Main = (argv: readonly string[]) => Promise<number>;

/** Each is loaded only when it is asked for. */
const COMMANDS = new Map<string, () => Promise<{ main: Main }>>([
  ['check', () => import('./commands/check.js')],
  ['watch', () => import('./commands/watch.js')],
  ['mapreduce', () => import('./commands/mapreduce.js')],
  ['flow', () => import('./commands/flow.js')],
  ['agent', () => import('./commands/agent.js')],
  ['cluster', () => import('./commands/cluster.js')],
  ['ocr', () => import('./commands/ocr.js')],
  ['ps', () => import('./commands/ps.js')],
  ['report', () => import('./commands/report.js')],
]);

async function dispatch([first = '', ...rest]: readonly string[], all: readonly string[]): Promise<number> {
  if (first === '--version' || first === '-V') {
    print(
      `${(JSON.parse(readFileSync(builtFile('../package.json'), 'utf8')) as { version: string }).version}\n`,
    );
    return 0;
  }
  const command = await COMMANDS.get(first)?.();
  return command ? command.main(rest) : run(all);
}

function statusAfter(error: unknown): number {
  if (error instanceof Interrupted) dieBy(error.signal);
  if (codeOf(error) === 'EPIPE') dieBy('SIGPIPE');
  if (codeOf(error)?.startsWith('commander.'))
    return (error as { exitCode: number }).exitCode === 0 ? 0 : STATUS.usage;
  const known = error instanceof GangsawError;
  printError(reasonOf(error));
  // A bug of ours, whose report needs the place.
  if (!known && codeOf(error) === undefined && error instanceof Error)
    writeStderr(`${error.stack?.split('\n').slice(1).join('\n')}\n`);
  return known ? error.status : STATUS.gangsaw;
}

honourNohup();
// Whatever ends the process before the run has settled must never look like success, or like "no result".
process.exitCode = STATUS.gangsaw;
process.on('uncaughtException', (error) => process.exit(statusAfter(error)));
const argv = process.argv.slice(2);
void dispatch(argv, argv)
  .catch(statusAfter)
  .then(async (status) => {
    // There is nothing left to clean up, so a signal may end the wait for a stuck reader.
    stopForwarding();
    await stderr.drain();
    process.exit(status);
  });
