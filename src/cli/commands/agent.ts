import { Agent } from '../../cluster/agent/agent.js';
import { checkWorkers } from '../../manager/options.js';
import { usageError } from '../../model/errors.js';
import { parseDuration } from '../../model/units.js';
import { coresAvailable } from '../../posix/cpu-allowance.js';
import { clusterFlag, flag, parseFlags, wholeNumber, type Syntax } from '../flags.js';
import { Screen } from '../screen.js';
import { forwardSignals, type Interrupted } from '../signals.js';

export const SYNTAX: Syntax = {
  name: 'agent',
  usage: '--cluster URL [--slots N] [--name NAME]',
  about: `Run works for a cluster's clients, in this directory and as this user, until interrupted or
terminated. It runs only what is sealed with GANGSAW_SECRET.`,
  own: [
    clusterFlag(),
    flag('--slots <n>', 'how many works run at once (default: all cores)', wholeNumber),
    flag('--name <name>', 'its name in events and in the status (default: host and pid)'),
    flag(
      '--idle <duration>',
      'exit after this long with no work (default: 5m if a client launched it, else never)',
      parseDuration,
    ),
    flag('--no-direct-reads', 'take every input through Redis, even one that this host can read itself'),
    flag('-q, --quiet', 'say only what went wrong'),
  ],
  groups: [],
  examples: `Examples:
  GANGSAW_SECRET=$(cat secret) gangsaw agent --cluster redis://queue:6379 --slots 8`,
};

interface OwnFlags {
  slots?: number;
  name?: string;
  idle?: number;
  directReads: boolean;
}

export async function main(argv: readonly string[]): Promise<number> {
  const { flags, operands } = parseFlags<OwnFlags>(argv, SYNTAX);
  const { cluster, slots = coresAvailable(), name, idle, quiet = false } = flags;
  if (operands.length > 0) throw usageError('agent takes no arguments');
  const screen = new Screen(quiet);
  const agent = await Agent.connect({
    cluster,
    slots: checkWorkers(slots),
    name,
    idleMs: idle,
    readsDirectly: flags.directReads,
    notice: (notice) => screen.notice(notice),
  });
  let interrupted: Interrupted | undefined;
  forwardSignals((reason) => {
    const isSecondSignal = interrupted !== undefined;
    if (isSecondSignal) agent.killWorkers();
    interrupted ??= reason;
    agent.leave(interrupted.signal);
  });
  await agent.run();
  if (interrupted) throw interrupted;
  return 0;
}
