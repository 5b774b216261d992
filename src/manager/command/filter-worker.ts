import { analyseCommand } from '../../commands/analyse.js';
import { scriptFilterOf } from '../../commands/checks/script-filter.js';
import type { CommandAnalysis } from '../../commands/pipeline.js';
import type { FilterWorker } from '../../model/worker.js';
import type { CommandOptions } from '../options.js';

/**
 * The worker for `argv`, which is made of the user's `-c` script or command. `analysis` is that of `argv`.
 */
export async function filterWorkerOf(
  argv: readonly string[],
  { command, okExit }: Pick<CommandOptions, 'command' | 'okExit'>,
  analysis?: CommandAnalysis,
): Promise<FilterWorker> {
  if (!command) return scriptFilterOf(argv.at(-1) ?? '', okExit);
  return { kind: 'filter', argv, okExit: okExit ?? (analysis ?? (await analyseCommand(argv))).okExit };
}
