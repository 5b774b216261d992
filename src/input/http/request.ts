import { unescape } from 'node:querystring';
import { GangsawError, codeOf, reasonOf } from '../../model/errors.js';
import type { Range } from '../../model/range.js';
import { withPublicUrls } from '../../model/url.js';
import { PassingFailure } from './retries.js';

/** A server that sends nothing for this long has its connection dropped. */
const SILENCE_MS_MAX = 30_000;
const PASSING_ERROR_CODES = /^(ECONN\w+|EPIPE|ETIMEDOUT|E(HOST|NET)\w+|EAI_AGAIN|EMFILE|ENFILE|UND_ERR_\w+)$/;
const STATUS_ADVICE: Readonly<Record<number, string>> = {
  401: 'it wants a user and password, as in https://USER:PASSWORD@host/path',
  403: 'if the URL is signed, the signature may have expired',
};
export const PARTIAL_CONTENT = 206;
export const RANGE_NOT_SATISFIABLE = 416;

/** Where requests go. `fetch` refuses a URL with a user in it, so that travels as a header. */
export interface Target {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
}

/** A server's answer, whose body is still to be read. */
export interface Answer {
  readonly status: number;
  readonly headers: Headers;
  body(): AsyncGenerator<Buffer>;
  /** Drops the connection, unless the body has been read to its end. */
  close(): void;
}

export function targetOf(text: string): Target {
  if (!URL.canParse(text)) throw new GangsawError('it is not a valid URL');
  const url = new URL(text);
  const headers: Record<string, string> = { 'user-agent': 'gangsaw', 'accept-encoding': 'identity' };
  if (url.username !== '' || url.password !== '') {
    const credentials = Buffer.from(`${unescape(url.username)}:${unescape(url.password)}`);
    headers.authorization = `Basic ${credentials.toString('base64')}`;
  }
  url.username = '';
  url.password = '';
  return { url: url.href, headers };
}

/** One GET, for a range or for everything. No error that it throws holds the URL's secrets. */
export async function get(target: Target, range: Range | undefined, signal: AbortSignal): Promise<Answer> {
  signal.throwIfAborted();
  const connection = new AbortController();
  function close(): void {
    signal.removeEventListener('abort', close);
    connection.abort();
  }
  async function heard<Result>(waiting: Promise<Result>): Promise<Result> {
    const dropSilent = (): void => connection.abort(new PassingFailure('the server has stopped answering'));
    const timer = setTimeout(dropSilent, SILENCE_MS_MAX);
    try {
      return await waiting;
    } catch (error) {
      close();
      throw networkFailure(error);
    } finally {
      clearTimeout(timer);
    }
  }
  signal.addEventListener('abort', close);
  const headers = range
    ? { ...target.headers, range: `bytes=${range.start}-${range.end - 1}` }
    : target.headers;
  const response = await heard(fetch(target.url, { headers, signal: connection.signal }));
  if (!response.ok && response.status !== RANGE_NOT_SATISFIABLE) {
    close();
    throw refusalOf(response);
  }
  async function* body(): AsyncGenerator<Buffer> {
    const reader = (response.body as ReadableStream<Uint8Array> | null)?.getReader();
    if (!reader) return;
    for (let next = await heard(reader.read()); !next.done; next = await heard(reader.read()))
      yield Buffer.from(next.value.buffer, next.value.byteOffset, next.value.length);
  }
  return { status: response.status, headers: response.headers, body, close };
}

/** `fetch` says only "fetch failed" or "terminated", and has the reason as its cause. */
function networkFailure(error: unknown): Error {
  if (error instanceof PassingFailure) return error;
  const cause = error instanceof Error ? (error.cause ?? error) : error;
  const firstCause: unknown = cause instanceof AggregateError ? cause.errors[0] : cause;
  const message = `the connection failed: ${withPublicUrls(reasonOf(firstCause)).trim()}`;
  const mayPass = PASSING_ERROR_CODES.test(String(codeOf(firstCause)));
  return mayPass ? new PassingFailure(message) : new GangsawError(message);
}

/** The body is left out, since an object store repeats the signature in it. */
function refusalOf({ status, statusText, headers }: Response): Error {
  const message = `the server answered ${status} ${statusText}`.trim();
  const isBusy = status === 408 || status === 429 || status >= 500;
  if (isBusy) return new PassingFailure(message, retryAfterMs(headers.get('retry-after') ?? ''));
  const advice = STATUS_ADVICE[status];
  return new GangsawError(advice === undefined ? message : `${message}; ${advice}`);
}

/** The header holds seconds or a date. */
function retryAfterMs(text: string): number {
  const ms = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return ms > 0 ? ms : 0;
}
