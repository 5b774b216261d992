import { randomUUID } from 'node:crypto';
import { GangsawError } from '../../model/errors.js';
import { steadyMs } from '../../model/time.js';
import type { Guard } from '../../posix/processes/guard.js';
import { describeUnverified, type Roster } from '../wire/roster.js';
import { TICKET_TTL_MS, countTickets, offerTicket, withdrawTicket } from '../wire/tickets.js';
import { LEASE_MS, RENEW_MS, type Presence } from '../wire/wire.js';
import type { ClientContext } from './client-context.js';
import { LaunchCommand } from './launch-command.js';

const AGENTS_MAX_DEFAULT = 16;
const FAILURES_IN_A_ROW_MAX = 3;
const RELAUNCH_DELAY_MS = 1000;
const WAIT_NOTICE_MS = 5000;
/** The run ends after this many polls at which only agents that we cannot verify have come. */
const UNVERIFIED_POLLS_MAX = 8;
/** An agent that has died is off the roster within this time. */
const DEPARTURE_MS = LEASE_MS + RENEW_MS;

interface Launch {
  readonly ticket: string;
  readonly sealedTicket: string;
  readonly command: LaunchCommand;
  readonly startedMs: number;
}

/**
 * A launch command that ended badly: either it failed to start an agent, or it ended along with its agent.
 */
interface BadExit {
  readonly launch: Launch;
  readonly description: string;
  readonly atMs: number;
}

/** Runs `--launch` for as many agents as the jobs' records call for, and again for those that die. */
export class AgentLauncher {
  readonly #client: ClientContext;
  readonly #guard: Guard;
  readonly #recordsPerAgent: number;
  readonly #agentsMax: number;
  readonly #commands: LaunchCommand[] = [];
  /** The launches whose ticket no agent on the roster has shown yet, oldest first. */
  readonly #pendingByTicket = new Map<string, Launch>();
  /** The agents on the roster that showed one of our tickets. */
  readonly #arrivedIds = new Set<string>();
  #lastArrivalMs = -Infinity;
  /** When such agents left the roster, for those that have not yet been matched with a bad exit. */
  #departureTimesMs: number[] = [];
  /** The bad exits that have not been judged yet. */
  readonly #badExits = new Set<BadExit>();
  #unverifiedPolls = 0;
  #recordCount = 0;
  #openJobCount = 0;
  #failuresInARow = 0;
  #lastFailure = { atMs: -Infinity, description: '' };

  constructor(client: ClientContext, guard: Guard) {
    this.#client = client;
    this.#guard = guard;
    this.#recordsPerAgent = client.options.recordsPerAgent ?? 1;
    this.#agentsMax = client.options.maxAgents ?? AGENTS_MAX_DEFAULT;
  }

  get hasPendingLaunches(): boolean {
    return this.#pendingByTicket.size > 0;
  }

