import { Input } from '../../input/input.js';
import { openJoined, type JoinRules, type PartReader } from '../../input/joined/joined-source.js';
import type { Reading } from '../../input/settle.js';
import { describeSource } from '../../input/sources/open-source.js';
import type { SourceResources } from '../../input/sources/stored-input.js';
import type { Source } from '../../model/source.js';
import { descriptorNamed } from '../../records/formats.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { JobOptions } from '../options.js';
import { readingOf } from './format-for.js';
import { rowsIfWanted } from './open-container.js';

/** The source for `--as-one`. The first file that is not empty settles the format for all. */
export function openJoinedInput(
  paths: readonly string[],
  options: JobOptions,
  spec: CommandSpec,
  resources: SourceResources,
): Promise<Source> {
  let reading: Reading | undefined;
  const readPart: PartReader = async ({ name, source }) => {
    reading ??= await readingOf(name, source, options, spec);
    // An array's opening bracket is no header that later files could do without.
    if (descriptorNamed(reading.name).framing) return Input.read(source, 'lines', {}, false);
    return Input.read(source, reading.name, reading.settings, spec.outputHeader === undefined);
  };
  const descriptions = paths.map((path) => describeSource(path, options));
  const contentOf: JoinRules['contentOf'] = (file, own) => rowsIfWanted(file, options, spec, own);
  const allowsOwnTitles = options.header === undefined;
  return openJoined(descriptions, { contentOf, readPart, allowsOwnTitles }, resources);
}
