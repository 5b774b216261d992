import { GangsawError } from '../../model/errors.js';
import { describeFailure, isRetryable } from '../../model/failure.js';
import {
  ENDED_ATTEMPT,
  type Attempt,
  type AttemptListener,
  type AttemptRequest,
  type Outcome,
} from '../../model/ports.js';
import { LEASE_MS, type AgentReply, type Presence } from '../wire/wire.js';
import { AgentFaults } from './agent-faults.js';
import { AgentPool } from './agent-pool.js';
import type { ClientContext } from './client-context.js';
import type { Interruption } from './client-lease.js';
import { RemoteAttempt } from './remote-attempt.js';

/** An interrupted work spends no retry, so this limit is what ends a run whose Redis keeps restarting. */
const INTERRUPTIONS_IN_A_ROW_MAX = 10;

/** Gives each of a client's attempts to an agent, and keeps track of it until it has ended. */
export class Dispatcher {
  readonly pool: AgentPool;
  readonly #client: ClientContext;
  readonly #faults = new AgentFaults((agent, cause) => this.pool.setAside(agent, cause));
  readonly #attemptsById = new Map<string, RemoteAttempt>();
  /** By the attempt's id. An agent that was told to stop a work may send its stderr for a while yet. */
  readonly #stderrTakers = new Map<string, AttemptListener['stderr']>();
  #interruptionsSinceSuccess = 0;

  constructor(client: ClientContext) {
    this.#client = client;
    this.pool = new AgentPool(client.link, client.options.schedule ?? 'least-loaded', client.listener);
  }

  get attempts(): RemoteAttempt[] {
    return [...this.#attemptsById.values()];
  }

  start(request: AttemptRequest, listener: AttemptListener): Attempt {
    const agent = this.pool.assign(this.#faults.agentsThatFailed(request));
    if (!agent) {
      listener.ended({ kind: 'deferred', shortage: 'no agent has a slot free' });
      return ENDED_ATTEMPT;
    }
    const ended = (outcome: Outcome): void => {
      this.#attemptsById.delete(attempt.id);
      if (outcome.kind === 'done') this.#stderrTakers.delete(attempt.id);
      else setTimeout(() => this.#stderrTakers.delete(attempt.id), LEASE_MS).unref();
      this.pool.unassign(agent.id);
      if (outcome.kind === 'done') this.#interruptionsSinceSuccess = 0;
      listener.ended(this.#judge(attempt, outcome));
    };
    const attempt = new RemoteAttempt(this.#client, agent, request, { ...listener, ended });
    this.#attemptsById.set(attempt.id, attempt);
    this.#stderrTakers.set(attempt.id, listener.stderr);
    return attempt;
  }

  /** Takes the agents that are on the roster now. The attempts on any other are lost. */
  async acceptAgents(agents: readonly Presence[]): Promise<void> {
    const queuedOn = this.attempts.filter(({ wasQueued }) => wasQueued).map(({ agent }) => agent.id);
    await this.pool.update(agents, queuedOn);
    for (const attempt of this.attempts)
      if (!this.pool.has(attempt.agent.id)) attempt.failAsAgentLost('died, froze or was cut off');
  }

  /** A work may wait for hours behind another client's. It is placed again once a slot is free elsewhere. */
  async moveStuckWorks(): Promise<void> {
    const moving: RemoteAttempt[] = [];
    for (const attempt of this.attempts.filter(({ isStuckInQueue }) => isStuckInQueue)) {
      const freeSlotCount = this.pool.countFreeSlots(this.#faults.agentsThatFailed(attempt.request));
      if (freeSlotCount > moving.length) moving.push(attempt);
    }
    await Promise.all(moving.map((attempt) => attempt.withdrawFromQueue()));
  }

  acceptInterruption({ cause, lostKeys }: Interruption): void {
    // The agents' keys may be gone too, so no work is placed until the roster has been read again.
    if (lostKeys) this.pool.clear();
    if (this.#attemptsById.size === 0) return;
    this.#interruptionsSinceSuccess++;
    if (this.#interruptionsSinceSuccess >= INTERRUPTIONS_IN_A_ROW_MAX) {
      const giveUp = `giving up after ${INTERRUPTIONS_IN_A_ROW_MAX} interruptions with no work done`;
      this.#client.listener.broke(new GangsawError(`${cause}; ${giveUp}`));
    } else if (lostKeys) {
      for (const attempt of this.attempts) attempt.failAsInterrupted(cause);
    }
  }

  acceptReply(reply: AgentReply, lastMissingBatch: number): void {
    if (reply.kind === 'stderr') this.#passOnStderr(Buffer.from(reply.base64Lines, 'base64'), reply.workId);
    else if (reply.kind === 'notice') this.#client.listener.notice(reply.text);
    else this.#attemptsById.get(reply.workId)?.acceptReply(reply, lastMissingBatch);
  }

  #passOnStderr(lines: Buffer, workId: string | undefined): void {
    const take = workId === undefined ? undefined : this.#stderrTakers.get(workId);
    if (take) take(lines);
    else this.#client.listener.stderr(lines);
  }

  /** Notes what an attempt's outcome shows of its agent, and gives the outcome to report. */
  #judge({ request, range, agent, hasStarted }: RemoteAttempt, outcome: Outcome): Outcome {
    const { worker } = request;
    if (outcome.kind === 'done') this.#faults.noteSuccess({ worker, range }, agent);
    if (!('failure' in outcome)) return outcome;
    const { failure } = outcome;
    if (failure.kind === 'clusterInterrupted') return outcome;
    this.#faults.noteFailure({ worker, range }, agent, describeFailure(failure));
    const failedOn = this.#faults.agentsThatFailed({ worker, range });
    if (!this.pool.hasAgentBesides(failedOn)) return outcome;
    // A trial's run has changed nothing, and a broken agent must not decide its verdict.
    if (worker.kind === 'filter' && worker.confined && failedOn.length === 1) return { kind: 'deferred' };
    if (isRetryable(failure)) return outcome;
    // What would end the job on one host, such as a missing program, may be the fault of this agent alone.
    if (!hasStarted) return { kind: 'deferred' };
    if (failure.kind !== 'exited') return outcome;
    return { ...outcome, failure: { ...failure, mayBeAgentsFault: true } };
  }
}
