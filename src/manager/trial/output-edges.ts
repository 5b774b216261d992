import { recordEdgesOf } from '../../containers/formats.js';
import { unpackBytes } from '../../input/archives/unpack-bytes.js';
import { EDGE_BYTES, MAIN_OUTPUT, edgesOf, type Edges, type WorkEdges } from '../../model/edges.js';
import type { ContainerName } from '../../model/format.js';
import { lengthOf, type Range } from '../../model/range.js';
import { packingShownBy } from '../../output/packing/packings.js';
import type { SpoolView } from '../../output/spool.js';
import type { Guard } from '../../posix/processes/guard.js';
import { buffered } from '../../protocol/held-part.js';
import { namedPartsOf, type OutputLayout } from '../../protocol/named-parts.js';
import { containerShownBy } from '../../records/binary.js';
import { compressionOf } from '../../records/compressions.js';

interface FoundEdges {
  readonly name: string;
  readonly edges: Edges;
  readonly container: ContainerName | undefined;
  /** The whole output, where it is an archive or a container. */
  readonly packed: Buffer | undefined;
}

/**
 * The ends of each of a work's outputs. The spool is read at once. An archive is unpacked, as a sample's is.
 */
export async function edgesIn(output: SpoolView, layout: OutputLayout, guard: Guard): Promise<WorkEdges> {
  const bytes = buffered(output);
  const read = (from: number, length: number): Buffer => bytes.read(from, length);
  const { main, files } = namedPartsOf(output, layout);
  const found = (name: string, range: Range, isPacked: (head: Buffer) => boolean): FoundEdges => {
    const edges = edgesOf(read, range);
    const head = Buffer.from(edges.head, 'latin1');
    const container = containerShownBy(head);
    const packed = container || isPacked(head) ? read(range.start, lengthOf(range)) : undefined;
    return { name, edges, container, packed };
  };
  const all = [
    found(MAIN_OUTPUT, main, (head) => typeof compressionOf(head) !== 'string'),
    ...files.map((file) =>
      found(file.name, file, (head) => file.kind !== 'declared' && !!packingShownBy(head)),
    ),
  ];
  const byName = new Map<string, Edges>();
  for (const each of all) byName.set(each.name, (await unpackedEdgesOf(each, guard)) ?? each.edges);
  return byName;
}

async function unpackedEdgesOf({ container, packed }: FoundEdges, guard: Guard): Promise<Edges | undefined> {
  if (!packed) return undefined;
  if (container) return recordEdgesOf(container, packed, EDGE_BYTES);
  let head = '';
  let size = 0;
  let tail: Buffer = Buffer.alloc(0);
  const isArchive = await unpackBytes(packed, guard, (chunk) => {
    head += chunk.toString('latin1', 0, EDGE_BYTES - head.length);
    tail = Buffer.concat([
      tail.subarray(Math.max(0, tail.length + chunk.length - EDGE_BYTES)),
      chunk.subarray(-EDGE_BYTES),
    ]);
    size += chunk.length;
  });
  return isArchive ? { head, tail: tail.toString('latin1'), size } : undefined;
}
