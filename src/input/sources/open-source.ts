import type { Source, SourceDescription } from '../../model/source.js';
import { inputName } from '../../model/stdin.js';
import { isUrl, publicPath } from '../../model/url.js';
import { isSelfPacked, isZippedDocument } from '../../records/binary.js';
import { compressionOf, unmarkedCompressionOf } from '../../records/compressions.js';
import { descriptorNamed, type RecordOptions } from '../../records/formats.js';
import { decompressed, unreadableError } from '../archives/decompress.js';
import { openPath } from './open-path.js';
import { producerOfRange } from './producer.js';
import type { SourceResources, StoredInput, StoredRanges } from './stored-input.js';
import { StreamSource } from './stream-source.js';

/** The source that a user means by a path or a URL. */
export function describeSource(path: string, { format }: RecordOptions): SourceDescription {
  const wantsRawBytes = format !== undefined && descriptorNamed(format).content === 'raw';
  return { kind: isUrl(path) ? 'url' : 'path', path, decompresses: !wantsRawBytes };
}

/** What messages call a source. */
export function nameOf({ path }: SourceDescription): string {
  return inputName(publicPath(path));
}

export async function openSource(
  description: SourceDescription,
  resources: SourceResources,
): Promise<Source> {
  const stored = await openStored(description, resources);
  return sourceOf(stored, description, resources);
}

export async function openStored(
  description: SourceDescription,
  resources: SourceResources,
): Promise<StoredInput> {
  if (description.kind === 'path') return openPath(description);
  const { openUrl } = await import('../http/open-url.js');
  return openUrl(description, resources);
}

/** Takes ownership of `stored`, and closes it on a failure. */
export async function sourceOf(
  stored: StoredInput,
  { decompresses }: SourceDescription,
  resources: SourceResources,
): Promise<Source> {
  if (stored.kind === 'stream') {
    const producer = decompresses ? decompressed(stored.producer, resources.guard) : stored.producer;
    return new StreamSource(producer, resources.spill, stored.origin);
  }
  try {
    const source = decompresses ? await unpacked(stored, resources) : stored.source;
    if (source === stored.source) stored.takeChecksums?.();
    return source;
  } catch (error) {
    stored.source.close();
    throw error;
  }
}

/** Whether an input is a zip archive: it starts as one, or has the name and the end of one. */
export async function isZip({ source, start }: StoredRanges): Promise<boolean> {
  const compression = compressionOf(start);
  if (typeof compression !== 'string') return compression.decompressor === 'zip';
  if (!/\.zip$/i.test(storedNameOf(source))) return false;
  const { endsAsZip } = await import('../archives/zip-directory.js');
  return endsAsZip(source);
}

function storedNameOf(source: Source): string {
  return source.contentName ?? source.description?.path ?? '';
}

async function unpacked(stored: StoredRanges, resources: SourceResources): Promise<Source> {
  const { source, start, readToEnd } = stored;
  const name = storedNameOf(source);
  if (await isZip(stored)) {
    if (isZippedDocument(name)) return source;
    const { openOnlyMember } = await import('../archives/zip.js');
    return openOnlyMember(source, resources);
  }
  const compression = compressionOf(start);
  if (compression === 'none' || compression === 'undecided') {
    const unmarked = unmarkedCompressionOf(name, start);
    if (unmarked) throw unreadableError(unmarked);
    return source;
  }
  if (isSelfPacked(start)) return source;
  // A BGZF index takes a small read for each block, which only a local file makes cheap.
  if (compression.decompressor === 'zlib' && source.locate) {
    const { BgzfSource } = await import('../archives/bgzf-source.js');
    const bgzf = await BgzfSource.open(source, start);
    if (bgzf) return bgzf;
  }
  const compressed =
    readToEnd?.() ?? producerOfRange(source, { start: 0, end: source.size }, () => source.close());
  return new StreamSource(decompressed(compressed, resources.guard), resources.spill, {
    description: source.description,
    identity: source.identity,
    contentName: source.contentName,
    check: source,
    compressedFile: { size: source.size, bytesRead: () => compressed.bytesRead() },
  });
}
