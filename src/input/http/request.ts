/**
 * Requests go through `node:http`, because `fetch` hides how a body ended: it unpacks a content encoding that
 * is cut short without a word, and some versions take a closed connection for the last chunk.
 */
import { once } from 'node:events';
import type { ClientRequest, IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { GangsawError, codeOf, reasonOf } from '../../model/errors.js';
import type { Range } from '../../model/range.js';
import { withPublicUrls } from '../../model/url.js';
import { PassingFailure } from './retries.js';

/** A server that sends nothing for this long has its connection dropped. */
export const SILENCE_MS_MAX = 30_000;
export const SILENCE = 'the server has stopped answering';
const PASSING_ERROR_CODES = /^(ECONN\w+|EPIPE|ETIMEDOUT|E(HOST|NET)\w+|EAI_AGAIN|EMFILE|ENFILE)$/;
const COMMON_HEADERS = { 'user-agent': 'gangsaw', accept: '*/*', 'accept-encoding': 'identity' };
const STATUS_ADVICE: Readonly<Record<number, string>> = {
  401: 'it wants a user and password, as in https://USER:PASSWORD@host/path',
  403: 'if the URL is signed, the signature may have expired',
};
export const OK = 200;
export const PARTIAL_CONTENT = 206;
export const RANGE_NOT_SATISFIABLE = 416;

/** Where one request goes. */
export interface Address {
  /** It has no user or password. */
  readonly url: URL;
  /** The value of the `Authorization` header. */
  readonly authorization: string | undefined;
}

/** A server's answer, whose body is still to be read. */
export interface Answer {
  readonly status: number;
  readonly statusText: string;
  readonly headers: IncomingHttpHeaders;
  /** The bytes as they were sent. Throws if they end short of their stated length, or of their last chunk. */
  body(): AsyncGenerator<Buffer>;
  /** Drops the connection, unless the body has been read to its end. */
  close(): void;
}

/** An object on a server. */
export interface Target {
  /** Its extension gives the object's format. */
  readonly contentName: string;
  /** Aborting it ends every request. */
  readonly signal: AbortSignal;
  /** One answer, for a range or for everything. A refusal is thrown. */
  get(range: Range | undefined): Promise<Answer>;
}

/** One GET, for a range or for everything. No error that it throws holds the URL's secrets. */
export async function request(
  { url, authorization }: Address,
  range: Range | undefined,
  signal: AbortSignal,
): Promise<Answer> {
  const { get } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  signal.throwIfAborted();
  const headers: Record<string, string> = { ...COMMON_HEADERS };
  if (authorization !== undefined) headers.authorization = authorization;
  if (range) headers.range = `bytes=${range.start}-${range.end - 1}`;
  const outgoing = get(url, { headers });
  let incoming: IncomingMessage | undefined = undefined;
  // A connection's failure is told to the request, also once the answer has begun.
  outgoing.on('error', (error) => incoming?.complete === false && incoming.destroy(error));
  // Node gives an answer with status 101 to this event, and with no listener neither answers nor fails.
  outgoing.on('upgrade', (response, socket) => {
    socket.destroy();
    outgoing.emit('response', response);
  });
  const giveUp = (): void => void outgoing.destroy();
  signal.addEventListener('abort', giveUp);
  try {
    [incoming] = (await heard(once(outgoing, 'response'), outgoing)) as [IncomingMessage];
  } finally {
    signal.removeEventListener('abort', giveUp);
  }
  return answerOf(incoming, signal);
}

/** Aborting `signal` closes the answer. */
export function answerOf(response: IncomingMessage, signal: AbortSignal): Answer {
  function close(): void {
    signal.removeEventListener('abort', close);
    if (!response.readableEnded) response.destroy();
  }
  async function* body(): AsyncGenerator<Buffer> {
    const chunks = response[Symbol.asyncIterator]() as AsyncIterator<Buffer>;
    for (
      let next = await heard(chunks.next(), response);
      !next.done;
      next = await heard(chunks.next(), response)
    )
      yield next.value;
  }
  if (signal.aborted) close();
  else signal.addEventListener('abort', close);
  const { statusCode = 0, statusMessage = '' } = response;
  return { status: statusCode, statusText: statusMessage, headers: response.headers, body, close };
}

/** Waits for the server's next word, and drops the connection if that does not come. */
async function heard<Result>(
  waiting: Promise<Result>,
  connection: ClientRequest | IncomingMessage,
): Promise<Result> {
  const dropSilent = (): void => void connection.destroy(new PassingFailure(SILENCE));
  const timer = setTimeout(dropSilent, SILENCE_MS_MAX);
  try {
    return await waiting;
  } catch (error) {
    connection.destroy();
    throw networkFailure(error);
  } finally {
    clearTimeout(timer);
  }
}

export function networkFailure(error: unknown): Error {
  if (error instanceof PassingFailure) return error;
  // A host with several addresses has an error for each.
  const cause: unknown = error instanceof AggregateError ? error.errors[0] : error;
  // Node gives this code for a failure of OpenSSL's, and the system's words for it do not mention TLS.
  const reason = codeOf(cause) === 'EPROTO' ? 'the TLS handshake failed' : reasonOf(cause);
  const message = `the connection failed: ${withPublicUrls(reason).trim()}`;
  const mayPass = PASSING_ERROR_CODES.test(String(codeOf(cause)));
  return mayPass ? new PassingFailure(message) : new GangsawError(message);
}

/**
 * The error for an answer that is not about the object's bytes, and otherwise unset. It leaves out the body,
 * since an object store repeats the signature there.
 */
export function refusalIn({ status, statusText, headers }: Answer): Error | undefined {
  if ((status >= OK && status < 300) || status === RANGE_NOT_SATISFIABLE) return undefined;
  const message = `the server answered ${status} ${statusText.replace(/[^ -~]/g, '?')}`.trim();
  if (isBusy(status)) return new PassingFailure(message, retryAfterMs(headers['retry-after'] ?? ''));
  const advice = STATUS_ADVICE[status];
  return new GangsawError(advice === undefined ? message : `${message}; ${advice}`);
}

export function isBusy(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

/** The header holds seconds or a date. */
function retryAfterMs(text: string): number {
  const ms = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return ms > 0 ? ms : 0;
}
