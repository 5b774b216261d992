import { pathVersionAt } from '../input/changes/path-version.js';
import {
  commandFilesOf,
  commandPartsOf,
  digestsOf,
  type CommandFile,
  type Runnable,
} from '../manager/command/command-files.js';
import { programsOf, variablesNamedIn } from '../manager/command/surroundings.js';
import { identityOf } from '../manager/setup/job-identity.js';
import type { Identity, InputVersion } from '../model/identity.js';
import { isStdin } from '../model/stdin.js';
import { isUrl, publicPath } from '../model/url.js';
import { cutFilesOf, filesReadBy, type FlowJob } from './classes.js';
import { splitOptions } from './start.js';

/** A job's identity, with its files as they are now. `lineVersion` is from `lineVersionsOf`. */
export async function identityOfJob(job: FlowJob, lineVersion: string): Promise<Identity> {
  const inputs: InputVersion[] = [];
  for (const [index, path] of filesReadBy(job).entries()) {
    // Two URLs may differ only in their queries, which are left out.
    const name = isUrl(path) ? `${publicPath(path)} ${index}` : path;
    inputs.push({ name, version: await versionOfInput(path) });
  }
  const parts = await commandPartsOf(...runnablesOf(job));
  // A job that is run for its effects must not be repeated because a resume came from another shell or
  // system.
  const isRunForEffects = cutFilesOf(job).length === 0;
  return identityOf({
    inputs,
    terms: { 'the line': lineVersion },
    ignoresLocale: isRunForEffects,
    files: digestsOf(parts.files),
    surroundings: { ...variablesNamedIn(parts), ...(!isRunForEffects && programsOf(parts)) },
  });
}

async function versionOfInput(path: string): Promise<string | undefined> {
  if (!isUrl(path)) return isStdin(path) ? undefined : pathVersionAt(path);
  const { versionAtUrl } = await import('../input/http/open-url.js');
  return versionAtUrl(path);
}

export function scriptsOf(job: FlowJob): Promise<readonly CommandFile[]> {
  return commandFilesOf(...runnablesOf(job));
}

function runnablesOf(job: FlowJob): Runnable[] {
  if (job.class === 'sleep') return [];
  if (job.class === 'module') return [{ module: job.modulePath }];
  if (job.class !== 'mapreduce') return [splitOptions(job.settings)];
  const { map, combine, reduce } = job.settings;
  return [{ module: job.modulePath }, { script: map }, { script: combine }, { script: reduce }];
}
