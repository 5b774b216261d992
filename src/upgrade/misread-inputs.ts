// The works of a release that read an input otherwise end in other places, or were given other bytes.
import { SAMPLE_BYTES } from '../input/read-start.js';
import { readRange } from '../input/read.js';
import { openSource } from '../input/sources/open-source.js';
import type { SourceResources } from '../input/sources/stored-input.js';
import type { Source } from '../model/source.js';
import { isBinary, isTar, isZippedDocument } from '../records/binary.js';
import { compressionOf } from '../records/compressions.js';
import { descriptorNamed, formatNameOf, possibleFormats, type FormatName } from '../records/formats.js';
import { csv } from '../records/formats/csv.js';
import { startsOneArray } from '../records/formats/json.js';
import { tsv } from '../records/formats/tsv.js';
import { settleGrouping } from '../records/settle-grouping.js';
import type { OldIdentity } from './old-entries.js';

const COMPRESSIONS_OF_0_1_0 = ['gzip', 'zstd', 'xz', 'bzip2'];

/** Whether a job's file may now have other records or another header. In doubt, it may. */
export async function wasMisread(
  identity: OldIdentity,
  inputBytes: number | undefined,
  resources: SourceResources,
): Promise<boolean> {
  const { input, state, recipe, files } = identity;
  if (recipe['--format'] === 'bytes') return false;
  const start = await startOf(input, false, resources);
  const compression = compressionOf(start);
  const archive = typeof compression === 'string' ? undefined : compression;
  if (files) {
    // Release 0.2.0 took a skippable frame, and the marker of `zip -s`, for the start of text.
    const isZip = archive?.decompressor === 'zip' && !isZippedDocument(input);
    return (
      (isZip || archive?.decompressor === 'skip') && inputBytes !== undefined && inputBytes === state?.size
    );
  }
  if (recipe['--format'] === 'lines') return false;
  if (!archive) return hadOtherRecords(identity, start);
  if (!COMPRESSIONS_OF_0_1_0.includes(archive.name) || archive.decompressor === 'skip') return true;
  const sample = await startOf(input, true, resources);
  return sample.length === 0 || hadOtherRecords(identity, sample);
}

/** Whether a job was given a tar archive itself, where it would now get the file in it. */
export async function wasGivenTar(
  { input, recipe }: OldIdentity,
  resources: SourceResources,
): Promise<boolean> {
  return recipe['--format'] !== 'bytes' && isTar(await startOf(input, true, resources));
}

/** Release 0.1.0 read a VCF with no header, a JSON array by lines, and mates apart. */
function hadOtherRecords({ input, recipe }: OldIdentity, sample: Buffer): boolean {
  const format = recipe['--format'] as FormatName | undefined;
  const separator = recipe['--separator'];
  const name = formatNameOf(input, { format, separator });
  const descriptor = descriptorNamed(name);
  const findsHeader = !('--header' in recipe);
  if ('--delimiter' in recipe || '--lines-per-record' in recipe)
    return findsHeader && (descriptor.content === 'table' || descriptor.headerMark !== undefined);
  if (descriptor.headerMark !== undefined) return findsHeader || name === 'sam';
  if (name === 'json') return startsOneArray(sample);
  if (name === 'lines')
    return (
      isBinary(sample) ||
      possibleFormats(sample, true).some(({ recognition }) => recognition?.isCertain(sample))
    );
  if (descriptor.content === 'table') {
    const table = (name === 'tsv' ? tsv : csv).settle({ separator }, sample);
    const hasNoHeader = findsHeader && csv.countHeaderRecords?.(table, sample, true) === 0;
    return hasNoHeader || table.escape !== undefined || table.isUnquoted === true;
  }
  const start = { descriptor, format: descriptor.settle({}, sample), header: Buffer.alloc(0), sample };
  return settleGrouping({ ...start, isComplete: false }, {}) !== undefined;
}

/** Empty where the file cannot be read. */
async function startOf(path: string, decompresses: boolean, resources: SourceResources): Promise<Buffer> {
  let source: Source | undefined;
  try {
    source = await openSource({ kind: 'path', path, decompresses }, resources);
    await source.reach(SAMPLE_BYTES);
    return await readRange(source, { start: 0, end: SAMPLE_BYTES });
  } catch {
    return Buffer.alloc(0);
  } finally {
    source?.close();
  }
}
