import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterOptions } from '../../model/cluster-options.js';
import { GangsawError, reasonOf } from '../../model/errors.js';
import { describeFailure } from '../../model/failure.js';
import {
  ENDED_ATTEMPT,
  type Attempt,
  type AttemptListener,
  type AttemptRequest,
  type Outcome,
  type Runner,
  type RunnerListener,
} from '../../model/ports.js';
import { steadyMs } from '../../model/time.js';
import { formatDuration } from '../../model/units.js';
import type { Worker } from '../../model/worker.js';
import type { Guard } from '../../posix/processes/guard.js';
import { BlobSender } from '../wire/blobs.js';
import { Link } from '../wire/link.js';
import { Poller } from '../wire/poller.js';
import { isOutOfMemory, isPermissionDenied } from '../wire/redis-errors.js';
import { describeUnverified, readRoster, removeMember, type Roster } from '../wire/roster.js';
import { checkServer } from '../wire/server-checks.js';
import { LEASE_MS, POLL_MS, SILENCE_MS_MAX, type AgentReply } from '../wire/wire.js';
import { AgentFaults, type NamedAgent } from './agent-faults.js';
import type { AgentLauncher } from './agent-launcher.js';
import { AgentPool, type WorkCounts } from './agent-pool.js';
import { ClientLease, type Interruption } from './client-lease.js';
import { ClientSlots } from './client-slots.js';
import { CLUSTER_TRAITS } from './cluster-traits.js';
import { DirectPaths } from './direct-paths.js';
import { RemoteAttempt, type ClientContext } from './remote-attempt.js';
import { ReplyReceiver } from './reply-receiver.js';
import { withSecondOpinion } from './second-opinion.js';
import { SharedFolder } from './shared-folder.js';
import { terminate } from './terminate.js';
import { WorkerPacker, type FindScripts } from './worker-packer.js';

/** Renewals go by the clock, since a busy client makes fewer polls, and its keys lapse no later. */
const RENEWAL_MS = 3.5 * POLL_MS;
/** With more attempts than this, they take turns at being polled and renewed. */
const ATTEMPTS_PER_TURN = 256;
/** An attempt's keys must be renewed well before they lapse, however many there are. */
const RENEWAL_TURNS_MAX = 4;
/** The run ends once Redis has been full for this long. */
const OUT_OF_MEMORY_MS_MAX = 2000;
const SILENCE_NOTICE_MS = 5000;
const NO_AGENT_NOTICE_POLLS = 8;
/** Before --terminate, agents that were launched and have not yet come are waited for this long. */
const LATE_AGENTS_WAIT_MS = 60_000;
/** An interrupted work spends no retry, so this limit is what ends a run whose Redis keeps restarting. */
const INTERRUPTIONS_IN_A_ROW_MAX = 10;

/** What the client's own host gives the runner. */
export interface ClientHost {
  readonly guard: Guard;
  /** How many works of local jobs may run at once. */
  readonly slots: number;
  readonly findScripts: FindScripts;
}

/**
 * Runs attempts on a cluster's agents. Like the local runner it retries nothing:
 * a lost work is a failed attempt.
 */
export class RemoteRunner implements Runner {
  readonly traits = CLUSTER_TRAITS;
  readonly local: Runner;
  readonly #client: ClientContext;
  readonly #options: ClusterOptions;
  readonly #listener: RunnerListener;
  readonly #pool: AgentPool;
  readonly #faults = new AgentFaults((agent, cause) => this.#setAside(agent, cause));
  readonly #attemptsById = new Map<string, RemoteAttempt>();
  /** By the attempt's id. An agent that was told to stop a work may send its stderr for a while yet. */
  readonly #stderrTakers = new Map<string, AttemptListener['stderr']>();
  /** By the agent's id. */
  readonly #attemptCounts = new Map<string, number>();
  /** Aborts if the run is cut short, which calls off --terminate. */
  readonly #cancelled = new AbortController();
  #launcher: AgentLauncher | undefined;
  #poller: Poller | undefined;
  #reportedSlots = 0;
  #pollCount = 0;
  #renewalCount = 0;
  #lastRenewalMs = -Infinity;
  #pollsWithNoAgent = 0;
  #interruptionsSinceSuccess = 0;
  #hasLeft = false;
  #closing: Promise<void> | undefined;

