import { randomInt } from 'node:crypto';
import { reasonOf } from '../../model/errors.js';
import { failureOf, type Failure } from '../../model/failure.js';
import { invariant } from '../../model/invariant.js';
import {
  hasOutput,
  type Attempt,
  type AttemptListener,
  type AttemptRequest,
  type Outcome,
  type Progress,
} from '../../model/ports.js';
import type { Range } from '../../model/range.js';
import { steadyMs } from '../../model/time.js';
import type { Blob } from '../wire/blobs.js';
import { ChunkChannel } from '../wire/chunk-channel.js';
import { outputReceiver, type OutputRelay } from '../wire/output-relay.js';
import { TransferError } from '../wire/transfer-error.js';
import { TrimOrderSender } from '../wire/trim-orders.js';
import {
  CLIENT_TTL_MS,
  KEYS,
  type AgentsProgress,
  type BlobId,
  type DirectRead,
  type EndedReply,
  type PackedWorker,
  type WorkReply,
} from '../wire/wire.js';
import type { FeedListener, WorkFeed } from '../wire/work-feed.js';
import type { RemoteAgent } from './agent-pool.js';
import type { ClientContext } from './client-context.js';
import { RemoteFeed } from './remote-feed.js';

/**
 * A work may be off its agent's queue while its last reply or its output is still on the way. The wait for
 * those is counted in renewals, so that it leaves out any time for which this process was stopped or cut off.
 */
const SILENT_RENEWALS_MAX = 4;
/** A work that has waited on an agent's queue for this long is moved, if another agent has a free slot. */
const STUCK_MS = 1000;
const KEYS_OVERDUE_MS = CLIENT_TTL_MS * 0.4;

type State =
  /** The worker's files and the first chunk are being sent. No agent can have seen the work. */
  | { kind: 'uploading' }
  | { kind: 'queued'; sinceMs: number }
  | { kind: 'running' }
  /** The worker has exited, having read up to `readTo`, and the rest of its output is on the way. */
  | { kind: 'collecting'; readTo: number; isFromFile: boolean }
  /** The attempt is lost. `outcome` blames the agent, and is held back while we ask whether that is fair. */
  | { kind: 'diagnosing'; outcome: Outcome }
  | { kind: 'ended' };

/**
 * One attempt on an agent, as its client sees it.
 * Once it has ended, the agent's replies about it are ignored.
 */
export class RemoteAttempt implements Attempt {
  readonly id: string;
  /** Spreads a client's attempts evenly over its polls. */
  readonly pollOffset = randomInt(2 ** 16);
  readonly agent: RemoteAgent;
  readonly request: AttemptRequest;
  /** The blobs that the work needs, which must be renewed while it is out. */
  readonly blobs: Blob[] = [];
  /** The request's range, as it is after any trim. */
  range: Range;
  hasStarted = false;
  readonly #client: ClientContext;
  readonly #listener: AttemptListener;
  readonly #beganMs = Date.now();
  readonly #inputStopped = new AbortController();
  readonly #outputStopped = new AbortController();
  readonly #receiveOutput: OutputRelay;
  /** Unset until it is settled how the input gets to the agent. */
  #feed: WorkFeed | undefined;
  /** Set where the agent reads the input itself. */
  #direct: DirectRead | undefined;
  #state: State = { kind: 'uploading' };
  #agentsProgress: AgentsProgress = { consumed: 0, produced: 0, sentBytes: 0 };
  /** Renewals in a row at which the work was off its queue, and no output had come. */
  #silentRenewals = 0;
  #outputBytesAtRenewal = 0;
  #keysRenewedMs = steadyMs();

  constructor(client: ClientContext, agent: RemoteAgent, request: AttemptRequest, listener: AttemptListener) {
    this.id = `${client.link.id}-${client.nextSerial()}`;
    this.agent = agent;
    this.#client = client;
    this.request = request;
    this.range = request.range;
    this.#listener = listener;
    const output = new ChunkChannel(client.link, KEYS.output(this.id));
    this.#receiveOutput = outputReceiver(request.output, output, this.#outputStopped.signal);
    this.#send().catch((error: unknown) => this.#fail(error, 'input'));
  }

  /** False only while the work is being uploaded, and so is not yet part of its queue's load. */
  get wasQueued(): boolean {
    return this.#state.kind !== 'uploading';
  }

  get isStuckInQueue(): boolean {
    return this.#state.kind === 'queued' && steadyMs() - this.#state.sinceMs > STUCK_MS;
  }

