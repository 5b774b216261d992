import type { Source, SourceDescription } from '../model/source.js';
import { compressionOf } from '../records/compressions.js';
import { descriptorNamed, type RecordOptions } from '../records/formats.js';
import { decompressed } from './decompress.js';
import { openPath } from './open-path.js';
import { producerOfRange } from './producer.js';
import type { SourceResources, StoredInput } from './stored-input.js';
import { StreamSource } from './stream-source.js';

/** The source that a user means by a path or a URL. */
export function describeSource(path: string, { format }: RecordOptions): SourceDescription {
  const wantsRawBytes = format !== undefined && descriptorNamed(format).content === 'raw';
  return { kind: 'path', path, decompresses: !wantsRawBytes };
}

export async function openSource(
  description: SourceDescription,
  resources: SourceResources,
): Promise<Source> {
  const stored = await openStored(description, resources);
  return sourceOf(stored, description, resources);
}

async function openStored(description: SourceDescription, resources: SourceResources): Promise<StoredInput> {
  if (description.kind === 'path') return openPath(description);
  const { openUrl } = await import('./http/open-url.js');
  return openUrl(description, resources);
}

async function sourceOf(
  stored: StoredInput,
  { decompresses }: SourceDescription,
  { guard, spill }: SourceResources,
): Promise<Source> {
  if (stored.kind === 'stream') {
    const producer = decompresses ? decompressed(stored.producer, guard) : stored.producer;
    return new StreamSource(producer, spill, stored.origin);
  }
  const { source, start, readToEnd } = stored;
  const compression = decompresses ? compressionOf(start) : 'none';
  if (compression === 'none' || compression === 'undecided') return source;
  const compressed =
    readToEnd?.() ?? producerOfRange(source, { start: 0, end: source.size }, () => source.close());
  return new StreamSource(decompressed(compressed, guard), spill, {
    description: source.description,
    identity: source.identity,
    contentName: source.contentName,
    check: source,
    compressedFile: { size: source.size, bytesRead: () => compressed.bytesRead() },
  });
}
