import { createHmac, timingSafeEqual } from 'node:crypto';
import { usageError } from '../model/errors.js';

export const MAC_BYTES = 32;
/** Hosts that speak different versions cannot verify each other. */
const WIRE_VERSION = 1;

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

  mac(purpose: string, bytes: string | Buffer): Buffer {
    return createHmac('sha256', this.#secret).update(`gangsaw ${WIRE_VERSION} ${purpose}\n`).update(bytes).digest();
  }

  verifies(purpose: string, bytes: string | Buffer, mac: Buffer): boolean {
    return mac.length === MAC_BYTES && timingSafeEqual(mac, this.mac(purpose, bytes));
  }

  seal(purpose: string, value: object): string {
    const json = JSON.stringify(value);
    return this.mac(purpose, json).toString('hex') + json;
  }

  /** Unset for anything unsigned or altered, which is never parsed. */
  open<Value>(purpose: string, sealed: unknown): Value | undefined {
    if (typeof sealed !== 'string') return undefined;
    const json = sealed.slice(2 * MAC_BYTES);
    return this.verifies(purpose, json, Buffer.from(sealed.slice(0, 2 * MAC_BYTES), 'hex')) ? (JSON.parse(json) as Value) : undefined;
  }
}
