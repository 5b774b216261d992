export const EVENTS_VERSION = 1;

export type JobId = string | number;
export type JobStatus = 'done' | 'failed' | 'cancelled';

export interface Summary {
  path: string;
  status: JobStatus;
  /** Input bytes in committed works. */
  bytes: number;
  /** Newlines. Only the built-in count gives this. */
  lines?: number;
  /** Runs of bytes other than ASCII white space. Only the built-in count gives this. */
  words?: number;
  works: number;
  retries: number;
  seconds: number;
  /** Input bytes whose works came from the cache, where there are any. */
  reused?: number;
  /** Records set aside, where there are any. */
  rejected?: number;
  error?: string;
}

/** What follows a failed attempt. */
export type Next = 'retry' | 'resplit' | 'reject' | 'fail' | 'drop';

/** The causes of `work-failed` where the work itself was not at fault. */
export const BLAMELESS = {
  resized: 'the worker count changed',
  stopped: 'its job has stopped',
  replaced: 'the lead was replaced',
} as const;

export interface WorkFields {
  id: JobId;
  start: number;
  /** Null for an indivisible work on a stream that has not ended. */
  end: number | null;
  attempt: number;
  slot: number;
  /** Null where no process runs the work, as for a flow's sleep. */
  pid: number | null;
  agent?: string;
  /** The line of the input that the work is, where each work is one line, as in `ocr`. */
  line?: number;
}

/** An attempt at the stages of a pipeline that run once. */
export type SerialFields = Pick<WorkFields, 'id' | 'attempt' | 'slot' | 'pid' | 'agent'>;

export type EventBody =
  /** `generated` marks an input that gangsaw made itself, such as a map/reduce's partition. */
  | { event: 'job-started'; id: JobId; path: string; generated?: true }
  | ({ event: 'job-ended'; id: JobId } & Summary)
  | ({ event: 'work-started' | 'work-done' } & WorkFields)
  /** A work's output has come from the cache. */
  | { event: 'work-reused'; id: JobId; start: number; end: number }
  | ({ event: 'work-failed'; cause: string; next: Next } & WorkFields)
  | ({ event: 'serial-started' | 'serial-done' } & SerialFields)
  | ({ event: 'serial-failed'; cause: string; next: Next } & SerialFields)
  | { event: 'trial-started'; id: JobId }
  | {
      event: 'trial-ended';
      id: JobId;
      verdict: 'splits' | 'objects' | 'none';
      reason: string;
      records: number;
      runs: number;
      seconds: number;
    }
  /** `skipped` of the cuts were passed with no run. `reason` is set where one has failed. */
  | {
      event: 'cuts-checked';
      id: JobId;
      cuts: number;
      skipped: number;
      runs: number;
      seconds: number;
      reason?: string;
    }
  /** The job's works so far are dropped, and it runs again as one. */
  | { event: 'fell-back'; id: JobId; reason: string }
  | { event: 'resized'; workers: number }
  | { event: 'resplit'; id: JobId; start: number; end: number }
  | { event: 'worker-spawned'; slot: number; pid: number }
  | { event: 'worker-died'; slot: number; pid: number; cause: string }
  | { event: 'bad-directive'; line: number; error: string };

export type GangsawEvent = { v: typeof EVENTS_VERSION; time: number } & EventBody;

export function stamp(body: EventBody): GangsawEvent {
  return Object.assign({ v: EVENTS_VERSION, event: body.event, time: Date.now() } as const, body);
}

/** A line for a person to read. `info` is the kind that --quiet hides. */
export interface Notice {
  level: 'info' | 'warning' | 'error';
  text: string;
}
