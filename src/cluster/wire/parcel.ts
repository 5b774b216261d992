// A parcel is a set of the client's files in one blob: a line of JSON that lists them, and then their bytes.
import { readFileSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { reasonOf, usageError } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { formatCount } from '../../model/units.js';
import { LF } from '../../records/scanner.js';

export const PARCEL_BYTES_MAX = 256 * MiB;
const PARCEL_ENTRIES_MAX = 10_000;
const PERMISSION_BITS = 0o777;

export interface ParcelEntry {
  /** From the workers' directory. */
  readonly path: string;
  readonly kind: 'file' | 'folder';
  readonly mode: number;
  readonly size: number;
  /** Set where the user named it by its absolute path on the client, as the command then may too. */
  readonly absolutePath?: string;
}

export type UnpackedEntry = ParcelEntry & { readonly bytes: Buffer };

export function isUnderWorkingDirectory(name: string): boolean {
  return !/^\.\.(\/|$)/.test(relative('.', name));
}

/**
 * Packs files and folders. One that is outside the working directory goes by its last name.
 * `what` names them in a message.
 */
export function packParcel(names: readonly string[], what: string): Buffer {
  try {
    const listing = new Listing();
    for (const name of names) {
      const path = isUnderWorkingDirectory(name) ? relative('.', name) || '.' : basename(resolve(name));
      listing.add(name, path, name.startsWith('/') ? resolve(name) : undefined);
    }
    const entries: ParcelEntry[] = [];
    const contents: Buffer[] = [];
    for (const { source, entry } of listing.found.values()) {
      const bytes = entry.kind === 'file' ? readFileSync(source) : Buffer.alloc(0);
      entries.push({ ...entry, size: bytes.length });
      contents.push(bytes);
    }
    return Buffer.concat([Buffer.from(`${JSON.stringify(entries)}\n`), ...contents]);
  } catch (error) {
    const { path } = error as NodeJS.ErrnoException;
    throw usageError(`cannot send ${path ?? what} to the agents: ${reasonOf(error)}`);
  }
}

export function unpackParcel(parcel: Buffer): UnpackedEntry[] {
  const listEnd = parcel.indexOf(LF);
  const entries = JSON.parse(parcel.toString('utf8', 0, listEnd)) as ParcelEntry[];
  let offset = listEnd + 1;
  return entries.map((entry) => {
    const bytes = parcel.subarray(offset, offset + entry.size);
    offset += entry.size;
    return { ...entry, bytes };
  });
}

/** Walks folders, following links, and stops at a parcel's limits before any file is read. */
class Listing {
  /** By path in the parcel. */
  readonly found = new Map<string, { source: string; entry: ParcelEntry }>();
  readonly #openFolders = new Set<string>();
  #bytes = 0;

  add(source: string, path: string, absolutePath?: string): void {
    const earlier = this.found.get(path)?.source;
    if (earlier !== undefined && resolve(earlier) === resolve(source)) return;
    if (earlier !== undefined) throw new Error(`${earlier} and ${source} would both be ${path} there`);
    const stats = statSync(source);
    if (!stats.isFile() && !stats.isDirectory()) throw new Error(`${source} is neither a file nor a folder`);
    const kind = stats.isFile() ? 'file' : 'folder';
    const size = stats.isFile() ? stats.size : 0;
    const mode = stats.mode & PERMISSION_BITS;
    this.found.set(path, { source, entry: { path, kind, mode, size, absolutePath } });
    this.#bytes += size;
    this.#checkLimits(source);
    if (kind === 'folder') this.#addContents(source, path);
  }

  #addContents(source: string, path: string): void {
    const realPath = realpathSync(source);
    if (this.#openFolders.has(realPath)) throw new Error(`the link ${source} leads in a circle`);
    this.#openFolders.add(realPath);
    for (const name of readdirSync(source).sort()) this.add(join(source, name), join(path, name));
    this.#openFolders.delete(realPath);
  }

  #checkLimits(source: string): void {
    if (this.#bytes <= PARCEL_BYTES_MAX && this.found.size <= PARCEL_ENTRIES_MAX) return;
    throw new Error(
      `${source} passes the limit of ${PARCEL_BYTES_MAX / MiB} MiB and ${formatCount(PARCEL_ENTRIES_MAX)} ` +
        'files; keep large files on each host, outside the working directory',
    );
  }
}
