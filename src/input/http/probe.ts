import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { KiB } from '../../model/limits.js';
import {
  answeredRangeOf,
  changeBetween,
  isVersioned,
  objectStateOf,
  stateText,
  type ObjectState,
} from './object-state.js';
import { RANGE_NOT_SATISFIABLE, get, type Answer, type Target } from './request.js';
import { Retries } from './retries.js';

const SAMPLE_BYTES = 16 * KiB;
/** A server that cannot be reached at the start is more likely misnamed than restarting. */
const PATIENCE_MS = 5000;
/** HTTP's times, and the ETags that servers make of them, are whole seconds. */
const CLOCK_TICK_MS = 1000;

/** What the first requests for a URL have shown. */
export type Probe = {
  readonly state: ObjectState;
  /** For `SourceIdentity`. Unset where the server gives nothing by which to know the object again. */
  readonly version: string | undefined;
} & (
  | { readonly kind: 'ranges'; readonly size: number; readonly sample: Buffer }
  /** `answer` is set where the whole object is already on its way. Whoever gets it must close it. */
  | { readonly kind: 'stream'; readonly answer?: Answer }
);

/** Finds out whether an object can be read by ranges. A presigned URL allows no HEAD, so this uses GET. */
export async function probe(target: Target, signal: AbortSignal): Promise<Probe> {
  const retries = new Retries(PATIENCE_MS, signal);
  for (;;) {
    try {
      return await probeOnce(target, signal);
    } catch (error) {
      await retries.after(error);
    }
  }
}

async function probeOnce(target: Target, signal: AbortSignal): Promise<Probe> {
  const first = await get(target, { start: 0, end: SAMPLE_BYTES }, signal);
  const state = objectStateOf(first);
  const version = isVersioned(state) ? stateText(state) : undefined;
  const asStream = { kind: 'stream', state, version } as const;
  if (first.status === 200) return { ...asStream, answer: first };
  const { size } = state;
  const isEmpty = first.status === RANGE_NOT_SATISFIABLE;
  if (isEmpty || size === undefined || version === undefined || answeredRangeOf(first)?.start !== 0) {
    first.close();
    return asStream;
  }
  const sample = await bodyOf(first);
  // A write later in the second of the last one would leave the state as it is.
  if (wasJustModified(first)) await sleep(CLOCK_TICK_MS, undefined, { signal });
  if (!(await servesRanges(target, state, sample, signal))) return { ...asStream, version: undefined };
  const digest = createHash('sha256').update(sample).digest('hex').slice(0, 16);
  return { kind: 'ranges', state, version: `${version}, sample ${digest}`, size, sample };
}

/** Whether a request for the second half of the sample gives just those bytes, of the same object. */
async function servesRanges(
  target: Target,
  state: ObjectState,
  sample: Buffer,
  signal: AbortSignal,
): Promise<boolean> {
  const start = Math.floor(sample.length / 2);
  const answer = await get(target, { start, end: sample.length }, signal);
  if (answeredRangeOf(answer)?.start !== start || changeBetween(state, objectStateOf(answer))) {
    answer.close();
    return false;
  }
  const bytes = await bodyOf(answer);
  return bytes.equals(sample.subarray(start));
}

/** No more than a sample's worth. */
async function bodyOf(answer: Answer): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  try {
    for await (const chunk of answer.body()) {
      bytes = Buffer.concat([bytes, chunk]);
      if (bytes.length > SAMPLE_BYTES) break;
    }
    return bytes.subarray(0, SAMPLE_BYTES);
  } finally {
    answer.close();
  }
}

function wasJustModified({ headers }: Answer): boolean {
  const ageMs = Date.parse(headers.get('date') ?? '') - Date.parse(headers.get('last-modified') ?? '');
  return Math.abs(ageMs) < CLOCK_TICK_MS;
}
