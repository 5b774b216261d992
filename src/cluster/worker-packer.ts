import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Worker } from '../model/worker.js';
import type { Blob, BlobSender } from './blobs.js';
import { bundleModule } from './bundle-module.js';
import { clientLocale } from './locale.js';
import { PromiseCache } from './promise-cache.js';
import type { BlobId, PackedWorker } from './wire.js';

/** Makes a worker ready to travel: the client's files that it needs become blobs. */
export class WorkerPacker {
  readonly #blobs: BlobSender;
  readonly #bundles = new PromiseCache<Buffer>();
  readonly #copies = new PromiseCache<Buffer>();

  constructor(blobs: BlobSender) {
    this.#blobs = blobs;
  }

  /** The caller must send the blobs. */
  async pack(worker: Worker): Promise<{ packed: PackedWorker; blobs: Blob[] }> {
    if (worker.kind === 'sleep') return { packed: { worker }, blobs: [] };
    const blobs: Blob[] = [];
    const add = (bytes: Buffer): BlobId => {
      const blob = this.#blobs.blobOf(bytes);
      blobs.push(blob);
      return blob.id;
    };
    const { module, messages } = worker;
    const copies: Record<string, BlobId> = {};
    for (const path of Object.keys(worker.copies ?? {}))
      copies[path] = add(await this.#copies.get(path, async () => readFileSync(path)));
    const moduleFiles: Record<string, BlobId> = {};
    for (const [name, digest] of Object.entries(worker.moduleFiles ?? {})) {
      const path = join(module ?? '', '..', name);
      moduleFiles[name] = add(await this.#copies.get(`${digest} ${path}`, async () => readFileSync(path)));
    }
    const isBundled = module !== undefined && !worker.moduleFiles;
    const packed: PackedWorker = {
      worker: { ...worker, env: { ...clientLocale(), ...worker.env } },
      module: isBundled ? add(await this.#bundles.get(module, () => bundleModule(module))) : undefined,
      moduleFiles: worker.moduleFiles && moduleFiles,
      messages: messages ? add(readFileSync(messages)) : undefined,
      copies,
    };
    return { packed, blobs };
  }
}
