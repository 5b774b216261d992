import { failureOf, type Failure } from '../model/failure.js';
import type { Attempt, AttemptListener, Order, Outcome, Progress } from '../model/ports.js';
import { steadyMs } from '../model/time.js';
import type { ClientLease } from './client-lease.js';
import type { Link } from './link.js';
import { relayInto, wholeChunksOf, type Relay } from './output-relay.js';
import { Parcel, Spoilt } from './parcel.js';
import { RemoteFeed } from './remote-feed.js';
import type { ReplyReceiver } from './reply-receiver.js';
import type { Exporter } from './shipping.js';
import { CLIENT_TTL_MS, KEYS, type Presence, type AgentReply, type WorkMessage } from './wire.js';

/**
 * An agent's last reply may still be on its way when BullMQ has already removed the job. The wait for it is counted in
 * renewals, so that time for which this process was stopped or cut off is no part of it.
 */
const VANISHED_RENEWALS = 4;
const STUCK_MS = 1000;
/** BullMQ's own `remove` also succeeds for a job that has run and gone. */
const UNQUEUE = "return redis.call('lrem', KEYS[1], 1, ARGV[1]) == 1 and redis.call('del', KEYS[2])";

export interface Client {
  readonly link: Link;
  readonly exporter: Exporter;
  readonly lease: ClientLease;
  readonly replies: ReplyReceiver;
  nextSerial(): number;
}

/** One attempt on an agent, as its client sees it. Once it has ended, nothing that the agent says of it is heard. */
export class RemoteAttempt implements Attempt {
  readonly id: string;
  readonly agent: Presence;
  readonly #client: Client;
  readonly #order: Order;
  readonly #listener: AttemptListener;
  readonly #beganMs = Date.now();
  readonly #fed = new AbortController();
  readonly #over = new AbortController();
  readonly #feed: RemoteFeed;
  readonly #relay: Relay;
  /** As the agent last told it. */
  #progress: Progress = { consumed: 0, produced: 0 };
  /** Set once the worker is done, and only its output is still to come. */
  #readTo: number | undefined;
  #fileKeys: string[] = [];
  #queuedMs: number | undefined;
  #started = false;
  #unexplainedLoss: Outcome | undefined;
  #isReported = false;
  /** Renewals since the last sign of life, and how much output had come by then. */
  #misses = 0;
  #receivedBytes = 0;

  constructor(client: Client, agent: Presence, order: Order, listener: AttemptListener) {
    this.id = `${client.link.id}-${client.nextSerial()}`;
    this.agent = agent;
    this.#client = client;
    this.#order = order;
    this.#listener = listener;
    this.#feed = new RemoteFeed(new Parcel(client.link, KEYS.input(this.id)), order, this.#fed.signal);
    this.#relay = relayInto(order.output, new Parcel(client.link, KEYS.output(this.id)), this.#over.signal);
    this.#send().catch((error: unknown) => this.#fail(error, 'was sent'));
  }

  /** It is on the agent's queue, and so counts in that queue's length. */
  get queued(): boolean {
    return this.#queuedMs !== undefined;
  }

