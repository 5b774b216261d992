// The files that a folder or a prefix on S3 stands for, where it is given as a FILE.
import { fstatSync, readdirSync, statSync, type Stats } from 'node:fs';
import { whyUnopened } from '../input/sources/open-path.js';
import { GangsawError, explain, reasonOf } from '../model/errors.js';
import { isS3Prefix, publicPath } from '../model/url.js';
import { SIDE_FILE } from '../output/paths.js';

/** Hidden files, and the marks and unfinished parts that Hadoop and Spark leave beside a table's own. */
const NOT_DATA = /^\.|^_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_\d+)$/;
/** The log of a Delta or an Iceberg table. */
const TABLE_LOG = /(^|\/)(_delta_log\/|metadata\/[^/]+\.metadata\.json$)/;

/** The places that a run writes to. */
export interface RunPaths {
  readonly output?: string | number;
  readonly outputDir?: string;
  readonly rejects?: string;
  readonly events?: string;
  readonly cache?: string;
}

export interface Listing {
  readonly files: string[];
  /** The operands that were folders. */
  readonly folders: string[];
}

/** The operands, with each folder's files in its place. What the run itself writes is left out of those. */
export async function listInputs(operands: readonly string[], run: RunPaths): Promise<Listing> {
  const lists: string[][] = [];
  const folders: string[] = [];
  for (const operand of operands) {
    const files = await filesBelow(operand, run);
    if (files?.length === 0) throw new GangsawError(`${publicPath(operand)}: there is no file in it`);
    if (files) refuseLoggedTable(operand, files);
    if (files) folders.push(operand);
    lists.push(files ? inByteOrder(files) : [operand]);
  }
  return { files: lists.flat(), folders };
}

/** Such a table keeps the files of its older versions, and only its log tells which rows still count. */
function refuseLoggedTable(folder: string, files: readonly string[]): void {
  if (!files.some((path) => TABLE_LOG.test(path.slice(folder.length)))) return;
  throw new GangsawError(
    `${publicPath(folder)}: it holds a Delta or Iceberg table, whose files may have deleted rows; ` +
      'export the table to plain files first',
  );
}

/** Unset for an operand that is no folder. */
async function filesBelow(operand: string, run: RunPaths): Promise<string[] | undefined> {
  if (isS3Prefix(operand)) return objectsUnder(operand, run);
  if (operand === '-' || !statsOf(operand)?.isDirectory()) return undefined;
  const { output, outputDir, rejects, events, cache } = run;
  const written = [output, outputDir, rejects, events, cache, 1, 2].map((place) => idOf(statsOf(place)));
  return [...walk(operand, new Set(written))];
}

async function objectsUnder(url: string, { output, outputDir }: RunPaths): Promise<string[]> {
  const { keysUnder } = await import('../input/s3/list-keys.js');
  const keys = await keysUnder(url).catch((error: unknown) => {
    throw new GangsawError(`${publicPath(url)}: cannot list it: ${reasonOf(error)}`);
  });
  const prefix = url.endsWith('/') ? url : `${url}/`;
  const written = outputDir?.replace(/\/*$/, '/');
  const isOutput = (path: string): boolean =>
    path === output || (written !== undefined && !prefix.startsWith(written) && path.startsWith(written));
  // A key that ends in a slash is a console's mark for a folder.
  const dataKeys = keys.filter((key) => !/(^|\/)$/.test(key) && key.split('/').every(isData));
  return dataKeys.map((key) => prefix + key).filter((path) => !isOutput(path));
}

/** A link to a file counts as that file. A link to a folder is not followed. */
function* walk(folder: string, written: ReadonlySet<string | undefined>): Generator<string> {
  let entries;
  try {
    entries = readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    throw explain(`${folder}: cannot read it`, whyUnopened(folder, error));
  }
  // A name that is not UTF-8 can so come to look like another, whose file would be read twice.
  if (new Set(entries.map(({ name }) => name)).size < entries.length)
    throw new GangsawError(`${folder}: cannot read it: it holds names that are not UTF-8; rename them`);
  for (const entry of entries.filter(({ name }) => isData(name))) {
    // `join` would take `link/..` for nothing.
    const path = `${folder.replace(/\/+$/, '')}/${entry.name}`;
    const stats = statsOf(path);
    if (stats && written.has(idOf(stats))) continue;
    if (entry.isDirectory()) yield* walk(path, written);
    // A file that cannot be looked at gets a job, which says why.
    else if (stats?.isFile() ?? true) yield path;
  }
}

function isData(name: string): boolean {
  return !NOT_DATA.test(name) && !SIDE_FILE.test(name);
}

function inByteOrder(paths: readonly string[]): string[] {
  const keyed = paths.map((path) => ({ path, key: Buffer.from(path) }));
  return keyed.sort((one, other) => one.key.compare(other.key)).map(({ path }) => path);
}

function statsOf(place: string | number | undefined): Stats | undefined {
  if (place === undefined) return undefined;
  try {
    return typeof place === 'number' ? fstatSync(place) : statSync(place, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function idOf(stats: Stats | undefined): string | undefined {
  return stats && `${stats.dev} ${stats.ino}`;
}
