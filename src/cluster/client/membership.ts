import { setTimeout as sleep } from 'node:timers/promises';
import { GangsawError, reasonOf } from '../../model/errors.js';
import { steadyMs } from '../../model/time.js';
import { formatDuration } from '../../model/units.js';
import type { Guard } from '../../posix/processes/guard.js';
import type { Link } from '../wire/link.js';
import { Poller } from '../wire/poller.js';
import { isOutOfMemory, isPermissionDenied } from '../wire/redis-errors.js';
import { describeUnverified, readRoster, removeMember, type Roster } from '../wire/roster.js';
import { POLL_MS, SILENCE_MS_MAX } from '../wire/wire.js';
import type { AgentLauncher } from './agent-launcher.js';
import type { ClientContext } from './client-context.js';
import type { Dispatcher } from './dispatcher.js';
import type { RemoteAttempt } from './remote-attempt.js';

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

/** Keeps a client in its cluster. Until it leaves, it renews the client's keys and follows the roster. */
export class Membership {
  /** Set under --launch. */
  launcher: AgentLauncher | undefined;
  readonly #client: ClientContext;
  readonly #dispatcher: Dispatcher;
  #poller: Poller | undefined;
  #pollCount = 0;
  #renewalCount = 0;
  #lastRenewalMs = -Infinity;
  #pollsWithNoAgent = 0;
  #hasLeft = false;
  #isClosing = false;

  constructor(client: ClientContext, dispatcher: Dispatcher) {
    this.#client = client;
    this.#dispatcher = dispatcher;
  }

  async join(guard: Guard): Promise<void> {
    const { link, lease, options } = this.#client;
    // We join before we read the roster, so that either we see a termination or the termination sees us.
    await lease.renew();
    const roster = await readRoster(link);
    if (roster.termination) throw terminatingError(link);
    if (options.launch !== undefined) {
      const { AgentLauncher } = await import('./agent-launcher.js');
      this.launcher = new AgentLauncher(this.#client, guard);
    } else if (roster.unverifiedCount > 0 && roster.agents.length === 0) {
      throw new GangsawError(`no agent can be used: ${describeUnverified(roster.unverifiedCount)}`);
    }
    await this.#acceptRoster(roster);
    this.#poller = new Poller(
      () => this.#poll(),
      (failingMs, error) => this.#onPollsFailing(failingMs, error),
    );
  }

  async leave(): Promise<void> {
    const { link, lease, replies } = this.#client;
    this.#hasLeft = true;
    lease.close();
    replies.close();
    // The answer comes behind those to the deletions that tell the agents to stop.
    await link.bulk.ping();
    await removeMember(link, link.id);
  }

  async close(shouldTerminate: () => boolean): Promise<void> {
    this.#isClosing = true;
    // An agent that came after the termination would be left running.
    for (let waitedMs = 0; waitedMs < LATE_AGENTS_WAIT_MS; waitedMs += POLL_MS) {
      if (!shouldTerminate() || !this.launcher?.hasPendingLaunches) break;
      await sleep(POLL_MS);
    }
    await this.#poller?.stop();
    this.launcher?.close();
    await this.#client.link.close(() => this.leave());
  }

  async #poll(): Promise<void> {
    if (this.#hasLeft) return;
    const { link, lease, listener } = this.#client;
    // A failed renewal is not counted, so the next poll tries it again, and fails too while the cause lasts.
    if (steadyMs() - this.#lastRenewalMs >= RENEWAL_MS) await this.#renew();
    this.#pollCount++;
    link.gatherCommands();
    const [roster] = await Promise.all([
      readRoster(link),
      ...dueInTurn(this.#dispatcher.attempts, this.#pollCount, Infinity).map((attempt) => attempt.poll()),
    ]);
    // Agents may be missing because Redis has restarted, which only a renewal can tell.
    if (roster.agents.length < this.#dispatcher.pool.agentCount) await lease.renew();
    await this.#acceptRoster(roster);
    await this.#dispatcher.moveStuckWorks();
    if (!lease.isRecovering) await this.launcher?.reconcile(roster);
    if (!roster.termination) return;
    const areJobsDone = listener.closing(terminatingError(link));
    // The termination waits for every client, so one that is idle leaves now.
    if (areJobsDone && !this.#isClosing) await this.leave();
  }

  async #renew(): Promise<void> {
    const { link, lease, blobs } = this.#client;
    const { attempts } = this.#dispatcher;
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
    const { link, listener } = this.#client;
    if (isPermissionDenied(error) || (isOutOfMemory(error) && failingMs >= OUT_OF_MEMORY_MS_MAX)) {
      listener.broke(link.explain(error));
    } else if (failingMs >= SILENCE_MS_MAX) {
      const cause = error ? reasonOf(error) : `no answer for ${formatDuration(SILENCE_MS_MAX)}`;
      listener.broke(new GangsawError(`lost the cluster at ${link.serverName}: ${cause}`));
    } else if (failingMs >= SILENCE_NOTICE_MS) {
      listener.notice(`no answer from ${link.serverName}; trying again`);
    }
  }

  async #acceptRoster({ agents, unverifiedCount }: Roster): Promise<void> {
    const { lease, listener } = this.#client;
    await this.#dispatcher.acceptAgents(agents);
    if (unverifiedCount > 0) listener.notice(`${describeUnverified(unverifiedCount)}, and will not be used`);
    const needsUsersAgent = this.#dispatcher.pool.slotCount === 0 && !this.launcher && !lease.isRecovering;
    this.#pollsWithNoAgent = needsUsersAgent ? this.#pollsWithNoAgent + 1 : 0;
    if (this.#pollsWithNoAgent === NO_AGENT_NOTICE_POLLS)
      listener.notice(
        'waiting for an agent; start `gangsaw agent` with the same --cluster and GANGSAW_SECRET',
      );
  }
}

/** The number of turns is a power of two, so that no attempt misses its turn as that number changes. */
function dueInTurn(attempts: readonly RemoteAttempt[], turn: number, turnsMax: number): RemoteAttempt[] {
  let turns = 1;
  while (turns < turnsMax && turns * ATTEMPTS_PER_TURN < attempts.length) turns *= 2;
  return attempts.filter(({ pollOffset }) => pollOffset % turns === turn % turns);
}

function terminatingError({ serverName }: Link): GangsawError {
  return new GangsawError(`the cluster at ${serverName} is terminating, and takes no new jobs`);
}
