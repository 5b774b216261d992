// Under --rejects, a record on which a module has failed is a suspect: it may be bad, or a service may be
// down. A witness tells which. That is an attempt which began after the suspect's first failure, and
// succeeded. A suspect that fails again after its witness has not merely met one outage.
import type { Attempt, OpenJob } from './job.js';
import type { State } from './state.js';
import type { Work } from './work.js';

/** The command is at fault, and not the records, once this many are lost before any work succeeds. */
export const BAD_WITH_NO_SUCCESS_MAX = 12;
/** The same holds once this many are lost with no success between them. */
export const BAD_IN_A_ROW_MAX = 1000;
/** With no record left to be a witness, this many suspects side by side are taken for an outage. */
const NEIGHBOURS_MAX = 12;
/** So many records may become suspects in a row at full speed. The number doubles with each --retry-delay. */
const UNPACED_SUSPECTS = 32;

/** Whether the job's records are suspects before they are rejected. That takes at least one retry. */
export function hasSuspects({ rules, shape }: OpenJob): boolean {
  return rules.allowsRejects && rules.retries > 0 && shape.divisible && shape.isModule === true;
}

export function isSuspect(work: Work): boolean {
  return work.suspectedAt !== undefined;
}

/** Call it for a work of one record that has failed. */
export function suspect(state: State, { job, work }: Attempt): void {
  if (isSuspect(work)) return;
  work.suspectedAt = state.nextId();
  job.streak ??= { suspects: 0, sinceMs: state.nowMs };
  job.streak.suspects++;
}

/** Call it for an attempt that has succeeded on some record. */
export function noteWitness({ id, job }: Attempt): void {
  job.latestWitness = Math.max(job.latestWitness, id);
  job.streak = undefined;
}

export function lacksWitness(job: OpenJob, { suspectedAt }: Work): boolean {
  return suspectedAt !== undefined && job.latestWitness < suspectedAt;
}

/** What follows for a suspect whose retries are spent. */
export function verdictOn({ job, work, hadWitness }: Attempt): 'reject' | 'retry' | 'fail' {
  if (hadWitness) return 'reject';
  // The service may have come back while this attempt ran, or may yet be seen to.
  if (!lacksWitness(job, work) || mayFindWitness(job)) return 'retry';
  // A cache has all of an earlier run's good records, and leaves its bad ones with no witness.
  const hasManyNeighbours = !job.hasReused && mostNeighbours(job, work) >= NEIGHBOURS_MAX;
  const isOutage = job.counts.successes === 0 || isStreakFull(job) || hasManyNeighbours;
  return isOutage ? 'fail' : 'reject';
}

/**
 * The waiting works that may start now, in file order. A suspect that waits keeps no slot empty, so that the
 * delays of many overlap, and other records can be its witness.
 */
export function* dueWorksAmongSuspects(state: State, job: OpenJob): Generator<Work, undefined> {
  const holdsLastRetries = mayFindWitness(job);
  const othersDueMs = nextWitnessDueMs(job);
  for (const work of job.waiting) {
    const isLastRetry = work.failures >= job.rules.retries;
    if (holdsLastRetries && isLastRetry && lacksWitness(job, work)) continue;
    const dueMs = Math.max(work.retryAtMs ?? -Infinity, isSuspect(work) ? -Infinity : othersDueMs);
    if (dueMs <= state.nowMs) yield work;
    else state.wakeBy(dueMs);
  }
}

/** When a work that is no suspect may start. A service that is down is not to be sent all the input. */
function nextWitnessDueMs(job: OpenJob): number {
  const { streak, rules } = job;
  if (isStreakFull(job)) return Infinity;
  if (!streak || streak.suspects < UNPACED_SUSPECTS) return -Infinity;
  return streak.sinceMs + (rules.retryDelayMs ?? 0) * Math.log2(streak.suspects / UNPACED_SUSPECTS);
}

function isStreakFull({ streak, counts }: OpenJob): boolean {
  return (streak?.suspects ?? 0) >= (counts.successes > 0 ? BAD_IN_A_ROW_MAX : BAD_WITH_NO_SUCCESS_MAX);
}

function mayFindWitness(job: OpenJob): boolean {
  if ([...job.running].some(({ work }) => !isSuspect(work))) return true;
  return !isStreakFull(job) && job.waiting.findLast((work) => !isSuspect(work)) !== undefined;
}

/** The most suspects with no witness that lie side by side. `failed` is neither waiting nor running. */
function mostNeighbours(job: OpenJob, failed: Work): number {
  const works = [failed, ...job.waiting, ...[...job.running].map(({ work }) => work)];
  const suspects = works.filter((work) => lacksWitness(job, work));
  suspects.sort((one, other) => one.start - other.start);
  let most = 0;
  let neighbours = 0;
  for (const [index, { start }] of suspects.entries()) {
    neighbours = suspects[index - 1]?.end === start ? neighbours + 1 : 1;
    most = Math.max(most, neighbours);
  }
  return most;
}
