import { mkdirSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Worker } from '../../model/worker.js';
import { fetchBlob } from '../wire/blobs.js';
import type { Link } from '../wire/link.js';
import { unpackParcel, type UnpackedEntry } from '../wire/parcel.js';
import { PromiseCache } from '../wire/promise-cache.js';
import { unsetHere } from '../wire/variables.js';
import type { BlobId, PackedWorker } from '../wire/wire.js';
import { Overlay, type StoredEntry } from './overlay.js';
import { withPathsReplaced } from './replace-paths.js';

const OWNER_MAY_RUN = 0o100;
const OWNER_MAY_READ = 0o400;

export interface UnpackedWorker {
  /** Has the agent's paths in place of the client's. */
  readonly worker: Worker;
  /** Unset where the agent's own directory has all the client's files already. */
  readonly overlay?: Overlay;
}

interface StoredParcel {
  readonly entries: readonly StoredEntry[];
  /** Whether the agent's own directory has each of the files. */
  readonly isOnAgent: boolean;
  /** The path in the workers' directory for each absolute path that does not hold on the agent. */
  readonly movedPaths: ReadonlyMap<string, string>;
}

/** Fetches the files that one client's workers need into a directory of the agent's. */
export class WorkerUnpacker {
  readonly #link: Link;
  readonly #client: string;
  readonly #directory: string;
  readonly #notice: (text: string) => void;
  readonly #files = new PromiseCache<string>();
  readonly #parcels = new PromiseCache<StoredParcel>();
  /** By the names of their parcels. */
  readonly #overlays = new Map<string, Overlay>();

  constructor(link: Link, client: string, directory: string, notice: (text: string) => void) {
    this.#link = link;
    this.#client = client;
    this.#directory = directory;
    this.#notice = notice;
  }

  async unpack(packed: PackedWorker): Promise<UnpackedWorker> {
    const { worker, module, moduleFiles, messages, copies = {}, parcels: parcelIds = [] } = packed;
    const parcels = await Promise.all(
      parcelIds.map((id) => this.#parcels.get(id.name, () => this.#store(id))),
    );
    const needsOverlay = parcels.some(({ isOnAgent }) => !isOnAgent);
    const overlay = needsOverlay ? this.#overlayOf(parcelIds, parcels) : undefined;
    const agentsPaths = new Map<string, string>();
    for (const [clientsPath, path] of parcels.flatMap(({ movedPaths }) => [...movedPaths]))
      agentsPaths.set(clientsPath, resolve(overlay?.directory ?? '.', path));
    for (const [path, id] of Object.entries(copies))
      agentsPaths.set(path, await this.fileOf(id, `-${basename(path)}`));
    const pythonModule = moduleFiles
      ? join(await this.#folderOf(moduleFiles), basename(worker.module ?? ''))
      : worker.module && resolve(overlay?.directory ?? '.', worker.module);
    const env = { ...unsetHere(worker.defaultEnv ?? {}), ...worker.env };
    const unpacked = {
      ...withPathsReplaced({ ...worker, env }, agentsPaths),
      module: module ? await this.fileOf(module, '.mjs') : pythonModule,
      messages: messages && (await this.fileOf(messages)),
      directory: overlay?.directory,
    };
    return { worker: unpacked, overlay };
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

  /** Call it once the client's workers have all exited. */
  close(): void {
    for (const overlay of this.#overlays.values()) overlay.moveCreatedFiles();
  }

  async #store(id: BlobId): Promise<StoredParcel> {
    const unpacked = unpackParcel(await fetchBlob(this.#link, this.#client, id));
    const entries = unpacked.map(({ path, kind, mode, bytes }, index): StoredEntry => {
      if (kind === 'folder') return { path };
      const storedAt = join(this.#directory, `${id.name}-${index}`);
      writeFileSync(storedAt, bytes, { mode: mode | OWNER_MAY_READ });
      return { path, storedAt };
    });
    const isOnAgent = unpacked.every((entry) => isAt(entry.path, entry));
    const movedPaths = new Map<string, string>();
    // On a shared disk the command runs where it lies, beside whatever else it reads.
    const isAtClientsPaths = unpacked.every(
      (entry) => !entry.absolutePath || isAt(entry.absolutePath, entry),
    );
    for (const { absolutePath, path } of unpacked)
      if (absolutePath !== undefined && !isAtClientsPaths) movedPaths.set(absolutePath, path);
    return { entries, isOnAgent, movedPaths };
  }

  #overlayOf(ids: readonly BlobId[], parcels: readonly StoredParcel[]): Overlay {
    const key = ids.map(({ name }) => name).join();
    let overlay = this.#overlays.get(key);
    if (!overlay) {
      const root = join(this.#directory, `overlay-${this.#overlays.size}`);
      const entries = parcels.flatMap((parcel) => parcel.entries);
      overlay = new Overlay(root, entries, this.#notice);
      this.#overlays.set(key, overlay);
    }
    return overlay;
  }
}

function isAt(path: string, { kind, mode, bytes }: UnpackedEntry): boolean {
  try {
    const stats = statSync(path);
    if (kind === 'folder') return stats.isDirectory();
    const runsAlike = (stats.mode & OWNER_MAY_RUN) === (mode & OWNER_MAY_RUN);
    return stats.isFile() && runsAlike && stats.size === bytes.length && readFileSync(path).equals(bytes);
  } catch {
    return false;
  }
}
