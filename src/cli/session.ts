import type { Manager } from '../manager/manager.js';
import { withManager } from '../manager/with-manager.js';
import { usageError } from '../model/errors.js';
import type { GangsawEvent } from '../model/events.js';
import { printable } from '../model/text.js';
import { isSameFile, pathOfInput, refuseSideFile } from '../output/paths.js';
import { isTerminal } from '../posix/terminal.js';
import { EventLog, descriptorOf } from './event-log.js';
import type { Flags } from './flags.js';
import { acceptResizeRequests } from './resize-request.js';
import { pauseOptimiserForSmallJobs } from './optimiser-pause.js';
import { hideUrlSecrets } from './process-title.js';
import { Screen } from './screen.js';
import { forwardSignals } from './signals.js';

export interface Session {
  readonly manager: Manager;
  readonly screen: Screen;
}

export interface SessionOptions {
  /** Where the jobs' output goes. Unset, each job has its own. */
  readonly output: string | number | undefined;
  /** Files that must not be written over. */
  readonly inputs: readonly string[];
  /** Hides notices, workers' stderr and progress, for a subcommand that reports on its jobs itself. */
  readonly hushed?: boolean;
  /** The command has no --cluster. */
  readonly isAlwaysLocal?: boolean;
  /** Changes each event on its way to --events. */
  readonly restateEvent?: (event: GangsawEvent) => GangsawEvent;
}

/** Runs `body` with a manager wired to the terminal, the signals and --events. Returns the exit status. */
export async function inSession(
  flags: Flags,
  { output, inputs, hushed, isAlwaysLocal, restateEvent = (event): GangsawEvent => event }: SessionOptions,
  body: (session: Session) => Promise<number | void>,
): Promise<number> {
  const { events } = flags;
  hideUrlSecrets(inputs);
  refuseClashes(flags, inputs, output);
  const resume = flags.resume ?? (typeof output === 'string' && (await askToResume(output)));
  const screen = new Screen(flags.quiet === true);
  if (process.env.GANGSAW_CLUSTER && flags.cluster === undefined && !isAlwaysLocal)
    screen.notice({
      level: 'info',
      text: 'running locally: GANGSAW_CLUSTER is set, but only --cluster sends a run to the agents',
    });
  const aroundWrite = isTerminal(1) ? screen.yieldTo.bind(screen) : undefined;
  let log: EventLog | undefined;
  let status: number | undefined;
  try {
    status = await withManager({ ...flags, output, resume, aroundWrite }, async (manager) => {
      forwardSignals((reason) => manager.abort(reason));
      acceptResizeRequests(manager.host.temp.tempPrefix, (workers) => manager.resize(workers));
      pauseOptimiserForSmallJobs(manager);
      if (!hushed) {
        manager.on('notice', (notice) => screen.notice(notice));
        manager.on('stderr', (lines) => screen.passOn(lines));
        screen.showProgress(() => manager.progress(), flags.progress === true);
      }
      if (events !== undefined) {
        const openLog = new EventLog(events, (error) => manager.host.stop(error));
        manager.on('event', (event) => openLog.add(restateEvent(event)));
        log = openLog;
      }
      const bodyStatus = await body({ manager, screen });
      await manager.close();
      await log?.drain(manager.host.whenStopped);
      if (manager.host.stopped) throw manager.host.stopped.reason;
      return bodyStatus ?? manager.exitStatus;
    });
    return status;
  } finally {
    log?.close();
    screen.close(status === 0);
  }
}

/** Throws where one file or descriptor would be put to two uses. */
function refuseClashes(flags: Flags, inputs: readonly string[], output: SessionOptions['output']): void {
  const { events } = flags;
  if (events !== undefined && descriptorOf(events) === undefined) {
    const otherFiles = [...inputs.map(pathOfInput), flags.output, flags.rejects];
    const clash = otherFiles.find((path) => path && isSameFile(path, events));
    if (clash) throw usageError(`${clash} cannot also be the --events file`);
  }
  if (typeof output === 'string') for (const input of inputs) refuseSideFile(input, output);
  if (output === 1 && eventsTakeStdout(flags))
    throw usageError('--events 1 needs stdout for itself; send the output elsewhere with -o FILE');
  if (inputs.filter((input) => input === '-').length > 1) throw usageError('stdin can be read only once');
}

export function eventsTakeStdout({ events }: Flags): boolean {
  return events !== undefined && descriptorOf(events) === 1;
}

/**
 * Asks at the terminal whether to resume the output's partial run, if it has one.
 * The question blocks and takes over the terminal, so it must come before any worker or signal handler.
 */
async function askToResume(output: string): Promise<boolean> {
  if (!isTerminal(0) || !isTerminal(2)) return false;
  const { hasPartialRun } = await import('../output/partial-run.js');
  if (!hasPartialRun(output)) return false;
  const { default: readline } = await import('readline-sync');
  // readline-sync would take `$<…>` in a file's name for one of its placeholders.
  const escapedName = printable(output).replaceAll('$<', '$$<');
  const question = `gangsaw: ${escapedName} has a partial run. Resume it? [Y/n] `;
  for (;;) {
    const answer = readline.question(question, { history: false }).trim();
    if (/^(y|yes|n|no|)$/i.test(answer)) return !/^n/i.test(answer);
  }
}
