import { GangsawError } from '../../model/errors.js';
import { lengthOf, type Range } from '../../model/range.js';
import { OK, PARTIAL_CONTENT, type Answer } from './request.js';

/** The content encodings that are undone. Any other leaves the bytes as they are, for their magic number. */
const ENCODINGS = ['gzip', 'deflate', 'br'] as const;
export type Encoding = (typeof ENCODINGS)[number];

/** What an answer's headers say of the whole object. Each field is unset where they do not say. */
export interface ObjectState {
  /** Of the bytes as they are sent, before any encoding is undone. */
  readonly size: number | undefined;
  readonly etag: string | undefined;
  readonly modified: string | undefined;
  /** In the order in which they were applied. */
  readonly encodings: readonly Encoding[];
}

export function objectStateOf(answer: Answer): ObjectState {
  const { headers } = answer;
  const isRange = answer.status !== OK || answeredRangeOf(answer) !== undefined;
  const sizeText = isRange ? headers['content-range']?.split('/')[1] : headers['content-length'];
  const encodingNames = (headers['content-encoding'] ?? '').toLowerCase().split(',');
  return {
    size: /^\d+$/.test(sizeText ?? '') ? Number(sizeText) : undefined,
    etag: headers.etag,
    modified: headers['last-modified'],
    encodings: encodingNames.flatMap((name) =>
      ENCODINGS.filter((known) => name.trim().replace(/^x-/, '') === known),
    ),
  };
}

/**
 * The bytes of the object that an answer says it holds. Unset if it names none. Some servers and proxies send
 * a range with status 200, so that counts too, unless its length shows that the body is something else.
 */
export function answeredRangeOf({ status, headers }: Answer): Range | undefined {
  const match = /^(?:bytes[ =]*)?(\d+)-(\d+)\//i.exec(headers['content-range'] ?? '');
  if (!match) return undefined;
  const range = { start: Number(match[1]), end: Number(match[2]) + 1 };
  const bodyBytes = Number(headers['content-length'] ?? lengthOf(range));
  const isRange = status === PARTIAL_CONTENT || (status === OK && bodyBytes <= lengthOf(range));
  return isRange ? range : undefined;
}

export function holdsWholeObject(answer: Answer): boolean {
  const range = answeredRangeOf(answer);
  if (!range) return answer.status === OK;
  return range.start === 0 && range.end === objectStateOf(answer).size;
}

/** Whether a change of the object's bytes would show in its state. A weak ETag makes no such promise. */
export function isVersioned(state: ObjectState): boolean {
  return hasStrongEtag(state) || state.modified !== undefined;
}

/** Says how an object has changed, if it has. */
export function changeBetween(before: ObjectState, now: ObjectState): string | undefined {
  if (before.size !== undefined && now.size !== undefined && before.size !== now.size) return 'length';
  if (before.encodings.join() !== now.encodings.join()) return 'encoding';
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
  const decodedSize = state.encodings.length === 0 ? state.size : undefined;
  return `${decodedSize ?? 'unknown'} bytes, ${validator}`;
}

function hasStrongEtag({ etag }: ObjectState): boolean {
  return etag !== undefined && !etag.startsWith('W/');
}