  progress(): Progress {
    const { range, output } = this.request;
    if (this.#state.kind === 'collecting')
      return { consumed: this.#state.readTo - range.start, produced: output.size, waiting: true };
    return {
      ...this.#agentsProgress,
      consumed: Math.max(this.#agentsProgress.consumed, (this.#feed?.readTo ?? 0) - range.start),
      waiting: this.#agentsProgress.waiting || this.#client.replies.isPaused,
    };
  }

  trim(keepShare: number): void {
    this.#feed?.trim(keepShare);
  }

  stop(): void {
    // A diagnosis waits for Redis, which a stop must not do.
    if (this.#state.kind === 'diagnosing') this.#report(this.#state.outcome);
    // The work is given back to the plan, and does not count as failed.
    else this.#end({ kind: 'deferred' });
  }

  /** `lastMissingBatch` is the number of the last batch from this agent that never arrived, or 0. */
  acceptReply(reply: WorkReply, lastMissingBatch: number): void {
    if (this.#isOver) return;
    if (reply.kind === 'started') {
      this.#state = { kind: 'running' };
      this.hasStarted = true;
      this.#feed?.workerStarted?.();
      this.#listener.started(reply.pid, this.agent.name);
    } else if (reply.kind === 'posted') {
      this.#listener.posted(reply.message);
    } else if (reply.kind === 'boundaryWanted') {
      this.#feed?.answer?.(reply).catch((error: unknown) => this.#fail(error, 'input'));
    } else if (lastMissingBatch >= reply.firstBatch) {
      // The work has ended, and a batch that was lost since it began may have held its messages.
      this.failAsAgentLost('sent replies that went missing in Redis');
    } else {
      this.#acceptEnded(reply).catch((error: unknown) => this.#fail(error, 'output'));
    }
  }

  /** Reads the worker's progress, and starts to fetch the output that the progress tells of. */
  async poll(): Promise<void> {
    if (!this.wasQueued) return;
    const { redis, cipher } = this.#client.link;
    // The key that keeps the work alive also holds its progress.
    const key = KEYS.wanted(this.id);
    const sealed = await redis.get(key);
    this.#agentsProgress = cipher.open<AgentsProgress>(key, sealed) ?? this.#agentsProgress;
    this.#receiveOutput(this.#agentsProgress.sentBytes).catch((error: unknown) =>
      this.#fail(error, 'output'),
    );
  }

  /**
   * Renews the attempt's keys, and fails the attempt if its work has left the agent's queue with no reply.
   */
  async renew(): Promise<void> {
    const { replies } = this.#client;
    const isReadingFile = this.#state.kind === 'collecting' && this.#state.isFromFile;
    const [isStillInHand] = await Promise.all([
      !this.wasQueued || isReadingFile || this.agent.queue.has(this.id),
      this.#renewKeys(),
    ]);
    const outputBytes = this.request.output.size;
    const outputCame = outputBytes > this.#outputBytesAtRenewal;
    this.#outputBytesAtRenewal = outputBytes;
    this.#silentRenewals = isStillInHand || outputCame || replies.isPaused ? 0 : this.#silentRenewals + 1;
    if (this.#silentRenewals >= SILENT_RENEWALS_MAX)
      this.failAsAgentLost('let go of the work with no answer');
  }

  /** For an attempt whose turn at `renew` is slow to come, because the client is short of CPU. */
  async renewKeysIfOverdue(): Promise<void> {
    if (steadyMs() - this.#keysRenewedMs > KEYS_OVERDUE_MS) await this.#renewKeys();
  }

  /** Gives the work back to the plan, unless the agent has already claimed it. */
  async withdrawFromQueue(): Promise<void> {
    if (await this.agent.queue.withdraw(this.id)) this.stop();
  }

  /** `how` says what the agent did, in words that follow "agent NAME". */
  failAsAgentLost(how: string): void {
    this.#endAsLost({ kind: 'agentLost', agent: this.agent.name, how });
  }

  failAsInterrupted(cause: string): void {
    this.#endAsLost({ kind: 'clusterInterrupted', cause });
  }

  get #isOver(): boolean {
    return this.#state.kind === 'diagnosing' || this.#state.kind === 'ended';
  }

  get #ownKeys(): string[] {
    const inputKey = this.#direct ? KEYS.trimOrder(this.id) : KEYS.input(this.id);
    return [KEYS.wanted(this.id), inputKey, KEYS.output(this.id)];
  }

  async #renewKeys(): Promise<void> {
    this.#keysRenewedMs = steadyMs();
    await Promise.all(this.#ownKeys.map((key) => this.#client.link.redis.pexpire(key, CLIENT_TTL_MS)));
  }

  async #send(): Promise<void> {
    const { link, blobs, packer, paths } = this.#client;
    const { worker, header } = this.request;
    const { packed, blobs: workersBlobs } = await packer.pack(worker);
    const headerBlob = header.length > 0 ? blobs.blobOf(header) : undefined;
    this.blobs.push(...workersBlobs);
    if (headerBlob) this.blobs.push(headerBlob);
    await Promise.all(this.blobs.map((blob) => blobs.send(blob)));
    this.#direct = await paths.readFor(this.agent, this.id, this.request, this.#inputStopped.signal);
    if (this.#isOver) return;
    // The first chunk goes out right behind this command, without waiting for its answer.
    const markingWanted = link.bulk
      .set(KEYS.wanted(this.id), '', 'PX', CLIENT_TTL_MS)
      .catch((error: unknown) => this.#fail(error, 'input'));
    const feed: WorkFeed = this.#newFeed({
      readyToStart: async () => {
        // The agent skips a work that is not marked as wanted.
        await markingWanted;
        if (!this.#isOver) await this.#enqueue(packed, headerBlob?.id, feed.end);
      },
      trimmed: (end) => {
        this.range = { start: this.range.start, end };
        this.#listener.trimmed(end);
      },
    });
    this.#feed = feed;
    await feed.run();
  }

  #newFeed(listener: FeedListener): WorkFeed {
    const { link } = this.#client;
    const { signal } = this.#inputStopped;
    if (this.#direct) return new TrimOrderSender(link, this.id, this.request, listener, signal);
    return new RemoteFeed(new ChunkChannel(link, KEYS.input(this.id)), this.request, listener, signal);
  }

  #enqueue(packed: PackedWorker, header: BlobId | undefined, end: number): Promise<void> {
    const { path, range, attempt, layout, line, item, timeoutMs } = this.request;
    this.#state = { kind: 'queued', sinceMs: steadyMs() };
    return this.agent.queue.add({
      id: this.id,
      client: this.#client.link.id,
      serial: this.#client.nextSerial(),
      packed,
      path,
      range: { start: range.start, end },
      direct: this.#direct,
      outputFolder: this.#client.paths.folderFor(this.agent)?.path,
      attempt,
      header,
      layout,
      line,
      item,
      timeoutMs,
    });
  }

  async #acceptEnded(reply: EndedReply): Promise<void> {
    const { outcome, readTo, outputBytes, outputFile, directReadFailed } = reply;
    if (directReadFailed && this.#direct) this.#client.paths.noteFailedRead(this.agent, this.#direct);
    if (!hasOutput(outcome)) return this.#end(outcome);
    this.#state = { kind: 'collecting', readTo, isFromFile: outputFile !== undefined };
    this.#inputStopped.abort();
    // Someone with access to Redis, but without the secret, could have put back the chunks
    // that a trim deleted.
    const leftInputUnread = outcome.unreadFrom !== undefined;
    const end = this.#feed?.end ?? this.request.range.start;
    const stoppedWhereExpected = leftInputUnread ? readTo <= end : readTo === end;
    if (!stoppedWhereExpected) return this.failAsAgentLost('was sent bytes that had been taken back');
    if (outputFile === undefined) await this.#receiveOutput(outputBytes);
    else await this.#readOutputFile(outputFile, outputBytes);
    this.#end(outcome);
  }

  async #readOutputFile(name: string, size: number): Promise<void> {
    const { paths } = this.#client;
    const { folder } = paths;
    const { signal } = this.#outputStopped;
    invariant(folder !== undefined, 'an output in a shared folder that the run does not have');
    try {
      await folder.readOutput(name, size, this.request.output, signal);
    } catch (error) {
      folder.removeFile(name);
      if (signal.aborted) return;
      paths.noteFailure(this.agent, folder.path);
      this.failAsAgentLost(`wrote an output that cannot be used: ${reasonOf(error)}`);
    }
  }

  /** Ends the attempt for an error in sending its input, or in fetching its output. */
  #fail(error: unknown, direction: 'input' | 'output'): void {
    const verb = direction === 'input' ? 'was sent' : 'sent';
    // A TransferError's message is a noun phrase, such as "a damaged chunk".
    if (error instanceof TransferError) this.failAsAgentLost(`${verb} ${error.message}`);
    else this.#end({ kind: 'failed', failure: failureOf(this.#client.link.explain(error)) });
  }

  #endAsLost(failure: Failure): void {
    // A work that was queued may have run. One that was not is merely given back.
    this.#end(this.wasQueued ? { kind: 'failed', failure } : { kind: 'deferred' });
  }

  #end(outcome: Outcome): void {
    if (this.#isOver) return;
    this.#inputStopped.abort();
    this.#outputStopped.abort();
    // Deleting the work's keys also tells the agent to stop. If the deletion fails, they lapse.
    this.#client.link.bulk.unlink(this.#ownKeys).catch(() => {});
    if (outcome.kind === 'failed' && outcome.failure.kind === 'agentLost') void this.#diagnose(outcome);
    else this.#report(outcome);
  }

  /** Reports a loss as the agent's only if neither Redis nor this client was the cause. */
  async #diagnose(outcome: Outcome): Promise<void> {
    this.#state = { kind: 'diagnosing', outcome };
    const interruption = await this.#client.lease.interruptionSince(this.#beganMs);
    if (!interruption) return this.#report(outcome);
    this.#report({ kind: 'failed', failure: { kind: 'clusterInterrupted', cause: interruption.cause } });
  }

  #report(outcome: Outcome): void {
    if (this.#state.kind === 'ended') return;
    this.#state = { kind: 'ended' };
    this.#listener.ended(outcome);
  }
}
