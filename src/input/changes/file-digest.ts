// Texts that stand for a command's files in an identity. Journals and caches store them.
import { closeSync, fstatSync, openSync, readFileSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { explain, isShortage } from '../../model/errors.js';
import type { FileUse } from '../../model/footprint.js';
import { MiB } from '../../model/limits.js';
import { sampleOf, statsAt, versionOf } from './fingerprint.js';
import { lookAt } from './stamps.js';

/** A larger file is known by its size, its time and a sample. */
const DIGESTED_BYTES_MAX = 8 * MiB;
const REMEMBERED_MAX = 100_000;
/** The side files of a run that is under way. */
const UNLISTED = /\.gangsaw-/;

/** By path. Every work of a command reads much the same files. */
const remembered = new Map<string, { readonly stamp: string; readonly digest: string }>();

export function digestOfText(text: string | Buffer): string {
  return process.getBuiltinModule('node:crypto').createHash('sha256').update(text).digest('hex').slice(0, 16);
}

export function digestOf(path: string): string {
  let fd: number | undefined;
  try {
    if (!statSync(path).isFile()) return 'unreadable';
    fd = openSync(path, 'r');
    const stats = fstatSync(fd, { bigint: true });
    if (stats.size > DIGESTED_BYTES_MAX) return versionOf(stats, sampleOf(fd, Number(stats.size)));
    return digestOfText(readFileSync(fd));
  } catch (error) {
    if (isShortage(error)) throw explain(`cannot read ${path}`, error);
    return 'unreadable';
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** What a command would find now, if it used the file so. The text begins with that use. */
export function stateOfRead(path: string, use: FileUse): string {
  return `${use} ${findingAt(path, use)}`;
}

/** Whether a file is still in a state that `stateOfRead` has given. */
export function isInState(path: string, state: string): boolean {
  return stateOfRead(path, state.slice(0, state.indexOf(' ')) as FileUse) === state;
}

function findingAt(path: string, use: FileUse): string {
  const stamp = lookAt(path);
  if (stamp === undefined) return 'missing';
  if (stamp === 'special') return stamp;
  if (use === 'presence') return statsAt(path)?.size === 0n ? 'empty' : 'there';
  if (stamp === 'directory') return findingInDirectory(path, use);
  if (use === 'status') return statusOf(path);
  const known = remembered.get(path);
  if (known?.stamp === stamp) return known.digest;
  if (remembered.size >= REMEMBERED_MAX) remembered.clear();
  const digest = digestOf(path);
  remembered.set(path, { stamp, digest });
  return digest;
}

function statusOf(path: string): string {
  const stats = statsAt(path);
  return [stats?.size, stats?.mtimeNs, stats?.mode, stats?.uid, stats && realpathSync.native(path)].join(' ');
}

/** A link to a directory may come to lead to another. */
function findingInDirectory(path: string, use: FileUse): string {
  try {
    if (use !== 'listing') return `in ${realpathSync.native(path)}`;
    const names = readdirSync(path).filter((name) => !UNLISTED.test(name));
    return digestOfText(names.sort().join('/'));
  } catch (error) {
    if (isShortage(error)) throw explain(`cannot read ${path}`, error);
    return 'unreadable';
  }
}
