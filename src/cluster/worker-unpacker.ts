import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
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
  async unpack({ worker, module, moduleFiles, messages, copies = {} }: PackedWorker): Promise<Worker> {
    if (worker.kind === 'sleep') return worker;
    const agentsPaths = new Map<string, string>();
    for (const [path, id] of Object.entries(copies))
      agentsPaths.set(path, await this.fileOf(id, `-${basename(path)}`));
    const pythonModule =
      moduleFiles && join(await this.#folderOf(moduleFiles), basename(worker.module ?? ''));
    return {
      ...withPathsReplaced(worker, agentsPaths),
      module: module ? await this.fileOf(module, '.mjs') : pythonModule,
      messages: messages && (await this.fileOf(messages)),
    };
  }

  /** Gives the path of a folder that holds these blobs, by their paths within it. */
  #folderOf(files: Readonly<Record<string, BlobId>>): Promise<string> {
    return this.#files.get(JSON.stringify(files), async () => {
      const folder = mkdtempSync(join(this.#directory, 'module-'));
      for (const [name, id] of Object.entries(files)) {
        const path = join(folder, name);
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, await fetchBlob(this.#link, this.#client, id));
      }
      return folder;
    });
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
