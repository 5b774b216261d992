import { KiB } from '../../model/limits.js';
import type { AttemptRequest } from '../../model/ports.js';
import { lengthOf } from '../../model/range.js';
import { steadyMs } from '../../model/time.js';
import { offerOf, placeOf } from '../wire/source-offer.js';
import type { DirectRead, Presence } from '../wire/wire.js';
import type { SharedFolder } from './shared-folder.js';

/** Once a place has failed an agent, the agent does without it for this long. */
const AVOID_MS = 60_000;
/** A smaller part of a shuffle costs less in Redis than as a file on a network's disk. */
const SLICED_BYTES_MIN = 16 * KiB;

/** Decides which of a client's bytes reach an agent, or come back, by a disk or a URL and not by Redis. */
export class DirectPaths {
  /** Unset without --shared-dir. */
  readonly folder: SharedFolder | undefined;
  /** When a place last failed an agent, by the agent's id and the place. */
  readonly #failedAtMs = new Map<string, number>();

  constructor(folder: SharedFolder | undefined) {
    this.folder = folder;
  }

  /** Files that this writes for the work are removed when `signal` aborts. */
  async readFor(
    agent: Presence,
    workId: string,
    { source, range }: AttemptRequest,
    signal: AbortSignal,
  ): Promise<DirectRead | undefined> {
    if (!agent.readsDirectly || lengthOf(range) === 0) return undefined;
    const offer = offerOf(source);
    if (offer) return this.#hasFailed(agent, placeOf(offer)) ? undefined : offer;
    const folder = this.folderFor(agent);
    const isGenerated = source.description === undefined;
    const arrived = { start: range.start, end: Math.min(range.end, source.size) };
    if (!folder || !isGenerated || lengthOf(arrived) < SLICED_BYTES_MIN) return undefined;
    // If the folder is full or gone, the bytes go through Redis.
    const slices = await folder.slicesOf(source, arrived, `${workId}-in`, signal).catch(() => undefined);
    return slices && { kind: 'slices', folder: folder.path, slices };
  }

  folderFor(agent: Presence): SharedFolder | undefined {
    return this.folder && !this.#hasFailed(agent, this.folder.path) ? this.folder : undefined;
  }

  noteFailedRead(agent: Presence, read: DirectRead): void {
    this.noteFailure(agent, read.kind === 'slices' ? read.folder : placeOf(read));
  }

  noteFailure(agent: Presence, place: string): void {
    this.#failedAtMs.set(`${agent.id} ${place}`, steadyMs());
  }

  #hasFailed(agent: Presence, place: string): boolean {
    const failedAtMs = this.#failedAtMs.get(`${agent.id} ${place}`) ?? -Infinity;
    return steadyMs() - failedAtMs < AVOID_MS;
  }
}
