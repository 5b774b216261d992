import type { FileState } from '../model/file-state.js';
import type { Range } from '../model/range.js';

/** What makes a job the same job in another run. */
export interface JobIdentity {
  /** Absolute, or a name for an input that is no file. */
  readonly input: string;
  /** Unset for a pipe, which can never be known to be the same. */
  readonly version?: string;
  /** Of an input that is a file. */
  readonly state?: FileState;
  /** The command, and each option that bears on the output. */
  readonly recipe: Readonly<Record<string, string>>;
  /** The digests of the command's files, by name. Unset only where release 0.1.0 wrote the entry. */
  readonly files?: Readonly<Record<string, string>>;
}

export interface DoneRange extends Range {
  readonly noResult?: number;
}

/** A committed work whose output lies in the held file. */
export interface HeldWork extends DoneRange {
  readonly rejected?: boolean;
  readonly blocks: readonly number[];
  readonly bytes: number;
  readonly crc: number;
}

/** The partial file's length and CRC-32. */
export interface Written {
  readonly bytes: number;
  readonly crc: number;
}

/** What has been written for a job since the last entry of this kind. */
export interface Released {
  readonly job: number;
  readonly ranges: DoneRange[];
  /** What the header stripper has seen, in base64. */
  memo?: string;
  /** Set once all of the job's output is written. */
  counts?: Record<string, number>;
}

/** Jobs go by their place among the output's jobs, from 0. */
export type JournalEntry =
  | ({ kind: 'job'; job: number } & JobIdentity)
  /** Replaces a job's identity, and keeps its progress. */
  | ({ kind: 'identity'; job: number } & JobIdentity)
  | { kind: 'sized'; job: number; size: number }
  | ({ kind: 'held'; job: number } & HeldWork)
  | ({ kind: 'written'; released: Released[] } & Written)
  | { kind: 'note'; name: string; value: unknown };

export interface PastJob {
  identity: JobIdentity;
  size?: number;
  readonly released: DoneRange[];
  /** By start. */
  readonly held: Map<number, HeldWork>;
  memo?: string;
  counts?: Record<string, number>;
}

/** What earlier runs did. */
export interface Past {
  readonly jobs: Map<number, PastJob>;
  readonly notes: Map<string, unknown>;
  written: Written;
}

export function replay(entries: readonly JournalEntry[]): Past {
  const past: Past = { jobs: new Map(), notes: new Map(), written: { bytes: 0, crc: 0 } };
  for (const entry of entries) {
    if (entry.kind === 'note') past.notes.set(entry.name, entry.value);
    else if (entry.kind === 'job')
      past.jobs.set(entry.job, { identity: entry, released: [], held: new Map() });
    else if (entry.kind === 'identity') past.jobs.get(entry.job)!.identity = entry;
    else if (entry.kind === 'sized') past.jobs.get(entry.job)!.size = entry.size;
    else if (entry.kind === 'held') past.jobs.get(entry.job)!.held.set(entry.start, entry);
    else {
      past.written = entry;
      for (const { job, ranges, memo, counts } of entry.released) {
        const pastJob = past.jobs.get(job)!;
        for (const range of ranges) pastJob.released.push(range);
        pastJob.memo = memo ?? pastJob.memo;
        pastJob.counts = counts;
      }
    }
  }
  return past;
}

/**
 * What a job need not run again, in file order and with no overlap. A held work that has since been written,
 * or that `isIntact` finds damaged, is left out.
 */
export function committedOf(job: PastJob, isIntact: (work: HeldWork) => boolean): (DoneRange | HeldWork)[] {
  const byStart = (one: Range, other: Range): number => one.start - other.start;
  const released = job.released.toSorted(byStart);
  const kept: (DoneRange | HeldWork)[] = [];
  let next = 0;
  for (const work of [...job.held.values()].sort(byStart)) {
    while (next < released.length && released[next]!.start <= work.start) kept.push(released[next++]!);
    const last = kept.at(-1);
    const clear =
      (!last || (last.end <= work.start && last.start < work.start)) &&
      work.end <= (released[next]?.start ?? Infinity);
    if (clear && isIntact(work)) kept.push(work);
  }
  return kept.concat(released.slice(next));
}
