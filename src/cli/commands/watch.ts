import { usageError } from '../../model/errors.js';
import { watchDirectory } from '../../watch/watch.js';
import { flag, parseFlags, type Syntax } from '../flags.js';
import { inSession } from '../session.js';

export const SYNTAX: Syntax = {
  name: 'watch',
  usage: '[OPTIONS] DIR --output-dir DIR -- COMMAND [ARG...]',
  about: `Make a job of each file under DIR, as it arrives and again when it or the command's script changes,
until interrupted. Its output gets the same name under --output-dir. After a restart, finished files are
not done again.`,
  own: [flag('--output-dir <dir>', 'where the outputs go')],
  groups: ['command', 'workers', 'supervision', 'records', 'cache', 'holding', 'reporting'],
  takesCommand: true,
  examples: `Examples:
  gangsaw watch incoming --output-dir errors -- grep ERROR`,
};

export async function main(argv: readonly string[]): Promise<number> {
  const { flags, operands } = parseFlags<{ outputDir?: string }>(argv, SYNTAX);
  const { outputDir: outputDirectory } = flags;
  const [directory] = operands;
  if (directory === undefined || operands.length > 1 || outputDirectory === undefined)
    throw usageError('watch takes two directories: gangsaw watch DIR --output-dir DIR -- COMMAND');
  return inSession(
    flags,
    { output: undefined, inputs: [], isAlwaysLocal: true },
    async ({ manager, screen }) => {
      manager.host.temp.start();
      manager.on('event', (event) => {
        if (event.event === 'job-ended' && event.status === 'done')
          screen.notice({ level: 'info', text: `${event.path}: done` });
      });
      // Our own stdout or stderr may have been sent to a file in there.
      const ownFiles = [flags.events, flags.rejects, '/dev/stdout', '/dev/stderr'].filter(
        (path) => path !== undefined,
      );
      await watchDirectory(manager.host, { directory, outputDirectory, job: flags, ownFiles });
    },
  );
}
