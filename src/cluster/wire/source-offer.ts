// A client offers an agent its source's description. The agent reads the range itself if it finds the very
// same source by that description.
import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { stateOf } from '../../input/changes/fingerprint.js';
import { openSource } from '../../input/sources/open-source.js';
import type { SourceResources } from '../../input/sources/stored-input.js';
import type { FileState } from '../../model/file-state.js';
import type { Source } from '../../model/source.js';
import { isS3, s3LocationOf } from '../../model/url.js';
import type { SourceOffer } from './wire.js';

/** Unset for bytes that only the client has, and for those that cannot be read by range or recognised. */
export function offerOf(source: Source): SourceOffer | undefined {
  const { description, identity, size } = source;
  if (!description || source.arrivesGradually) return undefined;
  const version = identity.version();
  if (version === undefined) return undefined;
  const offer = { kind: 'source', description, version, size, fileState: identity.fileState } as const;
  if (description.kind === 'url') return offer;
  return { ...offer, description: { ...description, path: resolve(description.path) } };
}

/** An agent that cannot read one source is unlikely to read another from the same place. */
export function placeOf({ description }: SourceOffer): string {
  if (isS3(description.path)) return `s3://${s3LocationOf(description.path).bucket}`;
  return description.kind === 'url' ? new URL(description.path).origin : dirname(description.path);
}

/** Unset where the agent cannot open the source, or finds another. */
export async function openOffered(
  offer: SourceOffer,
  resources: SourceResources,
): Promise<Source | undefined> {
  const { description, version, size, fileState } = offer;
  try {
    // Merely to open a FIFO or a device of that name could disturb its users.
    if (description.kind === 'path') {
      const stats = statSync(description.path, { bigint: true });
      if (!stats.isFile() || !isSameFile(stateOf(stats), fileState)) return undefined;
    }
    const source = await openSource(description, resources);
    const hasSameBytes = source.size === size && source.identity.version() === version;
    if (hasSameBytes && isSameFile(source.identity.fileState, fileState)) return source;
    source.close();
    return undefined;
  } catch {
    // If the fault is the source's own, the client meets it too as it sends the bytes, and reports it.
    return undefined;
  }
}

/**
 * A copy can have the size and modification time of its original, but no program can choose a change time.
 * Birth times and owners are left out, since hosts that mount one disk can see those differently.
 */
function isSameFile(one: FileState | undefined, other: FileState | undefined): boolean {
  if (!one || !other) return one === other;
  const inodeOf = ({ file }: FileState): string | undefined => file.split(' ')[0];
  const hasSameTimes = one.mtimeNs === other.mtimeNs && one.ctimeNs === other.ctimeNs;
  return inodeOf(one) === inodeOf(other) && one.size === other.size && hasSameTimes;
}
