import { onlyFileIn } from '../../input/contents.js';
import { describeSource, openSource } from '../../input/sources/open-source.js';
import { pairProducer } from '../../input/sources/pair-producer.js';
import type { SourceResources } from '../../input/sources/stored-input.js';
import { StreamSource } from '../../input/sources/stream-source.js';
import { GangsawError, reasonOf, usageError } from '../../model/errors.js';
import type { Source } from '../../model/source.js';
import { inputName } from '../../model/stdin.js';
import { publicPath } from '../../model/url.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { JobOptions } from '../options.js';
import type { PathInput } from '../task.js';
import { readingOf } from './format-for.js';
import { rowsIfWanted } from './open-container.js';

/** Opens two files as one stream of their records in turn. It goes by the first one's name and version. */
export async function openPair(
  { path, mate }: PathInput,
  options: JobOptions,
  spec: CommandSpec,
  resources: SourceResources,
): Promise<Source> {
  if (mate === undefined) throw usageError('--paired needs two files for each job');
  const firstName = inputName(publicPath(path));
  const secondName = inputName(publicPath(mate));
  const open = async (given: string): Promise<Source> => {
    const source = await openSource(describeSource(given, options), resources);
    // The writer of two pipes may open both before it fills either, so a pipe's start is not waited for.
    if (source.identity.version() === undefined) return source;
    return rowsIfWanted(await onlyFileIn(source, resources), options, spec, resources);
  };
  const first = await open(path);
  const second = await open(mate).catch((error: unknown) => {
    first.close();
    throw new GangsawError(`its mate ${secondName}: ${reasonOf(error)}`, undefined, { cause: error });
  });
  const files = [
    { name: firstName, source: first },
    { name: secondName, source: second },
  ] as const;
  const producer = pairProducer(files, () => readingOf(path, first, options, spec));
  const version = (): string | undefined => second.identity.version() && first.identity.version();
  const verify = (): void => {
    first.verify();
    second.verify();
  };
  const identity = { version, fileState: first.identity.fileState };
  return new StreamSource(producer, resources.spill, {
    identity,
    contentName: first.contentName,
    derivation: first.derivation ?? second.derivation,
    check: { verify },
  });
}