  progress(): Progress {
    const { range, output } = this.#order;
    if (this.#readTo !== undefined)
      return { consumed: this.#readTo - range.start, produced: output.size, waiting: true };
    return {
      ...this.#progress,
      waiting: this.#progress.waiting || this.#client.replies.isPaused,
      consumed: Math.max(this.#progress.consumed, this.#feed.readTo - range.start),
    };
  }

  trim(keepShare: number): void {
    this.#feed.trim(keepShare);
  }

  stop(): void {
    this.#end({ kind: 'deferred' });
    // The search for the cause of a loss waits for Redis, and a stop must not.
    if (this.#unexplainedLoss) this.#report(this.#unexplainedLoss);
  }

  hear(reply: Extract<AgentReply, { work: string }>, lastMissingBatch: number): void {
    if (this.#over.signal.aborted) return;
    if (reply.kind === 'posted') this.#listener.posted(reply.message);
    else if (reply.kind === 'ended' && lastMissingBatch >= reply.firstBatch)
      this.lose('sent replies that went missing in Redis');
    else if (reply.kind === 'ended')
      this.#collect(reply).catch((error: unknown) => this.#fail(error, 'sent'));
    else if (!this.#started) {
      this.#started = true;
      this.#feed.hurry();
      this.#listener.started(reply.pid, this.agent.name);
    }
  }

  /** Reads the worker's progress, and fetches the output that it tells of. */
  async look(): Promise<void> {
    if (!this.queued) return;
    const { redis, signer } = this.#client.link;
    const key = KEYS.wanted(this.id);
    this.#progress = signer.open<Progress>(key, await redis.get(key)) ?? this.#progress;
    this.#relay(wholeChunksOf(this.#progress.produced)).catch((error: unknown) => this.#fail(error, 'sent'));
  }

  /** Keeps its keys alive, and gives it up if BullMQ's lock on it has lapsed or the job has gone with no answer. */
  async renew(): Promise<void> {
    const { redis } = this.#client.link;
    const commands = redis
      .pipeline()
      .exists(KEYS.queue(this.agent.id, this.#started ? `${this.id}:lock` : this.id));
    for (const key of [...this.#keys, ...this.#fileKeys]) commands.pexpire(key, CLIENT_TTL_MS);
    const [[, held] = []] = (await commands.exec()) ?? [];
    const { size } = this.#order.output;
    if (held === 1 || !this.queued || this.#client.replies.isPaused || size > this.#receivedBytes)
      [this.#misses, this.#receivedBytes] = [0, size];
    else if (++this.#misses >= VANISHED_RENEWALS) this.lose('let go of the work with no answer');
  }

  /** Whether it has lain on its agent's queue for long enough to be better off elsewhere. */
  get isStuck(): boolean {
    return !this.#started && steadyMs() - (this.#queuedMs ?? Infinity) > STUCK_MS;
  }

  /** Gives the work back, unless the agent has taken it off the queue. */
  async unqueue(): Promise<void> {
    const keys = ['wait', this.id].map((part) => KEYS.queue(this.agent.id, part));
    if ((await this.#client.link.redis.eval(UNQUEUE, 2, ...keys, this.id)) === 1) this.stop();
  }

  lose(how: string): void {
    this.#endAsLost({ kind: 'agentLost', agent: this.agent.name, how });
  }

  interrupt(cause: string): void {
    this.#endAsLost({ kind: 'clusterInterrupted', cause });
  }

  #endAsLost(failure: Failure): void {
    // Once it has been sent, there is no knowing that it did not run.
    this.#end(this.queued ? { kind: 'failed', failure } : { kind: 'deferred' });
  }

  get #keys(): string[] {
    return [KEYS.wanted(this.id), KEYS.input(this.id), KEYS.output(this.id)];
  }

  async #send(): Promise<void> {
    const { link, exporter } = this.#client;
    const { header, path, attempt, layout, line, timeoutMs } = this.#order;
    const { worker, keys } = await exporter.export(this.#order.worker);
    if (this.#fed.signal.aborted) return;
    this.#fileKeys = keys;
    const [id, client] = [this.id, link.id];
    const range = { start: this.#order.range.start, end: this.#feed.announcedEnd };
    const wanted = link.bulk
      .set(KEYS.wanted(id), '', 'PX', CLIENT_TTL_MS)
      .catch((error: unknown) => this.#fail(error, 'was sent'));
    await this.#feed.run({
      begun: async () => {
        // The agent looks for this key first.
        await wanted;
        if (this.#fed.signal.aborted) return;
        const about = { worker, path, range, attempt, headerBytes: header.length, layout, line, timeoutMs };
        this.#queuedMs = steadyMs();
        await link.send(
          this.agent.id,
          { id, client, serial: this.#client.nextSerial(), ...about } satisfies WorkMessage,
          id,
        );
      },
      trimmed: (at) => this.#listener.trimmed(at),
    });
  }

  async #collect({ outcome, readTo, outputBytes }: Extract<AgentReply, { kind: 'ended' }>): Promise<void> {
    if (outcome.kind !== 'done') return this.#end(outcome);
    if (this.#readTo !== undefined) return;
    this.#readTo = readTo;
    this.#fed.abort();
    // Someone with Redis and no secret could have put back the chunks that a trim took.
    if (outcome.unreadFrom === undefined ? readTo !== this.#feed.end : readTo > this.#feed.end)
      return this.lose('was sent bytes that had been taken back');
    await this.#relay(outputBytes);
    this.#end(outcome);
  }

  #fail(error: unknown, verb: 'sent' | 'was sent'): void {
    if (error instanceof Spoilt) this.lose(`${verb} ${error.message}`);
    else this.#end({ kind: 'failed', failure: failureOf(this.#client.link.explain(error)) });
  }

  #end(outcome: Outcome): void {
    if (this.#over.signal.aborted) return;
    this.#fed.abort();
    this.#over.abort();
    // That also tells the agent to stop.
    this.#client.link.bulk.unlink(this.#keys).catch(() => {});
    if (outcome.kind === 'failed' && outcome.failure.kind === 'agentLost') void this.#reportLoss(outcome);
    else this.#report(outcome);
  }

  /** The agent is blamed only once it is known that neither Redis nor this client was the cause. */
  async #reportLoss(agentsFault: Outcome): Promise<void> {
    this.#unexplainedLoss = agentsFault;
    const interruption = await this.#client.lease.interruptionSince(this.#beganMs);
    if (!interruption) return this.#report(agentsFault);
    const { cause } = interruption;
    this.#report({ kind: 'failed', failure: { kind: 'clusterInterrupted', cause } });
  }

  #report(outcome: Outcome): void {
    if (this.#isReported) return;
    this.#isReported = true;
    this.#listener.ended(outcome);
  }
}
