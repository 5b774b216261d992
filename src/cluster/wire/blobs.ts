// A blob is bytes that many works need, such as a module or a header. The client puts it into Redis once, as
// a hash of sealed chunks, and each agent fetches it once.
import type { Link } from './link.js';
import { TransferError } from './transfer-error.js';
import { CHUNK_BYTES, CLIENT_TTL_MS, KEYS, type BlobId } from './wire.js';

export interface Blob {
  readonly id: BlobId;
  readonly bytes: Buffer;
}

/** The client's side. */
export class BlobSender {
  readonly #link: Link;
  readonly #blobsByBytes = new WeakMap<Buffer, Blob>();
  readonly #sendingByName = new Map<string, Promise<void>>();

  constructor(link: Link) {
    this.#link = link;
  }

  blobOf(bytes: Buffer): Blob {
    const blob = this.#blobsByBytes.get(bytes) ?? {
      id: { name: this.#link.cipher.nameOf(bytes), size: bytes.length },
      bytes,
    };
    this.#blobsByBytes.set(bytes, blob);
    return blob;
  }

  /** Sends the blob, unless Redis has it already. It lapses unless it is renewed. */
  send(blob: Blob): Promise<void> {
    const { name } = blob.id;
    const sending =
      this.#sendingByName.get(name) ?? this.#send(blob).finally(() => this.#sendingByName.delete(name));
    this.#sendingByName.set(name, sending);
    return sending;
  }

  async renew(blobs: readonly Blob[]): Promise<void> {
    const { redis, id: client } = this.#link;
    const keys = new Set(blobs.map(({ id }) => KEYS.blob(client, id.name)));
    await Promise.all([...keys].map((key) => redis.pexpire(key, CLIENT_TTL_MS)));
  }

  async #send({ id, bytes }: Blob): Promise<void> {
    const { bulk, cipher } = this.#link;
    const key = KEYS.blob(this.#link.id, id.name);
    const [, chunkCount] = await Promise.all([bulk.pexpire(key, CLIENT_TTL_MS), bulk.hlen(key)]);
    if (chunkCount === Math.ceil(id.size / CHUNK_BYTES)) return;
    for (let offset = 0; offset < id.size; offset += CHUNK_BYTES) {
      const sealed = cipher.sealBytes(`${key} ${offset}`, bytes.subarray(offset, offset + CHUNK_BYTES));
      await Promise.all([bulk.hset(key, String(offset), sealed), bulk.pexpire(key, CLIENT_TTL_MS)]);
    }
  }
}

/** The agent's side. */
export async function fetchBlob({ bulk, cipher }: Link, client: string, id: BlobId): Promise<Buffer> {
  const key = KEYS.blob(client, id.name);
  const bytes = Buffer.allocUnsafe(id.size);
  for (let offset = 0; offset < id.size; offset += CHUNK_BYTES) {
    const sealed = await bulk.hgetBuffer(key, String(offset));
    const chunk = sealed && cipher.openBytes(`${key} ${offset}`, sealed);
    if (!chunk) throw new TransferError('a file that is missing or altered');
    chunk.copy(bytes, offset);
  }
  return bytes;
}
