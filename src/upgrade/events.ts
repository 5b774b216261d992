import type { GangsawEvent } from '../model/events.js';

/** Release 0.1.0 did not mark a map/reduce's partitions as generated. */
export function upgradeEvent(event: GangsawEvent): GangsawEvent {
  const isPartition = event.event === 'job-started' && /^partition \d+ of \d+$/.test(event.path);
  return isPartition ? { ...event, generated: true } : event;
}
