// A tar archive's files as sources.
import type { Source } from '../../model/source.js';
import type { Producer } from '../sources/producer.js';
import { SourceReader } from '../sources/source-reader.js';
import type { SourceResources } from '../sources/stored-input.js';
import { StreamSource } from '../sources/stream-source.js';
import { decompressed } from './decompress.js';
import { noMemberError, severalMembersError } from './members.js';
import { TarReader } from './tar.js';

/** The archive's one file. Closing it closes the archive. A second file shows only at the first one's end. */
export async function openOnlyFile(archive: Source, resources: SourceResources): Promise<Source> {
  const packed = new SourceReader(archive);
  const reader = new TarReader(packed.chunks());
  const name = await reader.nextFile();
  if (name === undefined) throw noMemberError('tar');
  async function* bytes(first: string): AsyncGenerator<Buffer> {
    yield* reader.bytes();
    const second = await reader.nextFile();
    if (second !== undefined) throw severalMembersError('tar', 'several', [first, second]);
  }
  return fileSource(archive, name, { chunks: bytes(name), close: () => packed.close() }, resources);
}

/** Each of the archive's files. The caller reads each to its end and closes it, before it takes the next. */
export async function* openFiles(archive: Source, resources: SourceResources): AsyncGenerator<Source> {
  const packed = new SourceReader(archive);
  const reader = new TarReader(packed.chunks());
  try {
    for (;;) {
      resources.onWait?.(() => packed.close());
      const name = await reader.nextFile();
      if (name === undefined) return;
      yield fileSource(archive, name, { chunks: reader.bytes(), close: () => {} }, resources);
    }
  } finally {
    packed.close();
  }
}

/** A file that is packed in its own right is unpacked too. */
function fileSource(archive: Source, name: string, bytes: Producer, resources: SourceResources): Source {
  return new StreamSource(decompressed(bytes, resources.guard), resources.spill, {
    identity: archive.identity,
    contentName: name,
    derivation: 'the file in a tar archive',
    check: archive,
    estimateSize: () => archive.estimateSize(),
  });
}
