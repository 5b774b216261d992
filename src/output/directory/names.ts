import { dirname, relative, resolve, sep } from 'node:path';
import { isS3, isUrl } from '../../model/url.js';

/** gangsaw reads these and does not write them, so an output must not be named as one. */
const READ_ONLY_EXTENSION = /(?<=[^/])\.([Zz][Ii][Pp]|lzma|LZMA|Z)$/;
const TAR_EXTENSION = /(?<=[^/])\.tar(?=(\.(gz|bgz|zst|xz|bz2|lz4))?$)/i;
const SHORT_TAR_EXTENSION = /(?<=[^/])\.t(gz|zst|xz|bz2)$/i;

/** The deepest directory that holds all of these inputs, and all that the folders may come to hold. */
export function commonDirectoryOf(inputs: readonly string[], folders: readonly string[]): string {
  const parents = inputs.map((input) => dirname(absolutePathOf(input)));
  let common: string | undefined;
  for (const directory of [...parents, ...folders.map(absolutePathOf)]) {
    common ??= directory;
    while (!isWithin(directory, common)) common = dirname(common);
  }
  return common ?? resolve();
}

/** An output's path inside the output directory: its input's path below `base`, or else below the root. */
export function outputNameOf(input: string, base: string): string {
  const path = absolutePathOf(input);
  return withoutReadOnlyExtension(relative(isWithin(path, base) ? base : sep, path));
}

/** `a.csv` for `a.csv.zip`, and `a.csv.gz` for `a.csv.tar.gz`. */
export function withoutReadOnlyExtension(name: string): string {
  return name.replace(READ_ONLY_EXTENSION, '').replace(TAR_EXTENSION, '').replace(SHORT_TAR_EXTENSION, '.$1');
}

/** Both paths are absolute and normalised. */
export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory.endsWith(sep) ? directory : directory + sep);
}

/** A URL counts as the path `/HOST/PATH`. */
function absolutePathOf(input: string): string {
  if (isS3(input)) return resolve(sep, `./${input.slice('s3://'.length)}`);
  if (!isUrl(input) || !URL.canParse(input)) return resolve(input);
  const { host, pathname } = new URL(input);
  return resolve(sep, host, `.${pathname}`);
}
