// A command that exits with a failing status may have stopped at a bad record, or may have read on and told
// of it only at its end. Where the attempt does not show which, one run from its start to the input's end
// does.
import type { Failure } from '../model/failure.js';
import type { JobRules, JobShape } from './facts.js';
import type { Attempt } from './job.js';

/** A last run repeats records, is longer than any batch or rate allows, and replaces later works' output. */
export function allowsLastRun(rules: JobRules, shape: JobShape): boolean {
  const boundsWorks = rules.batchRecords !== undefined || rules.rate !== undefined;
  const allowedByRules = rules.retries > 0 && !boundsWorks && !rules.unordered && !rules.allowsRejects;
  return allowedByRules && shape.lastWord === 'ofInput';
}

/** Whether the attempt has exited at the end of its range, where the serial run has more to read. */
export function mayHaveReadOn({ job, work, exit }: Attempt): boolean {
  return exit?.wasAtEnd === true && work.end < job.size;
}

export function mayNeedLastRun(attempt: Attempt): boolean {
  const { job } = attempt;
  return mayHaveReadOn(attempt) && allowsLastRun(job.rules, job.shape) && !job.hasLastingEffect;
}

/**
 * A script that hides a program's failure succeeds, as in the serial run, but there the input's later records
 * may never be printed. So before the input's end it counts as failed. A last run gives its real status, and
 * with none the job fails, since going on could leave a hole in the output.
 */
export function hiddenFailureOf({ job, work }: Attempt, status: number | undefined): Failure | undefined {
  const { rules, shape } = job;
  const isBeforeEnd = work.kind !== 'headerProbe' && work.end < job.size;
  const standsForSerialRun = shape.lastWord === 'ofInput' && !rules.isSplitAsAsked && !rules.allowsRejects;
  if (status === undefined || !isBeforeEnd || !standsForSerialRun) return undefined;
  return { kind: 'exited', code: status };
}
