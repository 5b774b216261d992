import { pathVersionAt, statsAt } from '../input/changes/path-version.js';
import {
  commandFilesOf,
  digestsOf,
  type CommandFile,
  type Runnable,
} from '../manager/command/command-files.js';
import { workersLocale } from '../manager/setup/output-options.js';
import { isStdin } from '../model/stdin.js';
import { isUrl, publicPath } from '../model/url.js';
import { cutFilesOf, filesReadBy, type FlowJob } from './classes.js';
import { splitOptions } from './start.js';

/** The state of the files that a job's result depends on. */
export interface JobFiles {
  /** The version of each of its `path` and `inputs`. Null for a pipe, or where there is no file. */
  readonly reads: Readonly<Record<string, string | null>>;
  /** The digest of each script that it runs. */
  readonly scripts: Readonly<Record<string, string>>;
  /** What else a partial output's own journal insists on: the locale, and the change time of each `path`. */
  readonly partialStamp?: string;
}

export async function jobFilesOf(job: FlowJob): Promise<JobFiles> {
  const reads: Record<string, string | null> = {};
  for (const [index, path] of filesReadBy(job).entries()) {
    // Two URLs may differ only in their queries, which are left out.
    const key = isUrl(path) ? `${publicPath(path)} ${index}` : path;
    reads[key] = (isUrl(path) ? await urlVersionOf(path) : fileVersionOf(path)) ?? null;
  }
  return {
    reads,
    scripts: digestsOf(await scriptsOf(job)),
    partialStamp: partialStampOf(job),
  };
}

function fileVersionOf(path: string): string | undefined {
  return isStdin(path) ? undefined : pathVersionAt(path);
}

async function urlVersionOf(url: string): Promise<string | undefined> {
  const { versionAtUrl } = await import('../input/http/open-url.js');
  return versionAtUrl(url);
}

function partialStampOf(job: FlowJob): string | undefined {
  const changeTimes = cutFilesOf(job).map((path) => statsAt(path)?.ctimeNs);
  return changeTimes.length === 0 ? undefined : [workersLocale(), ...changeTimes].join(' ');
}

export function scriptsOf(job: FlowJob): Promise<CommandFile[]> {
  return commandFilesOf(...runnablesOf(job));
}

function runnablesOf(job: FlowJob): Runnable[] {
  if (job.class === 'sleep') return [];
  if (job.class === 'module') return [{ module: job.modulePath }];
  if (job.class !== 'mapreduce') return [splitOptions(job.settings)];
  const { map, combine, reduce } = job.settings;
  return [{ module: job.modulePath }, { script: map }, { script: combine }, { script: reduce }];
}
