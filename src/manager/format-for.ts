import { SAMPLE_BYTES, readStart } from '../input/read-start.js';
import type { Source } from '../model/source.js';
import { formatNameOf, possibleFormats, type FormatName, type RecordOptions } from '../records/formats.js';
import type { CommandSpec } from './command-spec.js';

/**
 * The flags decide an input's format, and then its extension. Failing those, the input's start is looked at,
 * so that a filter is not handed half a record. That is skipped for a command which is known to treat each
 * line by itself.
 */
export async function formatFor(
  path: string,
  source: Source,
  options: RecordOptions,
  { worker, header, reads }: CommandSpec,
): Promise<FormatName> {
  const named = formatNameOf(source.contentName ?? path, options);
  const flags = [options.format, options.delimiter, options.linesPerRecord, options.header];
  const isSettled = named !== 'lines' || flags.some((flag) => flag !== undefined);
  const mayNeedWholeRecords = worker.kind === 'filter' && header !== 'first';
  if (isSettled || !mayNeedWholeRecords) return named;
  if (reads === 'table') return 'csv';
  const hasFileName = path !== '-' && !path.startsWith('/dev/');
  const recognised = await recogniseFormat(source, hasFileName);
  return recognised ?? named;
}

async function recogniseFormat(source: Source, hasFileName: boolean): Promise<FormatName | undefined> {
  const firstBytes = await readStart(source, 1);
  const candidates = possibleFormats(firstBytes, hasFileName);
  if (candidates.length === 0) return undefined;
  const sample = await readStart(source, SAMPLE_BYTES);
  return candidates.find(({ recognition }) => recognition?.isCertain(sample))?.name;
}
