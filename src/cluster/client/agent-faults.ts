import type { AttemptRequest } from '../../model/ports.js';
import { lengthOf, overlaps, type Range } from '../../model/range.js';
import type { Worker } from '../../model/worker.js';
import type { Presence } from '../wire/wire.js';

/** An agent is set aside once others have finished this many of its failures since its last success. */
const FAULTS_IN_A_ROW_MAX = 3;
/** Of a job's failed ranges, only the latest are remembered. */
const FAILED_RANGES_MAX = 4096;

export type NamedAgent = Pick<Presence, 'id' | 'name'>;
type JobRange = Pick<AttemptRequest, 'worker' | 'range'>;

interface FailedRange extends Range {
  readonly agent: NamedAgent;
  readonly cause: string;
  /** How much of the range no other agent has finished yet. */
  unfinishedBytes: number;
}

/** Remembers which agent failed which range, so as to retry elsewhere, and to tell a broken agent by it. */
export class AgentFaults {
  /** Each job has a prepared worker of its own, which here stands for the job. */
  readonly #failedRanges = new WeakMap<Worker, FailedRange[]>();
  readonly #faultsInARowById = new Map<string, number>();
  readonly #onBroken: (agent: NamedAgent, cause: string) => void;

  constructor(onBroken: (agent: NamedAgent, cause: string) => void) {
    this.#onBroken = onBroken;
  }

  /** The ids of the agents that have failed any part of the range, the latest last. */
  agentsThatFailed({ worker, range }: JobRange): string[] {
    const failed = this.#failedRanges.get(worker) ?? [];
    return failed.filter((other) => overlaps(other, range)).map(({ agent }) => agent.id);
  }

  noteFailure({ worker, range }: JobRange, agent: NamedAgent, cause: string): void {
    const failed = this.#failedRanges.get(worker) ?? [];
    failed.push({ ...range, agent, cause, unfinishedBytes: lengthOf(range) });
    this.#failedRanges.set(worker, failed.slice(-FAILED_RANGES_MAX));
  }

  noteSuccess({ worker, range }: JobRange, agent: NamedAgent): void {
    this.#faultsInARowById.delete(agent.id);
    const failed = this.#failedRanges.get(worker);
    if (!failed) return;
    const unsettled: FailedRange[] = [];
    for (const other of failed) {
      if (!overlaps(other, range)) {
        unsettled.push(other);
      } else if (other.agent.id !== agent.id) {
        other.unfinishedBytes -= Math.min(other.end, range.end) - Math.max(other.start, range.start);
        if (other.unfinishedBytes > 0) unsettled.push(other);
        else this.#blame(other);
      }
    }
    this.#failedRanges.set(worker, unsettled);
  }

  #blame({ agent, cause }: FailedRange): void {
    const faults = (this.#faultsInARowById.get(agent.id) ?? 0) + 1;
    this.#faultsInARowById.set(agent.id, faults);
    if (faults >= FAULTS_IN_A_ROW_MAX) this.#onBroken(agent, cause);
  }
}
