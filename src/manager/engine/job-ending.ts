// The three steps by which a job ends. Either of the first two can still fail it.
import { GangsawError } from '../../model/errors.js';
import type { Summary } from '../../model/events.js';
import { steadyMs } from '../../model/time.js';
import { okExitOf } from '../../model/worker.js';
import { Obstructed } from '../../output/obstructed.js';
import { PrintedWrongly } from '../../output/printed.js';
import type { ReadableSink } from '../../output/sinks/readable-sink.js';
import type { EffectOf, Tally } from '../../plan/effects.js';
import { exitStatusOf, summaryOf } from '../job-summary.js';
import { inputNameOf } from '../task.js';
import type { DrivenJob } from './driven-job.js';
import type { InputLifetime } from './input-lifetime.js';

/** Writes the merge's result and the summary line, or a failed job's last word. */
export async function finish(
  job: DrivenJob,
  input: InputLifetime,
  effect: EffectOf<'finish'>,
): Promise<void> {
  const { tally, lastWord } = effect;
  const { output } = job.requiredSetup;
  await input.close();
  let complete = false;
  try {
    if (input.change) throw input.change;
    if (lastWord) await output.finishWithLastWord(lastWord);
    else if (!job.isCancelled) await output.finish(() => summaryLineOf(job, tally));
    complete = output.isFinished;
  } catch (error) {
    if (lastWord && error instanceof PrintedWrongly) job.notices.failedAgain(error);
    else if (lastWord && error instanceof Obstructed) job.notices.filesLeftOut(error.message);
    job.reportIoFailure(error);
  }
  job.context.loop.answer({ kind: 'finished', job: job.key, complete });
}

/** `readable` is set where the output is the job's own stream. */
export async function closeOutput(
  job: DrivenJob,
  input: InputLifetime,
  tally: Tally,
  readable: ReadableSink | undefined,
): Promise<void> {
  job.markStarted();
  job.stderr.showAllHeld();
  await input.close();
  await job.notices.allGiven;
  try {
    if (tally.status !== 'done') await markOutputUnfinished(job, tally);
    await job.setup?.output.close();
    const { failure } = job.notices;
    if (tally.status === 'failed' && failure) readable?.fail(new GangsawError(failure.text));
    if (job.ownsDestination) await job.destination.close(keepsPartialOutput(job, tally));
  } catch (error) {
    job.reportIoFailure(error);
  }
  job.context.loop.answer({ kind: 'outputClosed', job: job.key });
}

/** Call it once the job's notices have been given. */
export function resultOf(job: DrivenJob, tally: Tally): { summary: Summary; exitStatus: number } {
  const { setup, notices } = job;
  // As in a shell, the status for "no result" is that of a pipeline's last stage.
  const worksGiveStatus = setup?.spec.division?.worksGiveStatus ?? true;
  const noResult = setup?.output.noResult ?? (worksGiveStatus ? tally.noResult : undefined);
  const okExit = setup ? okExitOf((setup.spec.serial ?? setup.spec).worker) : [];
  const exitStatus = exitStatusOf({ ...tally, noResult }, notices.failure, okExit);
  return { summary: jobSummaryOf(job, tally), exitStatus };
}

async function markOutputUnfinished(job: DrivenJob, tally: Tally): Promise<void> {
  const line = job.context.isStopped() ? undefined : summaryLineOf(job, tally);
  // The job has already failed or been cancelled, and that first cause is the one to report.
  await job.destination.markJobUnfinished(line).catch(() => {});
}

/** It is kept after a failure or a stop of the whole run, but not after this job alone was cancelled. */
function keepsPartialOutput({ task: { output }, context }: DrivenJob, { status }: Tally): boolean {
  return output.kind === 'file' && output.keepsPartial && (status === 'failed' || context.isStopped());
}

function jobSummaryOf(job: DrivenJob, tally: Tally): Summary {
  return summaryOf(tally, {
    path: inputNameOf(job.task),
    elapsedMs: steadyMs() - job.markStarted(),
    counts: job.setup?.output.counts ?? job.task.summaryAsOutput?.zeroCounts,
    failure: job.notices.failure,
    reusedBytes: job.reusedBytes,
  });
}

function summaryLineOf(job: DrivenJob, tally: Tally): Buffer | undefined {
  return job.task.summaryAsOutput && Buffer.from(`${JSON.stringify(jobSummaryOf(job, tally))}\n`);
}
