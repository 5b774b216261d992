// A range is settled once it and all before it are committed. No attempt will read it again, not even a last
// run, so a stream must keep its bytes until then, and until the cuts at its ends have passed.
import { MiB } from '../model/limits.js';
import type { Committed, JobRules, JobShape } from './facts.js';
import type { OpenJob } from './job.js';
import { allowsLastRun } from './last-run.js';
import type { State } from './state.js';

/** As much as a slot's largest usual work, so that one which is merely slow holds up no other. */
const KEPT_BYTES_PER_SLOT = 64 * MiB;

export function settleDue(state: State, job: OpenJob): void {
  const start = job.settledTo;
  for (let end = job.unsettled.get(start); end !== undefined; end = job.unsettled.get(end)) {
    job.unsettled.delete(job.settledTo);
    if (job.shape.cutChecks) job.lookBackStarts.push(job.settledTo);
    job.settledTo = end;
  }
  if (job.settledTo > start)
    state.emit({ kind: 'settle', job: job.key, range: { start, end: job.settledTo } });

  // A check may read all that was kept when it began.
  if (job.checking) return;
  let neededFrom = job.settledTo;
  for (const left of job.uncheckedCuts.values())
    if (left) neededFrom = Math.min(neededFrom, checkedFrom(left));
  const { lookBackStarts } = job;
  const lookedBackTo = neededFrom - (job.shape.cutChecks?.lookBackBytes ?? 0);
  while ((lookBackStarts[0] ?? Infinity) < lookedBackTo) lookBackStarts.shift();
  const end = Math.min(neededFrom, lookBackStarts[0] ?? Infinity);
  if (end <= job.droppedTo) return;
  job.droppedTo = end;
  state.emit({ kind: 'dropInput', job: job.key, end });
}

/** What an earlier run has written may be most of a stream, and a check needs only its end. */
function checkedFrom({ start, end, output }: Committed): number {
  return output === undefined ? Math.max(start, end - KEPT_BYTES_PER_SLOT) : start;
}

/** Whether a committed work's input may be read again, by a last run, a check or a fall-back. */
export function mayRereadInput(rules: JobRules, shape: JobShape): boolean {
  return allowsLastRun(rules, shape) || (shape.cutChecks ?? shape.holding) !== undefined;
}

/** Whether a stream keeps so many bytes of committed works that only its earliest work may start. */
export function keepsTooMuchInput(state: State, job: OpenJob): boolean {
  const keepsInput = job.size === Infinity && mayRereadInput(job.rules, job.shape);
  return keepsInput && job.counts.bytes - job.droppedTo >= state.concurrency * KEPT_BYTES_PER_SLOT;
}
