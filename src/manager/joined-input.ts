import { Input } from '../input/input.js';
import { openJoined, type PartReader } from '../input/joined/joined-source.js';
import { describeSource } from '../input/open-source.js';
import type { SourceResources } from '../input/stored-input.js';
import type { Source } from '../model/source.js';
import type { FormatName } from '../records/formats.js';
import type { CommandSpec } from './command-spec.js';
import { formatFor } from './format-for.js';
import type { JobOptions } from './options.js';

/** The source for `--as-one`. The first file that is not empty settles the format for all. */
export function openJoinedInput(
  paths: readonly string[],
  options: JobOptions,
  spec: CommandSpec,
  resources: SourceResources,
): Promise<Source> {
  let format: FormatName | undefined;
  const readPart: PartReader = async ({ name, source }) => {
    format ??= await formatFor(name, source, options, spec);
    return Input.read(source, format, options, spec.outputHeader === undefined);
  };
  const descriptions = paths.map((path) => describeSource(path, options));
  return openJoined(descriptions, { readPart, allowsOwnTitles: options.header === undefined }, resources);
}
