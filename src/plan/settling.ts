// A range is settled once it and all before it are committed. No attempt will read it again, not even a last
// run, so until then a stream must keep its bytes.
import { MiB } from '../model/limits.js';
import type { OpenJob } from './job.js';
import { allowsLastRun } from './last-run.js';
import type { State } from './state.js';

/** As much as a slot's largest usual work, so that one which is merely slow holds up no other. */
const KEPT_BYTES_PER_SLOT = 64 * MiB;

export function settleDue(state: State, job: OpenJob): void {
  const start = job.settledTo;
  for (let end = job.unsettled.get(start); end !== undefined; end = job.unsettled.get(end)) {
    job.unsettled.delete(job.settledTo);
    job.settledTo = end;
  }
  if (job.settledTo > start)
    state.emit({ kind: 'settle', job: job.key, range: { start, end: job.settledTo } });
}

/** Whether a stream keeps so many bytes of committed works that only its earliest work may start. */
export function keepsTooMuchInput(state: State, job: OpenJob): boolean {
  const keepsInput = job.size === Infinity && allowsLastRun(job.rules, job.shape);
  return keepsInput && job.counts.bytes - job.settledTo >= state.concurrency * KEPT_BYTES_PER_SLOT;
}
