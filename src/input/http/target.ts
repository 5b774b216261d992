import { unescape } from 'node:querystring';
import { GangsawError } from '../../model/errors.js';
import type { Range } from '../../model/range.js';
import { steadyMs } from '../../model/time.js';
import { refusalIn, request, type Address, type Answer, type Target } from './request.js';
import { PassingFailure } from './retries.js';

const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const REDIRECTS_MAX = 20;
/** Where a redirect led may be busy or out of reach for this long, before the URL is asked for another. */
const OUTAGE_MS_MAX = 2000;

/** The address that last answered for the object. */
interface Destination {
  readonly address: Address;
  /** It has answered more than the request that was sent to it by the redirect. */
  wasReused?: boolean;
  failingSinceMs?: number | undefined;
}

/**
 * The object that a URL names. Its redirects are followed once, and again only when the address that they led
 * to no longer serves it, as when a signature expires. The server that redirects often has a rate limit.
 */
export class HttpTarget implements Target {
  readonly contentName: string;
  readonly signal: AbortSignal;
  readonly #named: Address;
  #destination: Destination | undefined;
  /** Set while one request follows the redirects, for which the others wait. */
  #following: Promise<Answer> | undefined;
  /** A redirect has proved good for one request only, as where its signature covers the range. */
  #followsEachTime = false;

  constructor(text: string, signal: AbortSignal) {
    if (!URL.canParse(text)) throw new GangsawError('it is not a valid URL');
    this.#named = addressOf(new URL(text), undefined);
    this.contentName = this.#named.url.pathname;
    this.signal = signal;
  }

  async get(range: Range | undefined): Promise<Answer> {
    for (;;) {
      if (this.#followsEachTime) return this.#follow(range);
      if (this.#following) await this.#following;
      else if (!this.#destination) break;
      else {
        const answer = await this.#askDestination(this.#destination, range);
        if (answer) return answer;
      }
    }
    this.#following = this.#follow(range).finally(() => (this.#following = undefined));
    return this.#following;
  }

  /** Unset where the destination has expired. It is then forgotten. */
  async #askDestination(destination: Destination, range: Range | undefined): Promise<Answer | undefined> {
    try {
      const answer = accepted(await request(destination.address, range, this.signal));
      destination.wasReused = true;
      destination.failingSinceMs = undefined;
      return answer;
    } catch (error) {
      this.signal.throwIfAborted();
      if (error instanceof PassingFailure) {
        if (destination.address === this.#named) throw error;
        destination.failingSinceMs ??= steadyMs();
        if (steadyMs() - destination.failingSinceMs < OUTAGE_MS_MAX) throw error;
      } else if (!destination.wasReused) this.#followsEachTime = true;
      if (this.#destination === destination) this.#destination = undefined;
      return undefined;
    }
  }

  async #follow(range: Range | undefined): Promise<Answer> {
    let address = this.#named;
    for (let redirects = 0; redirects <= REDIRECTS_MAX; redirects++) {
      const answer = await request(address, range, this.signal);
      const { location } = answer.headers;
      if (location === undefined || !REDIRECT_STATUSES.includes(answer.status)) {
        if (!refusalIn(answer)) this.#destination = { address };
        return accepted(answer);
      }
      answer.close();
      address = redirected(address, location);
    }
    throw new GangsawError(`the server redirected it more than ${REDIRECTS_MAX} times`);
  }
}

function accepted(answer: Answer): Answer {
  const refusal = refusalIn(answer);
  if (!refusal) return answer;
  answer.close();
  throw refusal;
}

/** A password goes no further than the origin that it was given for. */
function redirected(from: Address, location: string): Address {
  // Node reads a header as Latin-1, and servers write a path that they have not escaped as UTF-8.
  const escaped = location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`);
  const url = URL.canParse(escaped, from.url.href) ? new URL(escaped, from.url) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new GangsawError('the server redirected it to something that is not an http or https URL');
  return addressOf(url, url.origin === from.url.origin ? from.authorization : undefined);
}

/** Moves a URL's user and password into a header. `inherited` is the header for a URL that has none. */
function addressOf(withCredentials: URL, inherited: string | undefined): Address {
  const { username, password } = withCredentials;
  const url = new URL(withCredentials);
  url.username = '';
  url.password = '';
  if (username === '' && password === '') return { url, authorization: inherited };
  const credentials = Buffer.from(`${unescape(username)}:${unescape(password)}`);
  return { url, authorization: `Basic ${credentials.toString('base64')}` };
}
