import { readlinkSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf, usageError } from '../model/errors.js';
import { isS3 } from '../model/url.js';

/** Matches the name of any output's side file. */
export const SIDE_FILE = /\.gangsaw-(partial|journal|held|plain|converted|upload)$/;

/** The paths of the files that stand beside an output until it is complete. */
export interface SideFiles {
  readonly partial: string;
  readonly journal: string;
  readonly held: string;
  /** Holds the partial file while an upgrade packs it. */
  readonly plain: string;
  /** Holds the output while it is made into Parquet or BAM. */
  readonly converted: string;
  /** Names an upload to S3 that has begun. */
  readonly upload: string;
}

export function sideFiles(target: string): SideFiles {
  return {
    partial: `${target}.gangsaw-partial`,
    journal: `${target}.gangsaw-journal`,
    held: `${target}.gangsaw-held`,
    plain: `${target}.gangsaw-plain`,
    converted: `${target}.gangsaw-converted`,
    upload: `${target}.gangsaw-upload`,
  };
}

/** The local path beside which an output for S3 is built. A later run finds it from any directory. */
function standInFor(url: string): string {
  const digest = process.getBuiltinModule('node:crypto').createHash('sha256').update(url).digest('hex');
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'gangsaw', 's3', digest.slice(0, 32));
}

/** Where a path leads, even if it is a link to a file that does not exist yet, or is on S3. */
export function resolveTarget(path: string): string {
  if (isS3(path)) return standInFor(path);
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT' || path.endsWith('/')) throw error;
  }
  const directory = realpathSync.native(dirname(path));
  const named = join(directory, basename(path));
  let link: string;
  try {
    link = readlinkSync(named);
  } catch {
    return named;
  }
  return resolveTarget(resolve(directory, link));
}

/** One spelling for all paths to a file, even where the file and its directories are yet to be made. */
export function realPathOf(path: string): string {
  try {
    return resolveTarget(path);
  } catch {
    const parent = dirname(path);
    return parent === path ? resolve(path) : join(realPathOf(parent), basename(path));
  }
}

/**
 * The descriptor that a path such as /dev/stdout stands for. Following the link would replace the file behind
 * it.
 */
export function fdNamedBy(path: string): number | undefined {
  const number = /^\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(path)?.[1];
  if (number !== undefined) return Number(number);
  if (path === '-' || path === '/dev/stdout') return 1;
  return path === '/dev/stderr' ? 2 : undefined;
}

/** A path at which `stat` finds an input. The input may be `-`, for stdin. */
export function pathOfInput(input: string): string {
  return input === '-' ? '/dev/stdin' : input;
}

/** Throws if `input` is one of the side files of `output`, which writing that output would remove. */
export function refuseSideFile(input: string, output: string): void {
  if (SIDE_FILE.test(input) && isSameFile(input.replace(SIDE_FILE, ''), output))
    throw usageError(`${input} would be removed on the way to ${output}; rename it first`);
}

/** Whether two paths name one regular file, or would once it was made. */
export function isSameFile(one: string, other: string): boolean {
  try {
    const oneStats = statSync(one, { throwIfNoEntry: false });
    const otherStats = statSync(other, { throwIfNoEntry: false });
    if (!oneStats || !otherStats) return resolveTarget(one) === resolveTarget(other);
    return oneStats.isFile() && oneStats.dev === otherStats.dev && oneStats.ino === otherStats.ino;
  } catch {
    return false;
  }
}
