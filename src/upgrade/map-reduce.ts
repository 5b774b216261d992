import { isAbsolute } from 'node:path';
import { NO_EVIDENCE, decide } from '../commands/decide.js';
import { describeSource, openSource } from '../input/sources/open-source.js';
import type { SourceResources } from '../input/sources/stored-input.js';
import { commandSpecOf } from '../manager/command/command-spec.js';
import type { JobOptions } from '../manager/options.js';
import { factsOf, waysOf } from '../manager/planning/planned-command.js';
import { readRecords } from '../manager/setup/format-for.js';
import { withPlainLineEnds } from '../mapreduce/line-ends.js';
import type { OldEntry, OldIdentity } from './old-entries.js';

/**
 * Release 0.1.0 gave a map/reduce's scripts other input than they get now: a reducer had a key's values
 * unsorted. What they made of it must not be mixed with new work, so it is dropped, and done again.
 */
export async function withoutOutdatedPhases(
  entries: readonly OldEntry[],
  resources: SourceResources,
): Promise<OldEntry[]> {
  const outdated = new Set<number>();
  const kept: OldEntry[] = [];
  for (const entry of entries) {
    if (entry.kind === 'job') {
      if (await isOutdated(entry, resources)) outdated.add(entry.job);
      else outdated.delete(entry.job);
    }
    const jobs = entry.kind === 'written' ? entry.released : 'job' in entry ? [entry] : [];
    if (!jobs.some(({ job }) => outdated.has(job))) kept.push(entry);
  }
  return kept;
}

async function isOutdated(
  { input, recipe, files }: OldIdentity,
  resources: SourceResources,
): Promise<boolean> {
  if (files) return false;
  if (!('--map' in recipe)) return '--reduce' in recipe;
  if ('--combine' in recipe || !isAbsolute(input)) return true;
  return !(await getsSameBytes(input, mapperOf(recipe), resources).catch(() => false));
}

function mapperOf(recipe: OldIdentity['recipe']): JobOptions {
  const numberOf = (flag: string): number | undefined => (flag in recipe ? Number(recipe[flag]) : undefined);
  const delimiter = recipe['--delimiter'];
  return {
    script: recipe['--map'],
    format: recipe['--format'] as JobOptions['format'],
    delimiter: delimiter === undefined ? undefined : Buffer.from(JSON.parse(delimiter) as string, 'latin1'),
    linesPerRecord: numberOf('--lines-per-record'),
    separator: recipe['--separator'],
    header: numberOf('--header'),
  };
}

/** Whether a mapper's works are still plain ranges of its input, whose outputs are only joined. */
async function getsSameBytes(path: string, mapper: JobOptions, resources: SourceResources): Promise<boolean> {
  const spec = await commandSpecOf({ script: mapper.script });
  const original = await openSource(describeSource(path, {}), resources);
  let source = original;
  try {
    const keepsLineEnds = mapper.delimiter !== undefined || mapper.format === 'bytes';
    if (!keepsLineEnds) source = await withPlainLineEnds(original, resources.spill);
    if (source !== original) return false;
    const facts = factsOf(
      await readRecords(path, source, { options: mapper, spec, resources, hasRejects: false }),
      false,
    );
    const { isSplit, header, merge } = decide(await waysOf(spec, {}), facts, NO_EVIDENCE);
    return isSplit && !header.isRepeated && merge.kind === 'concat';
  } finally {
    source.close();
  }
}
