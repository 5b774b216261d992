// What can be told of the finished outputs of release 0.1.0, which noted nothing of them.
import type { BigIntStats } from 'node:fs';
import { statsAt } from '../input/changes/fingerprint.js';
import { packingNamedBy, packingOfFile } from '../output/packing/packings.js';

/** Whether an output has an archive's name and holds plain bytes. */
export function isLeftUnpacked(output: string): boolean {
  return packingNamedBy(output) !== undefined && packingOfFile(output) === undefined;
}

/** When a file was created, which for an output is when its job began. Failing that, when it was written. */
export function createdNs({ birthtimeNs, mtimeNs }: BigIntStats): bigint {
  return birthtimeNs > 0n ? birthtimeNs : mtimeNs;
}

export function areUnchangedSince(paths: readonly string[], sinceNs: bigint): boolean {
  return paths.every((path) => (statsAt(path)?.ctimeNs ?? 0n) <= sinceNs);
}
