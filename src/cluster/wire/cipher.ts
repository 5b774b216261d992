import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { usageError } from '../../model/errors.js';

const ALGORITHM = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** How much longer sealed bytes are than plain ones. They start with the nonce and the tag. */
export const SEAL_BYTES = NONCE_BYTES + TAG_BYTES;
/** Goes into every key, so that hosts with different versions of the protocol cannot read each other. */
const WIRE_VERSION = 5;

/**
 * Seals what leaves a host: encrypts and authenticates it, with a key that is derived from the cluster's
 * secret and a `purpose`, such as one recipient or one offset. So nothing sealed can be put to another use.
 */
export class Cipher {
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

  /** Gives the message's JSON, sealed, in base64. */
  seal(purpose: string, message: object): string {
    return this.sealBytes(purpose, Buffer.from(JSON.stringify(message))).toString('base64');
  }

  /** Gives the message in what `seal` made. Anything else gives undefined, and is never parsed. */
  open<Message>(purpose: string, sealed: unknown): Message | undefined {
    if (typeof sealed !== 'string') return undefined;
    const json = this.openBytes(purpose, Buffer.from(sealed, 'base64'));
    return json && (JSON.parse(json.toString()) as Message);
  }

  /** Writes the sealed bytes to `into`, which may hold `bytes` too, and gives the part that it wrote. */
  sealBytes(
    purpose: string,
    bytes: Buffer,
    into: Buffer = Buffer.allocUnsafe(SEAL_BYTES + bytes.length),
  ): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(ALGORITHM, this.#keyFor(purpose), nonce);
    cipher.update(bytes).copy(into, SEAL_BYTES);
    cipher.final();
    nonce.copy(into);
    cipher.getAuthTag().copy(into, NONCE_BYTES);
    return into.subarray(0, SEAL_BYTES + bytes.length);
  }

  /** Gives undefined for bytes that were altered, or sealed with another secret or for another purpose. */
  openBytes(purpose: string, sealed: Buffer): Buffer | undefined {
    if (sealed.length < SEAL_BYTES) return undefined;
    const decipher = createDecipheriv(ALGORITHM, this.#keyFor(purpose), sealed.subarray(0, NONCE_BYTES));
    decipher.setAuthTag(sealed.subarray(NONCE_BYTES, SEAL_BYTES));
    const bytes = decipher.update(sealed.subarray(SEAL_BYTES));
    try {
      decipher.final();
      return bytes;
    } catch {
      return undefined;
    }
  }

  /** A name for these bytes. Unlike a plain digest, it cannot be used to confirm a guess at them. */
  nameOf(bytes: Buffer): string {
    return createHmac('sha256', this.#keyFor('names')).update(bytes).digest('hex');
  }

  #keyFor(purpose: string): Buffer {
    return createHmac('sha256', this.#secret).update(`gangsaw ${WIRE_VERSION} ${purpose}`).digest();
  }
}
