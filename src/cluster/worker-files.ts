// Carries the files that a worker needs from a client to an agent: its module, a flow's messages, and the
// copies of the pipes that it names.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Worker } from '../model/worker.js';
import { bundleModule } from './bundle-module.js';
import type { Link } from './link.js';
import { clientLocale } from './locale.js';
import { withPathsReplaced } from './replace-paths.js';
import { TransferError } from './transfer-error.js';
import { CLIENT_TTL_MS, KEYS } from './wire.js';

interface DigestedFile {
  readonly bytes: Buffer;
  readonly digest: string;
}

export interface UploadedWorker {
  /** Has the client's locale, and the digests of its files in place of their paths. */
  readonly worker: Worker;
  /** The keys of those files, which must be renewed while the work is out. */
  readonly fileKeys: readonly string[];
}

/** The client's side, which puts the files into Redis. */
export class FileUploader {
  readonly #link: Link;
  readonly #bundlesByPath = new Map<string, Promise<DigestedFile>>();
  readonly #copiesByPath = new Map<string, DigestedFile>();

  constructor(link: Link) {
    this.#link = link;
  }

  async upload(worker: Worker): Promise<UploadedWorker> {
    if (worker.kind === 'sleep') return { worker, fileKeys: [] };
    const module = worker.module ? await this.#bundle(worker.module) : undefined;
    const messages = worker.messages ? withDigest(readFileSync(worker.messages)) : undefined;
    const copies = Object.keys(worker.copies ?? {}).map((path) => this.#readCopy(path));
    const files = [module, messages, ...copies].filter((file) => file !== undefined);
    const fileKeys = await Promise.all(files.map((file) => this.#store(file)));
    const env = { ...clientLocale(), ...worker.env };
    return { worker: { ...worker, module: module?.digest, messages: messages?.digest, env }, fileKeys };
  }

  #bundle(path: string): Promise<DigestedFile> {
    const bundle = this.#bundlesByPath.get(path) ?? bundleModule(path).then(withDigest);
    this.#bundlesByPath.set(path, bundle);
    return bundle;
  }

  #readCopy(path: string): DigestedFile {
    const copy = this.#copiesByPath.get(path) ?? withDigest(readFileSync(path));
    this.#copiesByPath.set(path, copy);
    return copy;
  }

  /** Sends the file unless Redis has it already, and gives its key. */
  async #store({ bytes, digest }: DigestedFile): Promise<string> {
    const { bulk, id } = this.#link;
    const key = KEYS.file(id, digest);
    const renewedCount = await bulk.pexpire(key, CLIENT_TTL_MS);
    if (renewedCount === 0) await bulk.set(key, bytes, 'PX', CLIENT_TTL_MS);
    return key;
  }
}

/** The agent's side, which fetches one client's files into a directory. */
export class FileDownloader {
  readonly #link: Link;
  readonly #client: string;
  readonly #directory: string;
  readonly #fetchedPaths = new Set<string>();

  constructor(link: Link, client: string, directory: string) {
    this.#link = link;
    this.#client = client;
    this.#directory = directory;
  }

  /** Gives the worker with local paths in place of its digests. */
  async download(worker: Worker): Promise<Worker> {
    if (worker.kind === 'sleep') return worker;
    const module = worker.module && (await this.#fetch(worker.module, '.mjs'));
    const messages = worker.messages && (await this.#fetch(worker.messages, ''));
    const agentsPaths = new Map<string, string>();
    for (const [path, digest] of Object.entries(worker.copies ?? {}))
      agentsPaths.set(path, await this.#fetch(digest, `-${basename(path)}`));
    return withPathsReplaced({ ...worker, module, messages }, agentsPaths);
  }

  async #fetch(digest: string, extension: string): Promise<string> {
    const path = join(this.#directory, digest + extension);
    if (this.#fetchedPaths.has(path)) return path;
    const bytes = await this.#link.bulk.getBuffer(KEYS.file(this.#client, digest));
    // Another work may have fetched the file meanwhile, and its worker may be reading it.
    if (this.#fetchedPaths.has(path)) return path;
    // The file needs no signature of its own, since its digest came in a signed work.
    if (!bytes || withDigest(bytes).digest !== digest)
      throw new TransferError('a file that is missing or altered');
    writeFileSync(path, bytes);
    this.#fetchedPaths.add(path);
    return path;
  }
}

function withDigest(bytes: Buffer): DigestedFile {
  return { bytes, digest: createHash('sha256').update(bytes).digest('hex') };
}
