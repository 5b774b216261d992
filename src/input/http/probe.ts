import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { KiB } from '../../model/limits.js';
import {
  answeredRangeOf,
  changeBetween,
  holdsWholeObject,
  isVersioned,
  objectStateOf,
  stateText,
  type ObjectState,
} from './object-state.js';
import { OK, type Answer, type Target } from './request.js';
import { OPENING_PATIENCE_MS, PassingFailure, withRetries } from './retries.js';

/** How much the first request asks for. */
export const SAMPLE_BYTES = 16 * KiB;
/** HTTP's times, and the ETags that servers make of them, are whole seconds. */
const CLOCK_TICK_MS = 1000;

/** What the first requests for a URL have shown. */
export type Probe = {
  readonly state: ObjectState;
  /** For `SourceIdentity`. Unset where the server gives nothing by which to know the object again. */
  readonly version: string | undefined;
} & (
  | { readonly kind: 'ranges'; readonly size: number; readonly sample: Buffer }
  /** `answer` is the whole object, which is already on its way. Whoever gets it must close it. */
  | { readonly kind: 'stream'; readonly answer: Answer }
);

/** Finds out whether an object can be read by ranges. A presigned URL allows no HEAD, so this uses GET. */
export function probe(target: Target): Promise<Probe> {
  return withRetries(OPENING_PATIENCE_MS, target.signal, () => probeOnce(target));
}

async function probeOnce(target: Target): Promise<Probe> {
  const first = await target.get({ start: 0, end: SAMPLE_BYTES });
  const state = objectStateOf(first);
  const { size } = state;
  // A server may send just the sample without saying so.
  if (first.status === OK && holdsWholeObject(first) && size !== SAMPLE_BYTES) return streamOf(first);
  const isStoredAsItIs = size !== undefined && state.encodings.length === 0;
  if (!isStoredAsItIs || !isVersioned(state) || answeredRangeOf(first)?.start !== 0) {
    first.close();
    return streamOf(await target.get(undefined), state);
  }
  const sample = await sampleIn(first);
  // A small object needs no further request.
  const hasMore = sample.length < size;
  // A write later in the second of the last one would leave the state as it is.
  if (hasMore && wasJustModified(first)) await sleep(CLOCK_TICK_MS, undefined, { signal: target.signal });
  if (hasMore && !(await servesRanges(target, state, sample)))
    return { ...streamOf(await target.get(undefined), state), version: undefined };
  const digest = createHash('sha256').update(sample).digest('hex').slice(0, 16);
  return { kind: 'ranges', state, version: `${stateText(state)}, sample ${digest}`, size, sample };
}

/** `earlier` is from an answer for a range, which may have given a size that this one lacks. */
function streamOf(answer: Answer, earlier?: ObjectState): Probe {
  const stated = objectStateOf(answer);
  const isSameObject = earlier !== undefined && isVersioned(earlier) && !changeBetween(earlier, stated);
  const state = isSameObject ? { ...stated, size: stated.size ?? earlier.size } : stated;
  return { kind: 'stream', state, version: isVersioned(state) ? stateText(state) : undefined, answer };
}

/** Whether a request for the second half of the sample gives just those bytes, of the same object. */
async function servesRanges(target: Target, state: ObjectState, sample: Buffer): Promise<boolean> {
  const start = Math.floor(sample.length / 2);
  const answer = await target.get({ start, end: sample.length });
  if (answeredRangeOf(answer)?.start !== start || changeBetween(state, objectStateOf(answer))) {
    answer.close();
    return false;
  }
  const bytes = await sampleIn(answer);
  return bytes.equals(sample.subarray(start));
}

/** The body of an answer that names its range, but no more than a sample's worth. */
async function sampleIn(answer: Answer): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  try {
    for await (const chunk of answer.body()) {
      bytes = Buffer.concat([bytes, chunk]);
      if (bytes.length > SAMPLE_BYTES) break;
    }
  } finally {
    answer.close();
  }
  // Some servers name all of the range that was asked for, even where the object ends before it does.
  const { start = 0, end = 0 } = answeredRangeOf(answer) ?? {};
  const expectedEnd = Math.min(end, SAMPLE_BYTES, objectStateOf(answer).size ?? end);
  if (start + bytes.length < expectedEnd) throw new PassingFailure('the server ended its answer too soon');
  return bytes.subarray(0, SAMPLE_BYTES);
}

function wasJustModified({ headers }: Answer): boolean {
  const ageMs = Date.parse(headers.date ?? '') - Date.parse(headers['last-modified'] ?? '');
  return Math.abs(ageMs) < CLOCK_TICK_MS;
}