  private constructor(
    link: Link,
    folder: SharedFolder | undefined,
    options: ClusterOptions,
    listener: RunnerListener,
    { guard, slots, findScripts }: ClientHost,
  ) {
    let serial = 0;
    const blobs = new BlobSender(link);
    this.local = new ClientSlots({
      guard,
      slots,
      // The client's slots are not the plan's, so the plan is not asked to respawn an idle worker in one.
      listener: { ...listener, died: (slot, pid, failure) => listener.died(slot, pid, failure, false) },
      addDemand: (countRecords) => this.addDemand(countRecords),
    });
    this.#options = options;
    this.#listener = listener;
    this.#pool = new AgentPool(link, options.schedule ?? 'least-loaded');
    this.#client = {
      link,
      blobs,
      packer: new WorkerPacker(blobs, options, findScripts),
      paths: new DirectPaths(folder),
      lease: new ClientLease(link, (interruption) => this.#onInterruption(interruption)),
      replies: new ReplyReceiver(link, {
        reply: (reply, lastMissingBatch) => this.#acceptReply(reply, lastMissingBatch),
        refused: () => listener.notice('refused a result that is forged or altered'),
        failed: (error) => isPermissionDenied(error) && listener.broke(link.explain(error)),
      }),
      nextSerial: () => ++serial,
    };
  }

  static async start(
    options: ClusterOptions,
    listener: RunnerListener,
    host: ClientHost,
  ): Promise<RemoteRunner> {
    const link = await Link.connect(options);
    let folder: SharedFolder | undefined;
    let runner: RemoteRunner | undefined;
    try {
      await checkServer(link);
      if (options.sharedDir !== undefined) folder = await SharedFolder.create(options.sharedDir, link);
      runner = new RemoteRunner(link, folder, options, listener, host);
      await runner.#join(host.guard);
      return runner;
    } catch (error) {
      await link.close(async () => runner && runner.#leave());
      await folder?.remove();
      throw link.explain(error);
    }
  }

  /** The checks go into a shell script on each agent, since some script files may be the agent's own. */
  prepare(worker: Worker): Promise<Worker> {
    return this.#client.packer.prepare(worker);
  }

  start(request: AttemptRequest, listener: AttemptListener): Attempt {
    const agent = this.#pool.choose(this.#attemptCounts, this.#faults.agentsThatFailed(request));
    if (!agent) {
      listener.ended({ kind: 'deferred', shortage: 'no agent has a slot free' });
      return ENDED_ATTEMPT;
    }
    let hasStarted = false;
    let { range } = request;
    const attempt: RemoteAttempt = new RemoteAttempt(this.#client, agent, request, {
      ...listener,
      started: (pid, agentName) => {
        hasStarted = true;
        listener.started(pid, agentName);
      },
      trimmed: (end) => {
        range = { start: range.start, end };
        listener.trimmed(end);
      },
      ended: (outcome) => {
        this.#attemptsById.delete(attempt.id);
        if (outcome.kind === 'done') this.#stderrTakers.delete(attempt.id);
        else setTimeout(() => this.#stderrTakers.delete(attempt.id), LEASE_MS).unref();
        this.#countAttempt(agent.id, -1);
        if (outcome.kind === 'done') this.#interruptionsSinceSuccess = 0;
        listener.ended(this.#judge(outcome, agent, { ...request, range }, hasStarted));
      },
    });
    this.#attemptsById.set(attempt.id, attempt);
    this.#stderrTakers.set(attempt.id, listener.stderr);
    this.#countAttempt(agent.id, 1);
    return attempt;
  }

  addDemand(countRecords: (enough: number) => Promise<number>): () => void {
    return this.#launcher?.addJob(countRecords) ?? ((): void => {});
  }

  /** An agent starts a persistent worker by itself, when a work needs one. */
  respawn(): void {}

  /** An agent retires a client's persistent workers when that client leaves. */
  retire(): void {}

  async close(how: 'finish' | 'ask' | 'force'): Promise<void> {
    if (how !== 'finish') this.#cancelled.abort();
    this.#closing ??= this.#close();
    await Promise.all([this.local.close(how), this.#closing]);
  }

  get #attempts(): RemoteAttempt[] {
    return [...this.#attemptsById.values()];
  }

  get #shouldTerminate(): boolean {
    return this.#options.terminate === true && !this.#cancelled.signal.aborted;
  }

  async #join(guard: Guard): Promise<void> {
    const { link, lease } = this.#client;
    // We join before we read the roster, so that either we see a termination or the termination sees us.
    await lease.renew();
    const roster = await readRoster(link);
    if (roster.termination) throw terminatingError(link);
    if (this.#options.launch !== undefined) {
      const { AgentLauncher } = await import('./agent-launcher.js');
      this.#launcher = new AgentLauncher(link, this.#options, guard, this.#listener);
    } else if (roster.unverifiedCount > 0 && roster.agents.length === 0) {
      throw new GangsawError(`no agent can be used: ${describeUnverified(roster.unverifiedCount)}`);
    }
    await this.#acceptRoster(roster);
    this.#poller = new Poller(
      () => this.#poll(),
      (failingMs, error) => this.#onPollsFailing(failingMs, error),
    );
  }

  async #leave(): Promise<void> {
    const { link, lease, replies } = this.#client;
    this.#hasLeft = true;
    lease.close();
    replies.close();
    // The answer comes behind those to the deletions that tell the agents to stop.
    await link.bulk.ping();
    await removeMember(link, link.id);
  }

