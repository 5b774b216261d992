import { createCipheriv, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { usageError } from '../model/errors.js';

const MAC_BYTES = 32;
const NONCE_BYTES = 12;
const GMAC_BYTES = 16;
export const TAG_BYTES = NONCE_BYTES + GMAC_BYTES;
/**
 * Goes into every signature, so that hosts with different versions of the protocol cannot verify each other.
 */
const WIRE_VERSION = 3;

/**
 * Signs messages and chunks with the cluster's secret. A signature is valid for one `purpose` only, such as
 * one recipient or one offset, so that nothing signed can be put to another use.
 */
export class Signer {
  readonly #secret: string;

  constructor(secret: string | undefined = process.env.GANGSAW_SECRET) {
    if (!secret) {
      throw usageError(
        'a cluster needs GANGSAW_SECRET: the same long random string for every client and agent, ' +
          'as from `openssl rand -hex 32`',
      );
    }
    this.#secret = secret;
  }

  /** Gives the message as JSON, behind its HMAC-SHA-256 in hex. */
  sign(purpose: string, message: object): string {
    const json = JSON.stringify(message);
    return this.#mac(purpose, json).toString('hex') + json;
  }

  /**
   * Gives the message in what `sign` made. Anything unsigned or altered gives undefined, and is never parsed.
   */
  verify<Message>(purpose: string, signed: unknown): Message | undefined {
    if (typeof signed !== 'string') return undefined;
    const mac = Buffer.from(signed.slice(0, 2 * MAC_BYTES), 'hex');
    const json = signed.slice(2 * MAC_BYTES);
    if (mac.length !== MAC_BYTES || !timingSafeEqual(mac, this.#mac(purpose, json))) return undefined;
    return JSON.parse(json) as Message;
  }

  /** A chunk's signature: a nonce and an AES-256 GMAC, which is three times as fast as the HMAC. */
  tag(purpose: string, bytes: Buffer, nonce: Buffer = randomBytes(NONCE_BYTES)): Buffer {
    const key = this.#mac('the key for', purpose);
    const cipher = createCipheriv('aes-256-gcm', key, nonce);
    cipher.setAAD(bytes);
    cipher.final();
    return Buffer.concat([nonce, cipher.getAuthTag()]);
  }

  isValidTag(purpose: string, bytes: Buffer, tag: Buffer): boolean {
    if (tag.length !== TAG_BYTES) return false;
    const nonce = tag.subarray(0, NONCE_BYTES);
    return timingSafeEqual(tag, this.tag(purpose, bytes, nonce));
  }

  #mac(purpose: string, text: string): Buffer {
    return createHmac('sha256', this.#secret).update(`gangsaw ${WIRE_VERSION} ${purpose}\n${text}`).digest();
  }
}
