/**
 * Release 0.1.0 read some inputs otherwise: a VCF with no header, a JSON array by lines, mates apart. The
 * works in its journals then end in other places, or were given other bytes, and cannot be built on.
 */
import { closeSync, openSync } from 'node:fs';
import { constants, gunzipSync } from 'node:zlib';
import { MiB } from '../model/limits.js';
import { readAt } from '../posix/descriptor.js';
import type { JobIdentity, JournalledJob } from '../protocol/journal-entries.js';
import { isBinary, isZippedDocument } from '../records/binary.js';
import { compressionOf } from '../records/compressions.js';
import { descriptorNamed, formatNameOf, possibleFormats, type FormatName } from '../records/formats.js';
import { csv } from '../records/formats/csv.js';
import { startsOneArray } from '../records/formats/json.js';
import { tsv } from '../records/formats/tsv.js';
import { settleGrouping } from '../records/settle-grouping.js';
import { SAMPLE_BYTES } from './read-start.js';

/** bzip2 prints nothing before it has read a whole block. */
const PACKED_SAMPLE_BYTES = MiB;
const RELEASED_COMPRESSIONS = ['gzip', 'zstd', 'xz', 'bzip2'];

/** Whether a job of release 0.1.0 may now have other records or another header. In doubt, it may. */
export function isReadOtherwise({ input, recipe }: JobIdentity): boolean {
  const format = recipe['--format'] as FormatName | undefined;
  if (format === 'lines' || format === 'bytes') return false;
  const sample = unpackedStartOf(input);
  if (!sample) return true;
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

/**
 * Whether a journal has an archive's own size as that of its input. Earlier releases took a skippable frame,
 * and the marker of `zip -s`, for the start of text.
 */
export function wasLeftPacked({ identity: { input, state, recipe }, size }: JournalledJob): boolean {
  if (size === undefined || size !== state?.size || recipe['--format'] === 'bytes') return false;
  try {
    const compression = compressionOf(startOf(input));
    if (typeof compression === 'string') return false;
    return (
      compression.decompressor === 'skip' || (compression.decompressor === 'zip' && !isZippedDocument(input))
    );
  } catch {
    return false;
  }
}

/** Unset where it cannot be read, or is packed in a way which that release took for text. */
function unpackedStartOf(path: string): Buffer | undefined {
  try {
    const start = startOf(path);
    const compression = compressionOf(start);
    if (typeof compression === 'string') return start.subarray(0, SAMPLE_BYTES);
    const { name, decompressor } = compression;
    if (!RELEASED_COMPRESSIONS.includes(name) || decompressor === 'skip') return undefined;
    if (typeof decompressor === 'string')
      return gunzipSync(start.subarray(0, SAMPLE_BYTES), { finishFlush: constants.Z_SYNC_FLUSH }).subarray(
        0,
        SAMPLE_BYTES,
      );
    const [program, ...args] = decompressor.usual;
    // An import would cost every run with an output file the time to load it.
    const { spawnSync } = process.getBuiltinModule('node:child_process');
    // The program fails on an archive that is cut short, but has printed its start by then.
    const { stdout } = spawnSync(program, args, { input: start, maxBuffer: SAMPLE_BYTES });
    return stdout.length > 0 ? stdout.subarray(0, SAMPLE_BYTES) : undefined;
  } catch {
    return undefined;
  }
}

function startOf(path: string): Buffer {
  const fd = openSync(path, 'r');
  try {
    const bytes = Buffer.allocUnsafe(PACKED_SAMPLE_BYTES);
    return bytes.subarray(0, readAt(fd, bytes, 0));
  } finally {
    closeSync(fd);
  }
}
