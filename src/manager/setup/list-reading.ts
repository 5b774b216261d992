// How an input is read under --each. A row that is taken for the header never runs, so none is by its looks.
import { namesColumn } from '../../commands/placeholders/item-placeholder.js';
import { SAMPLE_BYTES, readStart } from '../../input/read-start.js';
import { GangsawError } from '../../model/errors.js';
import type { Source } from '../../model/source.js';
import { decoded, indexOfName } from '../../records/columns.js';
import { countHeaderRows, rowsOf } from '../../records/csv-layout.js';
import { descriptorNamed, formatNameOf, type FormatName, type RecordOptions } from '../../records/formats.js';
import type { EachCommand } from '../command/each-command.js';

/** For an input whose format neither its name nor a flag gives. */
export async function listFormatOf(source: Source, command: EachCommand): Promise<FormatName> {
  if (columnsOf(command).length === 0) return 'lines';
  const [firstLine = ''] = (await readStart(source, SAMPLE_BYTES)).toString('latin1').split('\n', 1);
  return firstLine.includes('\t') ? 'tsv' : 'csv';
}

/** How many rows the header has. Unset where the format's own rule is to say. */
export async function listHeaderOf(
  { path, source, name }: { path: string; source: Source; name: FormatName },
  options: RecordOptions,
  command: EachCommand,
): Promise<number | undefined> {
  const named = columnsOf(command).filter((column) => !/^\d+$/.test(column));
  const isSaidToHaveHeader = formatNameOf(path, { format: options.format }) !== 'lines';
  if (named.length === 0 && !isSaidToHaveHeader) return 0;
  const descriptor = descriptorNamed(name);
  if (descriptor.content !== 'table') return undefined;
  const sample = await readStart(source, SAMPLE_BYTES);
  const dialect = descriptor.columnsOf?.(descriptor.settle(options, sample), Buffer.alloc(0))?.dialect;
  if (!dialect) return undefined;
  const hasNames = (row: string[]): boolean =>
    named.every((each) => indexOfName(row.map(decoded), each) >= 0);
  if (named.length > 0) return rowsOf(sample, dialect).findIndex(hasNames) + 1 || undefined;
  const [withTitles, without] = [true, false].map((titles) => countHeaderRows(sample, dialect, titles));
  if (withTitles === without) return undefined;
  throw new GangsawError(
    `its header may end at row ${without} or at row ${withTitles}; --header N says which`,
  );
}

function columnsOf({ placeholders }: EachCommand): string[] {
  return [...placeholders.values()].filter(namesColumn).map(({ subject }) => subject);
}
