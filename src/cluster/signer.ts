import { createCipheriv, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { usageError } from '../model/errors.js';

const MAC_BYTES = 32;
const NONCE_BYTES = 12;
export const TAG_BYTES = NONCE_BYTES + 16;
/** Hosts that speak different versions cannot verify each other. */
const WIRE_VERSION = 3;

/** Signs with HMAC-SHA-256. A signature holds for one `purpose` only, so that nothing signed can be put to another use. */
export class Signer {
  readonly #secret: string;

  constructor(secret: string | undefined = process.env.GANGSAW_SECRET) {
    if (!secret)
      throw usageError(
        'a cluster needs GANGSAW_SECRET: the same long random string for every client and agent, as from `openssl rand -hex 32`',
      );
    this.#secret = secret;
  }

  /** For a chunk: a nonce and AES-256's GMAC, which is three times as fast. Its key is the HMAC of the purpose. */
  tag(purpose: string, bytes: Buffer, nonce: Buffer = randomBytes(NONCE_BYTES)): Buffer {
    const cipher = createCipheriv('aes-256-gcm', this.#mac('the key for', purpose), nonce).setAAD(bytes);
    cipher.final();
    return Buffer.concat([nonce, cipher.getAuthTag()]);
  }

  hasTag(purpose: string, bytes: Buffer, tag: Buffer): boolean {
    return (
      tag.length === TAG_BYTES && timingSafeEqual(tag, this.tag(purpose, bytes, tag.subarray(0, NONCE_BYTES)))
    );
  }

  seal(purpose: string, value: object): string {
    const json = JSON.stringify(value);
    return this.#mac(purpose, json).toString('hex') + json;
  }

  /** Unset for anything unsigned or altered, which is never parsed. */
  open<Value>(purpose: string, sealed: unknown): Value | undefined {
    if (typeof sealed !== 'string') return undefined;
    const [mac, json] = [Buffer.from(sealed.slice(0, 2 * MAC_BYTES), 'hex'), sealed.slice(2 * MAC_BYTES)];
    return mac.length === MAC_BYTES && timingSafeEqual(mac, this.#mac(purpose, json))
      ? (JSON.parse(json) as Value)
      : undefined;
  }

  #mac(purpose: string, text: string): Buffer {
    return createHmac('sha256', this.#secret).update(`gangsaw ${WIRE_VERSION} ${purpose}\n${text}`).digest();
  }
}
