import { pathVersionAt, statsAt } from '../input/path-version.js';
import { commandFilesOf, digestsOf, type CommandFile, type Runnable } from '../manager/command-files.js';
import { workersLocale } from '../manager/output-options.js';
import { isStdin } from '../model/stdin.js';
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
  const versionOf = (path: string): string | null => (isStdin(path) ? null : (pathVersionAt(path) ?? null));
  return {
    reads: Object.fromEntries(filesReadBy(job).map((path) => [path, versionOf(path)])),
    scripts: digestsOf(await scriptsOf(job)),
    partialStamp: partialStampOf(job),
  };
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
