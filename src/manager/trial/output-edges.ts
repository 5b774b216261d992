import { unpackBytes } from '../../input/archives/unpack-bytes.js';
import { EDGE_BYTES, edgesOf, type Edges } from '../../model/edges.js';
import type { SpoolView } from '../../output/spool.js';
import type { Guard } from '../../posix/processes/guard.js';
import { partsOf } from '../../protocol/output-parts.js';
import { compressionOf } from '../../records/compressions.js';

/**
 * The ends of a work's main output, and then of each further one. The spool is read at once. A main output
 * that is an archive is unpacked, as a sample's is.
 */
export async function edgesIn(output: SpoolView, furtherOutputs: number, guard: Guard): Promise<Edges[]> {
  const parts = partsOf(output, furtherOutputs);
  const read = (from: number, length: number): Buffer => output.read(from, length);
  const main = edgesOf(read, parts.main);
  const further = parts.further.map((range) => edgesOf(read, range));
  const isPacked = typeof compressionOf(Buffer.from(main.head, 'latin1')) !== 'string';
  const unpacked = isPacked ? await unpackedEdgesOf(read(0, parts.main.end), guard) : undefined;
  return [unpacked ?? main, ...further];
}

async function unpackedEdgesOf(packed: Buffer, guard: Guard): Promise<Edges | undefined> {
  const edges = { head: '', tail: '', size: 0 };
  const isArchive = await unpackBytes(packed, guard, (chunk) => {
    edges.head += chunk.toString('latin1', 0, EDGE_BYTES - edges.head.length);
    edges.tail = (edges.tail + chunk.subarray(-EDGE_BYTES).toString('latin1')).slice(-EDGE_BYTES);
    edges.size += chunk.length;
  });
  return isArchive ? edges : undefined;
}
