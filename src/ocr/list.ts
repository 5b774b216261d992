import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { explain, usageError } from '../model/errors.js';
import { MiB } from '../model/limits.js';
import { inputName } from '../model/stdin.js';

const LIST_BYTES_MAX = 256 * MiB;
const LINE = /[^\r\n]*(?:\r\n?|\n|$)/g;

/** A line of the list that is not blank. */
export interface ListEntry {
  /** The image's URL or path. */
  readonly source: string;
  /** Counted from 1. */
  readonly line: number;
  /** The line's byte offset in the list. */
  readonly start: number;
}

export interface ImageList {
  /** `-` for stdin. */
  readonly path: string;
  readonly size: number;
  readonly entries: readonly ListEntry[];
}

export function readList(path: string): ImageList {
  const bytes = readBytes(path);
  if (bytes.includes(0))
    throw usageError(
      `${path} is not a list: it should be UTF-8 text, with an image's URL or path on each line`,
    );
  const entries: ListEntry[] = [];
  let line = 0;
  // In latin1, an index is a byte offset.
  for (const match of bytes.toString('latin1').matchAll(LINE)) {
    line++;
    const text = bytes.toString('utf8', match.index, match.index + match[0].length).trim();
    // A spreadsheet, or "copy as path", puts quotes around a line.
    const source = text.replace(/^"(.*)"$/, '$1');
    if (source !== '') entries.push({ source, line, start: match.index });
  }
  if (entries.length === 0) throw usageError(`${inputName(path)} names no image`);
  return { path, size: bytes.length, entries };
}

function readBytes(path: string): Buffer {
  try {
    if (path !== '-' && statSync(path).size > LIST_BYTES_MAX)
      throw usageError(`${path} is over 256 MiB, which is too long for a list of images`);
    return readFileSync(path === '-' ? 0 : path);
  } catch (error) {
    throw explain(`cannot read ${path}`, error);
  }
}

/** The absolute path of the file that an entry names. Unset for a URL that names no local file. */
export function localPathOf({ source }: ListEntry, list: ImageList): string | undefined {
  if (/^\w+:\/\//.test(source)) return pathOfFileUrl(source);
  return existsSync(source) ? resolve(source) : resolve(dirname(list.path), source);
}

function pathOfFileUrl(url: string): string | undefined {
  try {
    return resolve(fileURLToPath(url));
  } catch {
    // It has another scheme, or another host.
    return undefined;
  }
}