  /** Counts a job's records towards the number of agents needed. Call the result when the job closes. */
  addJob(countRecords: (enough: number) => Promise<number>): () => void {
    this.#openJobCount++;
    // An input that cannot be read fails its own job.
    const counting = countRecords(this.#recordsPerAgent * this.#agentsMax).catch(() => 1);
    void counting.then((count) => (this.#recordCount += count));
    return () => this.#openJobCount--;
  }

  /** Takes in a new roster, and launches the agents that are missing from it. */
  async reconcile({ agents, unverifiedCount }: Roster): Promise<void> {
    this.#noteArrivalsAndDepartures(agents);
    await this.#judgeBadExits();
    for (const { ticket, startedMs } of this.#pendingByTicket.values()) {
      if (steadyMs() - startedMs > TICKET_TTL_MS)
        await this.#fail(ticket, 'no agent came within ten minutes');
    }
    if (agents.length === 0) await this.#explainWait(unverifiedCount);
    if (this.#openJobCount === 0) this.#recordCount = 0;
    else await this.#launchMissing(agents);
  }

  close(): void {
    for (const command of this.#commands.splice(0)) command.close();
  }

  #noteArrivalsAndDepartures(agents: readonly Presence[]): void {
    for (const { id, ticket } of agents) {
      if (ticket === undefined || !this.#pendingByTicket.has(ticket)) continue;
      this.#pendingByTicket.delete(ticket);
      this.#arrivedIds.add(id);
      this.#lastArrivalMs = steadyMs();
      this.#failuresInARow = 0;
    }
    const presentIds = new Set(agents.map(({ id }) => id));
    for (const id of this.#arrivedIds) {
      if (presentIds.has(id)) continue;
      this.#arrivedIds.delete(id);
      this.#departureTimesMs.push(steadyMs());
    }
  }

  /**
   * Agents take tickets in any order, so a ticket does not show which command started an agent. A bad exit is
   * taken for an agent's death if a launched agent leaves the roster at about that time, and else for a
   * failure.
   */
  async #judgeBadExits(): Promise<void> {
    this.#departureTimesMs = this.#departureTimesMs.filter((atMs) => steadyMs() - atMs < DEPARTURE_MS);
    for (const exit of this.#badExits) {
      const mayHaveStartedAgent = this.#lastArrivalMs > exit.launch.startedMs;
      const endedWithAgent = mayHaveStartedAgent && this.#departureTimesMs.length > 0;
      const departureMayFollow = mayHaveStartedAgent && steadyMs() - exit.atMs < DEPARTURE_MS;
      if (!endedWithAgent && departureMayFollow) continue;
      this.#badExits.delete(exit);
      if (endedWithAgent) this.#departureTimesMs.shift();
      else await this.#failLaunch(exit);
    }
  }

  /**
   * If another launch's agent took the failed launch's ticket, then the newest ticket is the one left over.
   */
  async #failLaunch({ launch, description }: BadExit): Promise<void> {
    const pendingTickets = [...this.#pendingByTicket.keys()];
    const leftOver = pendingTickets.includes(launch.ticket) ? launch.ticket : pendingTickets.at(-1);
    if (leftOver !== undefined) await this.#fail(leftOver, description);
  }

  async #fail(ticket: string, description: string): Promise<void> {
    const launch = this.#pendingByTicket.get(ticket);
    this.#pendingByTicket.delete(ticket);
    this.#failuresInARow++;
    this.#lastFailure = { atMs: steadyMs(), description };
    this.#client.listener.notice(description);
    if (launch) await withdrawTicket(this.#client.link, launch.sealedTicket);
  }

  async #launchMissing(agents: readonly Presence[]): Promise<void> {
    if (steadyMs() - this.#lastFailure.atMs < RELAUNCH_DELAY_MS) return;
    const upOrComing = agents.filter(({ slots }) => slots > 0).length + this.#pendingByTicket.size;
    if (this.#failuresInARow >= FAILURES_IN_A_ROW_MAX) {
      const { description } = this.#lastFailure;
      if (upOrComing === 0)
        this.#client.listener.broke(new GangsawError(`cannot launch an agent: ${description}`));
      return;
    }
    const forRecords = Math.ceil(this.#recordCount / this.#recordsPerAgent);
    const needed = Math.min(this.#agentsMax, Math.max(1, forRecords));
    for (let count = upOrComing; count < needed; count++) await this.#launch();
  }

  async #launch(): Promise<void> {
    const ticket = randomUUID();
    const sealedTicket = await offerTicket(this.#client.link, ticket);
    const number = this.#commands.length + 1;
    const command = new LaunchCommand(this.#client.options, number, this.#guard, (description) =>
      this.#badExits.add({ launch, description, atMs: steadyMs() }),
    );
    const launch: Launch = { ticket, sealedTicket, command, startedMs: steadyMs() };
    this.#commands.push(command);
    this.#pendingByTicket.set(ticket, launch);
  }

  /** Says why the run has no agent yet, and ends the run if the agents that came have another secret. */
  async #explainWait(unverifiedCount: number): Promise<void> {
    const [oldest] = this.#pendingByTicket.values();
    if (!oldest) return;
    if (steadyMs() - oldest.startedMs > WAIT_NOTICE_MS)
      this.#client.listener.notice(oldest.command.withLastStderrLine('waiting for a launched agent'));
    if (unverifiedCount < this.#pendingByTicket.size) return;
    if ((await countTickets(this.#client.link)) > 0) return;
    this.#unverifiedPolls++;
    if (this.#unverifiedPolls <= UNVERIFIED_POLLS_MAX) return;
    const why = describeUnverified(unverifiedCount);
    this.#client.listener.broke(new GangsawError(`the launched agents cannot be used: ${why}`));
  }
}
