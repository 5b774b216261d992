import { GangsawError } from '../../model/errors.js';
import type { Range } from '../../model/range.js';
import { PARTIAL_CONTENT, type Answer } from './request.js';

/** What an answer's headers say of the whole object. Each field is unset where they do not say. */
export interface ObjectState {
  readonly size: number | undefined;
  readonly etag: string | undefined;
  readonly modified: string | undefined;
}

export function objectStateOf(answer: Answer): ObjectState {
  const { headers } = answer;
  const sizeText =
    answer.status === 200 ? headers.get('content-length') : headers.get('content-range')?.split('/')[1];
  return {
    size: !isEncoded(answer) && /^\d+$/.test(sizeText ?? '') ? Number(sizeText) : undefined,
    etag: headers.get('etag') ?? undefined,
    modified: headers.get('last-modified') ?? undefined,
  };
}

/** The bytes of the object that an answer to a request for a range holds. Unset if it is not a range. */
export function answeredRangeOf(answer: Answer): Range | undefined {
  const match = /^bytes (\d+)-(\d+)\//i.exec(answer.headers.get('content-range') ?? '');
  if (!match || answer.status !== PARTIAL_CONTENT || isEncoded(answer)) return undefined;
  return { start: Number(match[1]), end: Number(match[2]) + 1 };
}

/** Whether a change of the object's bytes would show in its state. A weak ETag makes no such promise. */
export function isVersioned(state: ObjectState): boolean {
  return hasStrongEtag(state) || state.modified !== undefined;
}

/** Says how an object has changed, if it has. */
export function changeBetween(before: ObjectState, now: ObjectState): string | undefined {
  if (before.size !== undefined && now.size !== undefined && before.size !== now.size) return 'length';
  // The mirrors behind one name may have stored the same bytes at different times.
  if (hasStrongEtag(before)) return before.etag === now.etag ? undefined : 'ETag';
  return before.modified === now.modified ? undefined : 'time of modification';
}

export function changedError(what: string): GangsawError {
  return new GangsawError(`it changed on the server during the run: its ${what} is no longer the same`);
}

/** The part of an object's version that its state gives. */
export function stateText(state: ObjectState): string {
  const validator = hasStrongEtag(state) ? `ETag ${state.etag}` : `modified ${state.modified}`;
  return `${state.size ?? 'unknown'} bytes, ${validator}`;
}

function hasStrongEtag({ etag }: ObjectState): boolean {
  return etag !== undefined && !etag.startsWith('W/');
}

/**
 * `fetch` undoes a content encoding, so the headers' offsets and lengths are not those of the bytes it gives.
 */
function isEncoded({ headers }: Answer): boolean {
  return /gzip|deflate|br|zstd/i.test(headers.get('content-encoding') ?? '');
}
