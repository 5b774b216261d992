import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { GangsawError, STATUS, reasonOf } from '../model/errors.js';
import type { Worker } from '../model/worker.js';
import type { Link } from './link.js';
import { clientLocale } from './locale.js';
import { Spoilt } from './parcel.js';
import { CLIENT_TTL_MS, KEYS } from './wire.js';

function digestOf(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex');
}

interface Shipment {
  readonly bytes: Buffer;
  readonly digest: string;
}

function shipmentOf(bytes: Buffer): Shipment {
  return { bytes, digest: digestOf(bytes) };
}

/** The client's side: puts the files that a worker needs into Redis, and their digests in place of their paths. */
export class Exporter {
  readonly #link: Link;
  readonly #bundles = new Map<string, Promise<Shipment>>();

  constructor(link: Link) {
    this.#link = link;
  }

  /** `keys` are the ones to keep alive while the work is out. */
  async export(worker: Worker): Promise<{ worker: Worker; keys: string[] }> {
    const keys: string[] = [];
    if (worker.kind === 'sleep') return { worker, keys };
    const put = async ({ bytes, digest }: Shipment): Promise<string> => {
      const key = KEYS.file(this.#link.id, digest);
      keys.push(key);
      if ((await this.#link.bulk.pexpire(key, CLIENT_TTL_MS)) === 0)
        await this.#link.bulk.set(key, bytes, 'PX', CLIENT_TTL_MS);
      return digest;
    };
    const module = worker.module && (await put(await this.#bundle(worker.module)));
    const messages = worker.messages && (await put(shipmentOf(readFileSync(worker.messages))));
    const env = { ...clientLocale(), ...worker.env };
    return { worker: { ...worker, module, messages, env }, keys };
  }

  #bundle(path: string): Promise<Shipment> {
    if (!this.#bundles.has(path)) this.#bundles.set(path, bundle(path).then(shipmentOf));
    return this.#bundles.get(path)!;
  }
}

/** One file, with all that the module imports. */
async function bundle(path: string): Promise<Buffer> {
  const { build } = await import('esbuild');
  try {
    const { outputFiles } = await build({
      entryPoints: [path],
      bundle: true,
      write: false,
      platform: 'node',
      format: 'esm',
      logLevel: 'silent',
      // CommonJS code in the bundle still calls `require` for Node's own modules.
      banner: {
        js: "import { createRequire as __gangsawRequire } from 'node:module'; const require = __gangsawRequire(import.meta.url);",
      },
      plugins: [
        {
          name: 'file-urls',
          setup: (plugin) =>
            plugin.onResolve({ filter: /^file:/ }, (found) => ({ path: fileURLToPath(found.path) })),
        },
      ],
    });
    return Buffer.from(outputFiles[0]!.contents);
  } catch (error) {
    throw new GangsawError(
      `cannot pack the module ${path} for the agents: ${reasonOf(error).split('\n').at(-1)}`,
      STATUS.cannotRun,
    );
  }
}

/** The agent's side, for one client: fetches those files into a directory. */
export class Importer {
  readonly #link: Link;
  readonly #client: string;
  readonly #directory: string;
  readonly #fetched = new Set<string>();

  constructor(link: Link, client: string, directory: string) {
    this.#link = link;
    this.#client = client;
    this.#directory = directory;
  }

  async import(worker: Worker): Promise<Worker> {
    if (worker.kind === 'sleep') return worker;
    return {
      ...worker,
      module: worker.module && (await this.#fetch(worker.module, '.mjs')),
      messages: worker.messages && (await this.#fetch(worker.messages, '')),
    };
  }

  async #fetch(digest: string, extension: string): Promise<string> {
    const path = join(this.#directory, digest + extension);
    const bytes = this.#fetched.has(path)
      ? undefined
      : await this.#link.bulk.getBuffer(KEYS.file(this.#client, digest));
    if (this.#fetched.has(path)) return path;
    // The digest came in a signed work.
    if (!bytes || digestOf(bytes) !== digest) throw new Spoilt('a module that is missing or altered');
    writeFileSync(path, bytes);
    this.#fetched.add(path);
    return path;
  }
}
