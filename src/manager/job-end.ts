import { GangsawError, STATUS } from '../model/errors.js';
import type { Summary } from '../model/events.js';
import { statusOf } from '../model/failure.js';
import { steadyMs } from '../model/time.js';
import { okExitOf } from '../model/worker.js';
import type { Tally } from '../plan/effects.js';
import type { OpenJob } from './open-job.js';
import type { Reporter } from './reporter.js';
import { inputNameOf, type Outlet, type Task } from './task.js';

export interface Ending {
  readonly task: Task;
  readonly outlet: Outlet;
  readonly open: OpenJob | undefined;
  readonly reporter: Reporter;
  readonly startedMs: number;
  /** The manager has been stopped. */
  readonly isStopped: () => boolean;
}

/** Writes the merge's result and the summary line. Returns whether the job's output is then complete. */
export async function finishOutput(tally: Tally, ending: Ending): Promise<boolean> {
  const { output } = ending.open!;
  await output.finish(() => summaryLine(tally, ending));
  return output.isFinished;
}

/** Closes the job's output, and marks it as incomplete unless the job is done. */
export async function closeOutput(tally: Tally, ending: Ending): Promise<void> {
  const { task, outlet, open, reporter, isStopped } = ending;
  const { destination } = outlet;
  await reporter.said;
  if (tally.status !== 'done') {
    const line = isStopped() ? undefined : summaryLine(tally, ending);
    // The job has already failed or been cancelled, and that first cause is the one to report.
    await destination.markJobUnfinished(line).catch(() => {});
  }
  await open?.output.close();
  if (tally.status === 'failed') outlet.readable?.fail(new GangsawError(reporter.failure!.text));
  const keepsPartialOutput =
    task.output.kind === 'file' && task.output.keepsPartial && (tally.status === 'failed' || isStopped());
  if (outlet.own) await destination.close(keepsPartialOutput);
}

function summaryLine(tally: Tally, ending: Ending): Buffer | undefined {
  return ending.task.writesSummary ? Buffer.from(`${JSON.stringify(summarise(tally, ending))}\n`) : undefined;
}

export function summarise(
  { status, bytes, works, retries, rejected }: Tally,
  { task, open, reporter, startedMs }: Ending,
): Summary {
  const counts = open?.output.counts ?? (task.writesSummary ? { lines: 0, words: 0 } : {});
  const summary: Summary = {
    path: inputNameOf(task),
    status,
    bytes,
    ...counts,
    works,
    retries,
    seconds: Math.round(steadyMs() - startedMs) / 1000,
  };
  if (rejected > 0) summary.rejected = rejected;
  if (status === 'failed') summary.error = reporter.failure!.text;
  return summary;
}

export function exitStatusOf({ status, rejected, noResult = 0 }: Tally, { open, reporter }: Ending): number {
  if (status === 'failed') return statusOf(reporter.failure!.cause, open ? okExitOf(open.recipe.worker) : []);
  if (status === 'cancelled') return 0;
  return rejected > 0 ? STATUS.rejects : noResult;
}
