import { existsSync, readFileSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { explain, reasonOf, usageError } from '../model/errors.js';
import { MiB } from '../model/limits.js';
import { IMAGE_BYTES_MAX, TOO_LARGE, type Image } from '../protocol/images.js';

const LIST_BYTES_MAX = 256 * MiB;

/** The lines of a list that are not blank. `-` is stdin. */
export function readList(list: string): string[] {
  try {
    if (list !== '-' && statSync(list).size > LIST_BYTES_MAX)
      throw usageError(`${list} is over 256 MiB, which is too long for a list of images`);
    const text = readFileSync(list === '-' ? 0 : list, 'utf8');
    if (text.includes('\0'))
      throw usageError(
        `${list} is not a list: it should be UTF-8 text, with an image's URL or path on each line`,
      );
    // A spreadsheet, or "copy as path", puts quotes around a line.
    return text
      .split(/\r\n?|\n/)
      .map((line) => line.trim().replace(/^"(.*)"$/, '$1'))
      .filter(Boolean);
  } catch (error) {
    throw explain(`cannot read ${list}`, error);
  }
}

/** One line of JSON for each image. With `inline`, a file's bytes go with it, for an agent that has not got the file. */
export async function* recordsOf(
  sources: readonly string[],
  list: string,
  inline: boolean,
): AsyncGenerator<Buffer> {
  for (const source of sources) yield Buffer.from(`${JSON.stringify(await imageOf(source, list, inline))}\n`);
}

async function imageOf(source: string, list: string, inline: boolean): Promise<Image> {
  if (/^https?:\/\//i.test(source)) return { source };
  try {
    const named = /^file:\/\//i.test(source) ? fileURLToPath(source) : source;
    if (/^\w+:\/\//.test(named)) return { source, error: 'only http and https URLs can be fetched' };
    const path = existsSync(named) ? resolve(named) : resolve(dirname(list), named);
    const stats = statSync(path);
    if (!stats.isFile()) return { source, error: 'it is not a file' };
    if (stats.size > IMAGE_BYTES_MAX) return { source, error: TOO_LARGE };
    return { source, path, data: inline ? await readFile(path, 'base64') : undefined };
  } catch (error) {
    return { source, error: reasonOf(error) };
  }
}
