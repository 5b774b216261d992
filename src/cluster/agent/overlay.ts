import {
  cpSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { codeOf, reasonOf } from '../../model/errors.js';

/** Python's cache of one version of a script must not be used for another. */
const CACHE_FOLDER = '__pycache__';

/** A file or a folder of the client's, as an agent has stored it. */
export interface StoredEntry {
  /** From the workers' directory. */
  readonly path: string;
  /** Where the file is stored. Unset for a folder. */
  readonly storedAt?: string;
}

/**
 * A workers' directory that shows the agent's own directory with the client's files laid over it, and leaves
 * the agent's copies of those files alone. Under `root`, each folder on the way from `/` to one of the
 * client's files is real. All else in such a folder is a link to what the agent has there, so `../x` works
 * too. What workers create in a real folder is moved to the agent's once none of them is running.
 */
export class Overlay {
  /** The workers' directory. */
  readonly directory: string;
  readonly #root: string;
  readonly #notice: (text: string) => void;
  /** The real folders at and below the agent's directory. These sets hold the agent's absolute paths. */
  readonly #innerFolders = new Set([process.cwd()]);
  /** All the real folders, and the client's files. */
  readonly #covered = new Set<string>();
  readonly #linked = new Set<string>();
  readonly #outerFolders: string[] = [];
  #workerCount = 0;

  constructor(root: string, entries: readonly StoredEntry[], notice: (text: string) => void) {
    this.#root = root;
    this.#notice = notice;
    this.directory = join(root, process.cwd());
    mkdirSync(this.directory, { recursive: true });
    for (const entry of entries) this.#lay(entry);
    for (let folder = process.cwd(); folder !== '/'; folder = dirname(folder)) {
      this.#covered.add(folder);
      this.#outerFolders.push(dirname(folder));
    }
    for (const folder of this.#outerFolders) this.#linkContentsOf(folder);
  }

  /** Call it before a worker starts. It shows what the agent's directory has gained since the last call. */
  enter(): void {
    for (const folder of this.#innerFolders) this.#linkContentsOf(folder);
    this.#workerCount++;
  }

  /** Call it once for each `enter`, when that worker has exited. */
  leave(): void {
    this.#workerCount--;
    if (this.#workerCount === 0) this.moveCreatedFiles();
  }

  /** The agent's own path for one that lies in the overlay. Any other is given back as it is. */
  agentsPathOf(path: string): string {
    return path.startsWith(`${this.#root}/`) ? path.slice(this.#root.length) : path;
  }

  moveCreatedFiles(): void {
    for (const folder of [...this.#innerFolders, ...this.#outerFolders]) {
      for (const name of namesIn(this.#shown(folder))) {
        const path = join(folder, name);
        if (name === CACHE_FOLDER || this.#covered.has(path)) continue;
        const isOurLink = this.#linked.has(path) && lstatSync(this.#shown(path)).isSymbolicLink();
        if (!isOurLink) this.#moveToAgent(path);
      }
    }
  }

  #shown(agentsPath: string): string {
    return join(this.#root, agentsPath);
  }

  #lay({ path, storedAt }: StoredEntry): void {
    const agentsPath = resolve(path);
    const deepestFolder = storedAt === undefined ? agentsPath : dirname(agentsPath);
    mkdirSync(this.#shown(deepestFolder), { recursive: true });
    for (let folder = deepestFolder; !this.#innerFolders.has(folder); folder = dirname(folder)) {
      this.#innerFolders.add(folder);
      this.#covered.add(folder);
    }
    this.#covered.add(agentsPath);
    if (storedAt === undefined) return;
    rmSync(this.#shown(agentsPath), { force: true });
    linkSync(storedAt, this.#shown(agentsPath));
  }

  #linkContentsOf(folder: string): void {
    const shownNames = new Set(namesIn(this.#shown(folder)));
    for (const name of namesIn(folder)) {
      if (shownNames.has(name) || name === CACHE_FOLDER) continue;
      const path = join(folder, name);
      try {
        symlinkSync(path, this.#shown(path));
        this.#linked.add(path);
      } catch (error) {
        // A running worker has just made a file of that name.
        if (codeOf(error) !== 'EEXIST') throw error;
      }
    }
  }

  #moveToAgent(path: string): void {
    // The workers never saw a file that something else made meanwhile, so theirs does not replace it.
    const isTaken = existsSync(path) && !this.#linked.has(path);
    const target = isTaken ? `${path}.${Date.now()}` : path;
    try {
      mkdirSync(dirname(target), { recursive: true });
      move(this.#shown(path), target);
      symlinkSync(path, this.#shown(path));
      this.#linked.add(path);
      if (isTaken) this.#notice(`two commands made ${path}, so one of the two is kept as ${target}`);
    } catch (error) {
      this.#notice(`cannot keep ${path}, which a worker made: ${reasonOf(error)}`);
    }
  }
}

/** The agent may lack a folder, or be allowed only to pass through it. */
function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES'].includes(codeOf(error) ?? '')) return [];
    throw error;
  }
}

function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error;
    cpSync(from, to, { recursive: true, preserveTimestamps: true, verbatimSymlinks: true });
    rmSync(from, { recursive: true });
  }
}