  async #close(): Promise<void> {
    for (const attempt of this.#attempts) attempt.stop();
    // An agent that came after the termination would be left running.
    for (let waitedMs = 0; waitedMs < LATE_AGENTS_WAIT_MS; waitedMs += POLL_MS) {
      if (!this.#shouldTerminate || !this.#launcher?.hasPendingLaunches) break;
      await sleep(POLL_MS);
    }
    await this.#poller?.stop();
    this.#launcher?.close();
    await this.#client.link.close(() => this.#leave());
    await this.#client.paths.folder?.remove();
    if (this.#shouldTerminate) await this.#terminateCluster();
  }

  async #terminateCluster(): Promise<void> {
    const link = await Link.connect(this.#options);
    try {
      await terminate(link, (text) => this.#listener.notice(text), this.#cancelled.signal);
    } finally {
      await link.close();
    }
  }

  async #poll(): Promise<void> {
    if (this.#hasLeft) return;
    const { link, lease } = this.#client;
    // A failed renewal is not counted, so the next poll tries it again, and fails too while the cause lasts.
    if (steadyMs() - this.#lastRenewalMs >= RENEWAL_MS) await this.#renew();
    this.#pollCount++;
    link.gatherCommands();
    const [roster] = await Promise.all([
      readRoster(link),
      ...dueInTurn(this.#attempts, this.#pollCount, Infinity).map((attempt) => attempt.poll()),
    ]);
    // Agents may be missing because Redis has restarted, which only a renewal can tell.
    if (roster.agents.length < this.#pool.agentCount) await lease.renew();
    await this.#acceptRoster(roster);
    await this.#moveStuckWorks();
    if (!lease.isRecovering) await this.#launcher?.reconcile(roster);
    if (!roster.termination) return;
    const areJobsDone = this.#listener.closing(terminatingError(link));
    // The termination waits for every client, so one that is idle leaves now.
    if (areJobsDone && !this.#closing) await this.#leave();
  }

  async #renew(): Promise<void> {
    const { link, lease, blobs } = this.#client;
    const attempts = this.#attempts;
    const beganMs = steadyMs();
    link.gatherCommands();
    await Promise.all([
      lease.renew(),
      blobs.renew(attempts.flatMap((attempt) => attempt.blobs)),
      ...dueInTurn(attempts, this.#renewalCount, RENEWAL_TURNS_MAX).map((attempt) => attempt.renew()),
      ...attempts.map((attempt) => attempt.renewKeysIfOverdue()),
    ]);
    this.#renewalCount++;
    this.#lastRenewalMs = beganMs;
  }

  #onPollsFailing(failingMs: number, error: unknown): void {
    const { link } = this.#client;
    if (isPermissionDenied(error) || (isOutOfMemory(error) && failingMs >= OUT_OF_MEMORY_MS_MAX)) {
      this.#listener.broke(link.explain(error));
    } else if (failingMs >= SILENCE_MS_MAX) {
      const cause = error ? reasonOf(error) : `no answer for ${formatDuration(SILENCE_MS_MAX)}`;
      this.#listener.broke(new GangsawError(`lost the cluster at ${link.serverName}: ${cause}`));
    } else if (failingMs >= SILENCE_NOTICE_MS) {
      this.#listener.notice(`no answer from ${link.serverName}; trying again`);
    }
  }

  async #acceptRoster({ agents, unverifiedCount }: Roster): Promise<void> {
    const { link, lease } = this.#client;
    const queued = this.#attempts.filter(({ wasQueued }) => wasQueued);
    await this.#pool.update(agents, countByAgent(queued));
    this.#reportCapacity();
    for (const attempt of this.#attempts)
      if (!this.#pool.has(attempt.agent.id)) attempt.failAsAgentLost('died, froze or was cut off');
    if (unverifiedCount > 0)
      this.#listener.notice(`${describeUnverified(unverifiedCount)}, and will not be used`);
    const needsUsersAgent = this.#pool.slotCount === 0 && !this.#launcher && !lease.isRecovering;
    this.#pollsWithNoAgent = needsUsersAgent ? this.#pollsWithNoAgent + 1 : 0;
    if (this.#pollsWithNoAgent === NO_AGENT_NOTICE_POLLS)
      this.#listener.notice(
        `waiting for an agent; start one with: gangsaw agent --cluster ${link.serverName}`,
      );
  }

  #countAttempt(agentId: string, change: 1 | -1): void {
    this.#attemptCounts.set(agentId, (this.#attemptCounts.get(agentId) ?? 0) + change);
  }

  /** Notes what an attempt's outcome shows of its agent, and gives the outcome to report. */
  #judge(outcome: Outcome, agent: NamedAgent, request: AttemptRequest, hasStarted: boolean): Outcome {
    if (outcome.kind === 'done') this.#faults.noteSuccess(request, agent);
    if (outcome.kind === 'done' || outcome.kind === 'deferred') return outcome;
    if (outcome.failure.kind === 'clusterInterrupted') return outcome;
    this.#faults.noteFailure(request, agent, describeFailure(outcome.failure));
    const failedOn = this.#faults.agentsThatFailed(request);
    if (!this.#pool.hasAgentBesides(failedOn)) return outcome;
    return withSecondOpinion({ request, outcome, hasStarted, isFirstFailure: failedOn.length === 1 });
  }

  #setAside({ id, name }: NamedAgent, cause: string): void {
    // An agent that has died needs no setting aside.
    if (!this.#pool.has(id) || !this.#pool.setAside(id)) return;
    this.#listener.notice(`agent ${name} is set aside, since it fails works that others finish (${cause})`);
    this.#reportCapacity();
  }

  #reportCapacity(): void {
    if (this.#pool.slotCount === this.#reportedSlots) return;
    this.#reportedSlots = this.#pool.slotCount;
    this.#listener.capacity(this.#reportedSlots);
  }

  /** A work may wait for hours behind another client's. It is placed again once a slot is free elsewhere. */
  async #moveStuckWorks(): Promise<void> {
    const moving: RemoteAttempt[] = [];
    for (const attempt of this.#attempts.filter(({ isStuckInQueue }) => isStuckInQueue)) {
      const freeSlotCount = this.#pool.countFreeSlots(
        this.#attemptCounts,
        this.#faults.agentsThatFailed(attempt.request),
      );
      if (freeSlotCount > moving.length) moving.push(attempt);
    }
    await Promise.all(moving.map((attempt) => attempt.withdrawFromQueue()));
  }

  #onInterruption({ cause, lostKeys }: Interruption): void {
    if (lostKeys) {
      // The agents' keys may be gone too, so no work is placed until the roster has been read again.
      this.#pool.clear();
      this.#reportCapacity();
    }
    if (this.#attemptsById.size === 0) return;
    this.#interruptionsSinceSuccess++;
    if (this.#interruptionsSinceSuccess >= INTERRUPTIONS_IN_A_ROW_MAX) {
      const giveUp = `giving up after ${INTERRUPTIONS_IN_A_ROW_MAX} interruptions with no work done`;
      this.#listener.broke(new GangsawError(`${cause}; ${giveUp}`));
    } else if (lostKeys) {
      for (const attempt of this.#attempts) attempt.failAsInterrupted(cause);
    }
  }

  #acceptReply(reply: AgentReply, lastMissingBatch: number): void {
    if (reply.kind === 'stderr') this.#passOnStderr(Buffer.from(reply.base64Lines, 'base64'), reply.workId);
    else if (reply.kind === 'notice') this.#listener.notice(reply.text);
    else this.#attemptsById.get(reply.workId)?.acceptReply(reply, lastMissingBatch);
  }

  #passOnStderr(lines: Buffer, workId: string | undefined): void {
    const take = workId === undefined ? undefined : this.#stderrTakers.get(workId);
    if (take) take(lines);
    else this.#listener.stderr(lines);
  }
}

/** The number of turns is a power of two, so that no attempt misses its turn as that number changes. */
function dueInTurn(attempts: readonly RemoteAttempt[], turn: number, turnsMax: number): RemoteAttempt[] {
  let turns = 1;
  while (turns < turnsMax && turns * ATTEMPTS_PER_TURN < attempts.length) turns *= 2;
  return attempts.filter(({ pollOffset }) => pollOffset % turns === turn % turns);
}

function countByAgent(attempts: readonly RemoteAttempt[]): WorkCounts {
  const counts = new Map<string, number>();
  for (const { agent } of attempts) counts.set(agent.id, (counts.get(agent.id) ?? 0) + 1);
  return counts;
}

function terminatingError({ serverName }: Link): GangsawError {
  return new GangsawError(`the cluster at ${serverName} is terminating, and takes no new jobs`);
}
