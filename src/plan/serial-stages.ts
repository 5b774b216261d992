// A pipeline's serial stages are a job of one work, which reads what another job's works print. While that
// input is still arriving, they run beside the slots: they mostly wait, and the works need every slot to feed
// them. Once it has all arrived they count as any work does, and have first call on a slot.
import type { Job } from './job.js';
import type { State } from './state.js';

export function runsBesideSlots(job: Job): boolean {
  return job.rules.isSerialStage === true && job.phase === 'working' && job.size === Infinity;
}

/** How many attempts count against the worker count. */
export function busySlots(state: State): number {
  let count = 0;
  for (const { job } of state.running.values()) if (!runsBesideSlots(job)) count++;
  return count;
}

/** A slot number that no work will be given. */
export function spareSlot(state: State): number {
  let slot = state.concurrency;
  while (state.slots[slot]?.attempt) slot++;
  return slot;
}
