import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Worker } from '../model/worker.js';
import { fetchBlob } from './blobs.js';
import type { Link } from './link.js';
import { PromiseCache } from './promise-cache.js';
import { withPathsReplaced } from './replace-paths.js';
import type { BlobId, PackedWorker } from './wire.js';

/** Fetches the files that one client's workers need into a directory of the agent's. */
export class WorkerUnpacker {
  readonly #link: Link;
  readonly #client: string;
  readonly #directory: string;
  readonly #files = new PromiseCache<string>();

  constructor(link: Link, client: string, directory: string) {
    this.#link = link;
    this.#client = client;
    this.#directory = directory;
  }

  /** Gives the worker with the agent's paths in place of the client's. */
  async unpack({ worker, module, messages, copies = {} }: PackedWorker): Promise<Worker> {
    if (worker.kind === 'sleep') return worker;
    const agentsPaths = new Map<string, string>();
    for (const [path, id] of Object.entries(copies))
      agentsPaths.set(path, await this.fileOf(id, `-${basename(path)}`));
    return {
      ...withPathsReplaced(worker, agentsPaths),
      module: module && (await this.fileOf(module, '.mjs')),
      messages: messages && (await this.fileOf(messages)),
    };
  }

  /** Gives the path of a file that holds the blob. */
  fileOf(id: BlobId, suffix: string = ''): Promise<string> {
    const path = join(this.#directory, id.name + suffix);
    return this.#files.get(path, async () => {
      writeFileSync(path, await fetchBlob(this.#link, this.#client, id));
      return path;
    });
  }
}
