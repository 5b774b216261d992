import { crc32, createInflateRaw } from 'node:zlib';
import { GangsawError } from '../../model/errors.js';
import type { Source } from '../../model/source.js';
import { excerpt } from '../../model/text.js';
import { formatCount } from '../../model/units.js';
import type { Guard } from '../../posix/processes/guard.js';
import { producerOfRange, type Producer } from '../sources/producer.js';
import type { SourceResources } from '../sources/stored-input.js';
import { StreamSource } from '../sources/stream-source.js';
import { damaged } from './damaged.js';
import { decompressed } from './decompress.js';
import { noMemberError, severalMembersError } from './members.js';
import { dataOffsetOf, membersOf, type ZipMember } from './zip-directory.js';
import { throughZlib } from './zlib-stream.js';

export { membersOf };

const METHOD = { stored: 0, deflate: 8, bzip2: 12, zstd: 93, xz: 95 };
const OTHER_METHOD_NAMES: Readonly<Record<number, string>> = { 9: 'Deflate64', 14: 'LZMA', 98: 'PPMd' };

/** The one file in a zip archive. Closing it closes the archive. */
export async function openOnlyMember(archive: Source, resources: SourceResources): Promise<Source> {
  const members = await membersOf(archive);
  const [member, second] = members;
  if (!member) throw noMemberError('zip');
  if (second) throw severalMembersError('zip', formatCount(members.length), [member.name, second.name]);
  return openMember(archive, member, resources, () => archive.close());
}

/** A member's bytes. One that is a compressed file in its own right is decompressed too. */
export async function openMember(
  archive: Source,
  member: ZipMember,
  { guard, spill }: SourceResources,
  onClose: () => void = () => {},
): Promise<Source> {
  refuseUnreadable(member);
  const start = await dataOffsetOf(archive, member);
  const packed = producerOfRange(archive, { start, end: start + member.packedSize }, onClose);
  const unpacked = unpackedBy(member.method, packed, guard);
  const content = { chunks: verified(unpacked.chunks, member), close: () => unpacked.close() };
  return new StreamSource(decompressed(content, guard), spill, {
    description: archive.description,
    identity: archive.identity,
    contentName: member.name,
    check: archive,
    compressedFile: { size: member.packedSize, bytesRead: () => packed.bytesRead() },
  });
}

function refuseUnreadable({ name, method, isEncrypted }: ZipMember): void {
  const inArchive = `${excerpt(name)} in this zip archive`;
  if (isEncrypted) throw new GangsawError(`${inArchive} is encrypted; unpack it first`);
  if (Object.values(METHOD).includes(method)) return;
  const methodName = OTHER_METHOD_NAMES[method] ?? `method ${method}`;
  throw new GangsawError(
    `${inArchive} is packed with ${methodName}, which gangsaw cannot read; unpack it first`,
  );
}

function unpackedBy(method: number, packed: Producer, guard: Guard): Producer {
  if (method === METHOD.stored) return packed;
  // The other methods store the bytes as their own programs write them, magic number and all.
  if (method !== METHOD.deflate) return decompressed(packed, guard);
  return { chunks: throughZlib('zip', createInflateRaw, packed.chunks), close: () => packed.close() };
}

async function* verified(chunks: AsyncIterable<Buffer>, member: ZipMember): AsyncGenerator<Buffer> {
  let crc = 0;
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > member.size) break;
    if (chunk.length > 0) crc = crc32(chunk, crc);
    yield chunk;
  }
  if (size !== member.size || crc !== member.crc)
    throw damaged('zip', `${excerpt(member.name)} does not match its checksum`);
}
