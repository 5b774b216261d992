import type { EarlierPlan } from '../commands/job-plan.js';
import type { Identity } from '../model/identity.js';
import type { Range } from '../model/range.js';

/** A range of the input that need not run again. */
export interface DoneRange extends Range {
  /** The exit status with which the command said that it found nothing, as grep does with 1. */
  readonly noResult?: number;
}

/** Where one output lies in the held file, with its length and CRC-32. */
export interface HeldBytes {
  readonly blocks: readonly number[];
  readonly bytes: number;
  readonly crc: number;
}

/** A committed work whose output lies in the held file. */
export interface HeldWork extends DoneRange, HeldBytes {
  /** The work is a bad record, and the bytes are that record. */
  readonly rejected?: boolean;
}

/** The start of the partial file, by its length and CRC-32. */
export interface Prefix {
  readonly bytes: number;
  readonly crc: number;
}

/** What one job has added to the partial file since the last `written` entry. */
export interface Released {
  readonly job: number;
  readonly ranges: DoneRange[];
  /** The first line of the job's output, in base64, which the header stripper compares later outputs with. */
  memo?: string;
  /** The counts for the job's summary. Set, even if empty, once all of the job's output is written. */
  counts?: Record<string, number>;
}

/** One line of an output's journal. `job` is an index among the output's jobs, from 0. */
export type JournalEntry =
  /** Begins a job, and drops any progress under that index. */
  | { kind: 'job'; job: number; identity: Identity }
  /** Replaces a job's identity, and keeps its progress. */
  | { kind: 'identity'; job: number; identity: Identity }
  /** Gives the `JobPlan` under which the job's works run from here on. */
  | { kind: 'plan'; job: number; plan: EarlierPlan }
  /** Drops a job's progress, for that of its fall-back. `start` is where its output began, if it has any. */
  | { kind: 'startedOver'; job: number; start?: Prefix }
  /** Gives the offsets of cuts that have passed their check. */
  | { kind: 'checked'; job: number; cuts: readonly number[] }
  /** Gives the size of a job's input. */
  | { kind: 'sized'; job: number; size: number }
  | ({ kind: 'held'; job: number } & HeldWork)
  | ({ kind: 'written'; released: Released[] } & Prefix)
  | { kind: 'note'; name: string; value: unknown };

/** What a journal's entries say of one job. */
export interface JournalledJob {
  identity: Identity;
  /** The plan that its works ran under. Unset, each ran the whole command, untried. */
  plan?: EarlierPlan;
  /** The input's size, if it became known. */
  size?: number;
  /** The ranges whose output is in the partial file. */
  readonly released: DoneRange[];
  /** Every work that was ever held, by the offset at which it starts. */
  readonly held: Map<number, HeldWork>;
  readonly passedCuts: Set<number>;
  firstLineBase64?: string;
  counts?: Released['counts'];
}

/** What a journal's entries add up to. */
export interface JournalState {
  readonly jobs: Map<number, JournalledJob>;
  readonly notes: Map<string, unknown>;
  written: Prefix;
}

export function replay(entries: readonly JournalEntry[]): JournalState {
  const state: JournalState = { jobs: new Map(), notes: new Map(), written: { bytes: 0, crc: 0 } };
  for (const entry of entries) apply(state, entry);
  return state;
}

function apply(state: JournalState, entry: JournalEntry): void {
  switch (entry.kind) {
    case 'note':
      state.notes.set(entry.name, entry.value);
      break;
    case 'job':
      state.jobs.set(entry.job, newJob(entry.identity));
      break;
    case 'identity':
      jobAt(state, entry.job).identity = entry.identity;
      break;
    case 'plan':
      jobAt(state, entry.job).plan = entry.plan;
      break;
    case 'startedOver': {
      const { identity, size } = jobAt(state, entry.job);
      state.jobs.set(entry.job, { ...newJob(identity), size, plan: { isFallBack: true } });
      state.written = entry.start ?? state.written;
      break;
    }
    case 'checked':
      for (const cut of entry.cuts) jobAt(state, entry.job).passedCuts.add(cut);
      break;
    case 'sized':
      jobAt(state, entry.job).size = entry.size;
      break;
    case 'held':
      jobAt(state, entry.job).held.set(entry.start, entry);
      // A work that has taken a lost one's place may bring other state to that cut.
      jobAt(state, entry.job).passedCuts.delete(entry.end);
      break;
    case 'written':
      state.written = entry;
      for (const released of entry.released) {
        const job = jobAt(state, released.job);
        for (const range of released.ranges) job.released.push(range);
        job.firstLineBase64 = released.memo ?? job.firstLineBase64;
        job.counts = released.counts;
      }
  }
}

function newJob(identity: Identity): JournalledJob {
  return { identity, released: [], held: new Map(), passedCuts: new Set() };
}

function jobAt(state: JournalState, index: number): JournalledJob {
  const job = state.jobs.get(index);
  if (!job) throw new Error(`the journal has progress for job ${index}, which it never began`);
  return job;
}

/**
 * What a job need not run again, in input order and with no overlap. A held work that has since been written,
 * or that `isIntact` finds damaged, is left out.
 */
export function committedOf(
  job: JournalledJob,
  isIntact: (work: HeldWork) => boolean,
): (DoneRange | HeldWork)[] {
  const byStart = (one: Range, other: Range): number => one.start - other.start;
  const released = job.released.toSorted(byStart).values();
  const committed: (DoneRange | HeldWork)[] = [];
  let nextReleased = released.next().value;
  for (const work of [...job.held.values()].sort(byStart)) {
    while (nextReleased && nextReleased.start <= work.start) {
      committed.push(nextReleased);
      nextReleased = released.next().value;
    }
    const last = committed.at(-1);
    // The second test is for the empty work of an empty input.
    const overlapsLast = last !== undefined && (last.end > work.start || last.start === work.start);
    const overlapsNext = nextReleased !== undefined && work.end > nextReleased.start;
    if (!overlapsLast && !overlapsNext && isIntact(work)) committed.push(work);
  }
  return nextReleased ? [...committed, nextReleased, ...released] : committed;
}
