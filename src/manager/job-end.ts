import { GangsawError, STATUS } from '../model/errors.js';
import type { Summary } from '../model/events.js';
import { failureOf, statusOf } from '../model/failure.js';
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
  /** One that the plan had not heard of when it finished the job. */
  readonly error: { cause: unknown } | undefined;
  isCancelled(): boolean;
  isStopped(): boolean;
}

/** Writes what a job has left to write, and settles how it ended. That can be worse than the plan's tally says. */
export async function endJob(
  tally: Tally,
  ending: Ending,
): Promise<{ summary: Summary; exitStatus: number }> {
  const {
    task,
    outlet: { destination, own, readable },
    open,
    reporter,
    error,
  } = ending;
  let { status } = tally;
  const fail = (cause: unknown): void => {
    if (status !== 'done') return;
    status = ending.isCancelled() && destination.error === undefined ? 'cancelled' : 'failed';
    if (status === 'failed') reporter.failed({ failure: failureOf(cause) }, ending.isStopped());
  };
  const summary = (): Summary => summarise({ ...tally, status }, ending);
  const lastWords = (): Buffer | undefined =>
    task.writesSummary ? Buffer.from(`${JSON.stringify(summary())}\n`) : undefined;

  if (error) fail(error.cause);
  if (status === 'done' && !ending.isCancelled()) await open!.delivery.finish(lastWords).catch(fail);
  if (status === 'done' && !open!.delivery.isFinished) status = 'cancelled';
  await reporter.said;
  if (status !== 'done')
    await destination.fellShort(ending.isStopped() ? undefined : lastWords()).catch(fail);
  await open?.delivery.close();
  if (status === 'failed') readable?.fail(new GangsawError(reporter.failure!.text));
  if (own)
    await destination
      .close(
        task.output.kind === 'file' &&
          task.output.keepsPartial &&
          (status === 'failed' || ending.isStopped()),
      )
      .catch(fail);
  await reporter.said;
  return { summary: summary(), exitStatus: exitStatusOf({ ...tally, status }, ending) };
}

function summarise(
  { status, bytes, works, retries, rejected }: Tally,
  { task, open, reporter, startedMs }: Ending,
): Summary {
  const counts = open?.delivery.counts ?? (task.writesSummary ? { lines: 0, words: 0 } : {});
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

function exitStatusOf({ status, rejected, noResult = 0 }: Tally, { open, reporter }: Ending): number {
  if (status === 'failed') return statusOf(reporter.failure!.cause, open ? okExitOf(open.recipe.worker) : []);
  if (status === 'cancelled') return 0;
  return rejected > 0 ? STATUS.rejects : noResult;
}
