import { KiB, MiB } from '../../model/limits.js';
import type { RunnerTraits } from '../../model/runner-traits.js';

export const CLUSTER_TRAITS: RunnerTraits = {
  workBounds: {
    // A filter that reads all its input first cannot be trimmed. Other clients, and agents that are yet to
    // come, would wait for it.
    firstBytes: 16 * KiB,
    persistentBytesMax: 8 * MiB,
    // Each work costs Redis about a millisecond.
    persistentMsMin: 1000,
    // The client and its Redis then see at most 200 works a second.
    msPerSlot: 5,
  },
  // A work that waited for a stream on an agent would hold a slot that the stream's own producer may need.
  needsWholeRange: true,
  hearsTrimsLate: true,
  choosesWorkers: true,
  hostsMayDiffer: true,
};
