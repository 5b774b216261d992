import { SAMPLE_BYTES, sampleWithin } from '../input/input.js';
import type { FormatName, RecordOptions } from '../model/format.js';
import type { Source } from '../model/source.js';
import { formatNameOf } from '../records/formats.js';
import { mayBeTable, sniffFormat } from '../records/sniff.js';
import type { CommandSpec } from './command-spec.js';

/**
 * The flags decide, then the extension. Failing those, a filter that might care is not handed half a record
 * that the input's start plainly shows. A table is looked for only where there is no name to go by, or the command needs one.
 */
export async function formatFor(
  path: string,
  source: Source,
  options: RecordOptions,
  { worker, header, needs }: CommandSpec,
): Promise<FormatName> {
  const named = formatNameOf(path, options);
  const given = [options.format, options.delimiter, options.linesPerRecord, options.header].some(
    (option) => option !== undefined,
  );
  if (given || named !== 'lines' || worker.kind !== 'filter' || header === 'first') return named;
  if (needs?.includes('table')) return 'csv';
  const start = await sampleWithin(source, 1);
  const tables = (path === '-' || path.startsWith('/dev/')) && mayBeTable(start);
  return (
    sniffFormat(
      tables || /^[>@]/.test(start.toString('latin1', 0, 1))
        ? await sampleWithin(source, SAMPLE_BYTES)
        : start,
      tables,
    ) ?? named
  );
}
