import { isRetryable } from '../../model/failure.js';
import type { AttemptRequest, Outcome } from '../../model/ports.js';

export interface FailedAttempt {
  readonly request: AttemptRequest;
  readonly outcome: Extract<Outcome, { kind: 'failed' | 'diedOnStart' }>;
  readonly hasStarted: boolean;
  readonly isFirstFailure: boolean;
}

/**
 * The outcome to report for a failure while some agent has yet to try the work. What would end the job on one
 * host, such as a missing program, may be the fault of this agent alone.
 */
export function withSecondOpinion({ request, outcome, hasStarted, isFirstFailure }: FailedAttempt): Outcome {
  const { worker } = request;
  const { failure } = outcome;
  // A trial's run has changed nothing, and a broken agent must not decide its verdict.
  if (worker.kind === 'filter' && worker.confined && isFirstFailure) return { kind: 'deferred' };
  if (isRetryable(failure)) return outcome;
  if (!hasStarted) return { kind: 'deferred' };
  return failure.kind === 'exited'
    ? { ...outcome, failure: { ...failure, mayBeAgentsFault: true } }
    : outcome;
}
