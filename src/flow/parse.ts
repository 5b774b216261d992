import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { checkJobOptions } from '../manager/options.js';
import { checkReducers } from '../mapreduce/run.js';
import { EXAMPLES, checkCommandChoice } from '../mapreduce/commands.js';
import { reasonOf, usageError } from '../model/errors.js';
import { DIRECTIVE_BYTES_MAX } from '../model/limits.js';
import { excerpt } from '../model/text.js';
import { canonicalMessage } from '../protocol/message-names.js';
import { publicPath, withPublicUrls } from '../model/url.js';
import { parseJson } from '../protocol/schema.js';
import { SETTINGS, pathsOf, type ClassName, type FlowJob } from './classes.js';
import { START } from './messages.js';
import { splitOptions } from './start.js';

/** Shared, since a flow may have a great many jobs with no `after`. */
const AT_START: readonly string[] = [START];
const BUILT_IN = ['exec', 'split', 'mapreduce', 'sleep'];

/** Reads a flow file's text. Throws, with the line's number, for the first line that is wrong. */
export function parseFlow(text: string, file: string): FlowJob[] {
  const jobs = new Map<string, FlowJob>();
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    // Trimming also takes a byte order mark.
    if (/^(#|$)/.test(line.trim())) continue;
    try {
      const job = parseLine(line.trim(), index + 1, file);
      const twin = jobs.get(job.id);
      if (twin) throw new Error(`the id ${job.id} is already used on line ${twin.line}`);
      jobs.set(job.id, job);
    } catch (error) {
      throw usageError(`${file} line ${index + 1}: ${reasonOf(error)}`);
    }
  }
  return [...jobs.values()];
}

/** For `JSON.stringify`. A job whose URL is signed anew is still the same job. */
function withoutUrlSecrets(key: string, value: unknown): unknown {
  if (key !== 'path' && key !== 'input') return value;
  return Array.isArray(value) ? value.map(String).map(publicPath) : publicPath(String(value));
}

function parseLine(text: string, line: number, file: string): FlowJob {
  if (Buffer.byteLength(text) > DIRECTIVE_BYTES_MAX) throw new Error('a line is at most 64 KiB long');
  const fields = /^([^:{]*):([^:{]+)(?::(.*))?$/s.exec(text);
  const id = fields?.[1]?.trimEnd();
  const className = fields?.[2]?.trim();
  const json = fields?.[3]?.trim() || '{}';
  if (id === undefined || !className)
    throw new Error(`${excerpt(withPublicUrls(text))} is not of the form id:class:{json}`);
  if (!/^[^\s.\p{Cc}]+$/u.test(id) || id === START)
    throw new Error(`${excerpt(id)} cannot be an id: an id has no space or dot in it, and is not "start"`);
  const name = (BUILT_IN.includes(className.toLowerCase()) ? className.toLowerCase() : 'module') as ClassName;
  const classPath =
    name === 'module'
      ? findModule(
          className,
          file,
          `unknown class ${excerpt(className)}: it is not ${BUILT_IN.join(', ')}, or the path of a module`,
        )
      : undefined;
  const parsed = parseJson(json, SETTINGS[name]);
  if ('error' in parsed) throw new Error(parsed.error);
  const named = name === 'module' ? undefined : (parsed.value as { module?: string }).module;
  const module =
    named === undefined || EXAMPLES.includes(named)
      ? undefined
      : findModule(named, file, `there is no module ${excerpt(named)}`);
  const given = [parsed.value.after ?? []].flat().map((message) => canonicalMessage(message.trim()));
  if (given.some((message) => message.endsWith('.'))) throw new Error('a message needs a name after its dot');
  const settings = module === undefined ? parsed.value : { ...parsed.value, module };
  const job = {
    id,
    line,
    class: name,
    modulePath: classPath ?? module,
    settings,
    json: JSON.stringify(JSON.parse(json), name === 'module' ? undefined : withoutUrlSecrets),
    after: given.length > 0 ? Array.from(new Set(given)) : AT_START,
  } as FlowJob;
  checkSettings(job);
  return job;
}

/** Beside the flow file, or else in the working directory. */
function findModule(name: string, file: string, ifMissing: string): string {
  const path = [resolve(dirname(file), name), resolve(name)].find((candidate) =>
    statSync(candidate, { throwIfNoEntry: false })?.isFile(),
  );
  if (path === undefined) throw new Error(ifMissing);
  return path;
}

function checkSettings(job: FlowJob): void {
  if (job.class !== 'split' && job.class !== 'mapreduce') return;
  if (pathsOf(job.settings).length === 0) throw new Error('"path" is missing');
  if (job.settings.path !== undefined && job.settings.input !== undefined)
    throw new Error('"path" and "input" are two names for one thing');
  if (job.class === 'split') return checkJobOptions(splitOptions(job.settings));
  checkCommandChoice(job.settings, (name) => `"${name}"`);
  checkReducers(job.settings.reducers);
  checkJobOptions({ ...job.settings, module: undefined });
}
