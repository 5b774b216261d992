import { describeVerdict } from '../../commands/wording/verdict-text.js';
import type { EventBody, JobId } from '../../model/events.js';
import { steadyMs } from '../../model/time.js';
import type { Finding } from '../../trial/trial.js';

export type TrialEvent = Extract<EventBody, { event: 'trial-started' | 'trial-ended' }>;

/** Runs a trial between its two events. */
export async function reportedTrial<Found extends Pick<Finding, 'verdict' | 'records' | 'runs'>>(
  emit: (event: TrialEvent) => void,
  id: JobId,
  run: () => Promise<Found>,
): Promise<Found> {
  const startedMs = steadyMs();
  emit({ event: 'trial-started', id });
  const found = await run();
  const { verdict, records, runs } = found;
  emit({
    event: 'trial-ended',
    id,
    verdict: verdict.kind === 'splits' || verdict.kind === 'none' ? verdict.kind : 'objects',
    reason: describeVerdict(verdict),
    records,
    runs,
    seconds: Math.round(steadyMs() - startedMs) / 1000,
  });
  return found;
}
