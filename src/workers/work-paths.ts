import { basename, extname, join } from 'node:path';
import type { AttemptRequest } from '../model/ports.js';
import type { FeedSource } from '../model/source.js';
import { isStdin } from '../model/stdin.js';
import { publicPath } from '../model/url.js';
import { IN_VARIABLE, OUT_VARIABLE, furtherVariable, type WorkFiles } from '../model/work-files.js';
import { withoutCompressionExtension } from '../records/compressions.js';

/** Even in characters of four bytes, the end of a name then fits what a file system allows. */
const NAME_CHARACTERS_MAX = 60;

/** Where one attempt's files lie. Each has a directory to itself, so that no two names can clash. */
export interface WorkPaths {
  readonly in: string | undefined;
  readonly out: string | undefined;
  readonly further: readonly string[];
}

export function workPathsOf(
  directory: string,
  files: WorkFiles,
  request: AttemptRequest<FeedSource>,
): WorkPaths {
  const inName = inNameOf(request);
  const outName = `out${files.outExtension ?? extname(inName)}`;
  return {
    in: files.hasIn ? join(directory, 'in', inName) : undefined,
    out: files.hasOut ? join(directory, 'out', outName) : undefined,
    further: files.further.map((file, index) =>
      join(directory, `out-${index + 1}`, withoutCompressionExtension(basename(file))),
    ),
  };
}

/** Each path, by its variable. */
export function variablesOf(paths: WorkPaths): Record<string, string> {
  return {
    ...(paths.in === undefined ? {} : { [IN_VARIABLE]: paths.in }),
    ...(paths.out === undefined ? {} : { [OUT_VARIABLE]: paths.out }),
    ...Object.fromEntries(paths.further.map((path, index) => [furtherVariable(index), path])),
  };
}

/** Tools tell a file's format from its name, and often call a sample after it. */
function inNameOf({ path, layout: { format, contentName } }: AttemptRequest<FeedSource>): string {
  const hasOwnExtension = format.kind !== 'lines' && format.kind !== 'bytes';
  if (isStdin(path)) return hasOwnExtension ? `stdin.${format.kind}` : 'stdin';
  const name = basename(contentName ?? publicPath(path)).slice(-NAME_CHARACTERS_MAX);
  // Raw bytes reach the command as they are stored.
  return format.kind === 'bytes' ? name : withoutCompressionExtension(name);
}
