import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { failureOf } from '../../model/failure.js';
import { hasOutput, type Attempt, type AttemptRequest, type Outcome } from '../../model/ports.js';
import type { FeedSource } from '../../model/source.js';
import { processPer, type Worker } from '../../model/worker.js';
import { Spool, type SpoolStore } from '../../output/spool.js';
import type { Link } from '../wire/link.js';
import { requireLocale } from '../wire/locale.js';
import { isUnderWorkingDirectory } from '../wire/parcel.js';
import { requireZoneFile } from '../wire/time-zone.js';
import { TransferError } from '../wire/transfer-error.js';
import { activeVirtualenv } from '../wire/variables.js';
import { KEYS, type AgentsProgress, type WorkMessage } from '../wire/wire.js';
import type { ClientSession } from './client-session.js';
import { OutputSender } from './output-sender.js';
import type { Overlay } from './overlay.js';
import { DirectReadError, openWorkInput, type WorkInput } from './work-input.js';

/** What an agent gives a work to run with. */
export interface AgentWorkContext {
  readonly link: Link;
  readonly store: SpoolStore;
  readonly session: ClientSession;
  readonly agentName: string;
  readonly slot: number;
}

/** Why an agent drops a work, in words that follow "agent NAME". */
const DROP_REASONS = {
  notWanted: 'dropped the work, having heard nothing from this client',
  lockLost: 'lost its hold on the work',
  cutOff: 'was cut off',
  leaving: 'left the cluster',
} as const;

export type DropReason = keyof typeof DROP_REASONS;

/** One work on an agent. Its worker runs while the input arrives and the output goes back. */
export class AgentWork {
  readonly message: WorkMessage;
  /** Settles once the output and the last reply are in Redis. */
  readonly done: Promise<void>;
  readonly #context: AgentWorkContext;
  /** Aborts when the work is dropped or done. For a drop, its reason is one of `DROP_REASONS`' texts. */
  readonly #stopped = new AbortController();
  readonly #output: Spool;
  readonly #outputSender: OutputSender;
  readonly #firstBatch: number;
  /** Unset until the input has been opened. */
  #input: WorkInput | undefined;
  #directReadFailed: true | undefined;
  #attempt: Attempt | undefined;
  #overlayToLeave: Overlay | undefined;
  /** The progress that Redis has, as JSON. */
  #sentProgress = '';

  constructor(message: WorkMessage, context: AgentWorkContext) {
    const { link, store, session } = context;
    const { signal } = this.#stopped;
    this.message = message;
    this.#context = context;
    this.#firstBatch = session.nextBatchNumber;
    this.#output = new Spool(store);
    this.#outputSender = new OutputSender(link, session, message, this.#output, signal);
    this.done = this.#runAndReply();
  }

  /**
   * Sends the worker's progress and its output so far, and drops the work if the client no longer wants it.
   */
  async poll(): Promise<void> {
    const [isWanted] = await Promise.all([
      this.#sendProgress(),
      this.#attempt && this.#input?.poll?.(this.#attempt),
    ]);
    if (!isWanted) this.drop('notWanted');
  }

  /** Stops the worker. The client is told that the attempt failed, and why. */
  drop(reason: DropReason): void {
    this.#stopped.abort(DROP_REASONS[reason]);
    this.#attempt?.stop('ask');
  }

  /**
   * Returns whether the work is still wanted, which the same command tells: a large cluster's Redis spends
   * most of its time on these. It goes on after the worker has ended, since a client that missed the last
   * reply takes output by the progress.
   */
  async #sendProgress(): Promise<boolean> {
    const { redis, cipher } = this.#context.link;
    const key = KEYS.wanted(this.message.id);
    const progress: AgentsProgress | undefined = this.#attempt && {
      ...this.#attempt.progress(),
      sentBytes: this.#outputSender.sendSoFar(),
    };
    const json = JSON.stringify(progress);
    if (progress && json !== this.#sentProgress) {
      const sealed = cipher.seal(key, progress);
      try {
        const answer = await redis.set(key, sealed, 'KEEPTTL', 'XX');
        this.#sentProgress = json;
        return answer !== null;
      } catch {
        // A full Redis refuses the write. It is made again at the next poll, and must not stop this one.
      }
    }
    return (await redis.exists(key)) === 1;
  }

  async #runAndReply(): Promise<void> {
    const { signal } = this.#stopped;
    try {
      const outcome = await this.#run();
      // A worker that was stopped may have exited 0 with half its output.
      if (outcome.kind !== 'deferred') signal.throwIfAborted();
      if (hasOutput(outcome)) await this.#replyWithOutput(outcome);
      else await this.#replyEnded(outcome);
    } catch (error) {
      // If Redis was too full for the output, deleting the output may leave room for the reply.
      await this.#context.link.bulk.unlink(KEYS.output(this.message.id));
      await this.#replyEnded(signal.aborted ? this.#lost(String(signal.reason)) : this.#outcomeOf(error));
    } finally {
      this.#stopped.abort();
      this.#output.free();
    }
  }

  async #run(): Promise<Outcome> {
    const { signal } = this.#stopped;
    try {
      const request = await this.#prepareRequest();
      signal.throwIfAborted();
      const outcome = withRelativePaths(await this.#runWorker(request), this.#overlayToLeave);
      // A worker that was killed because its input broke off has that as the cause to report.
      if (!signal.aborted) this.#input?.verify();
      return outcome;
    } catch (error) {
      if (error instanceof DirectReadError) this.#directReadFailed = true;
      const costsNoAttempt = !this.#attempt && (signal.aborted || this.#directReadFailed);
      return costsNoAttempt ? { kind: 'deferred' } : this.#outcomeOf(error);
    } finally {
      this.#input?.close?.();
      this.#overlayToLeave?.leave();
    }
  }

  /** Fetches all that the worker needs to start: its files, the header and the start of its input. */
  async #prepareRequest(): Promise<AttemptRequest<FeedSource>> {
    const { link, session, slot } = this.#context;
    const worker = await this.#prepareWorker();
    const header = await this.#fetchHeader();
    await this.#outputSender.checkFolder();
    const input = await openWorkInput(this.message, {
      link,
      session,
      signal: this.#stopped.signal,
      bytesReadByWorker: () => this.#attempt?.progress().consumed ?? 0,
    });
    this.#input = input;
    return {
      ...this.message,
      slot,
      worker,
      header,
      source: input.source,
      output: this.#output,
      boundary: (offset) => input.boundary(offset),
    };
  }

  async #prepareWorker(): Promise<Worker> {
    const { session, agentName } = this.#context;
    const { packed } = this.message;
    requireLocale(packed.worker.env ?? {}, agentName);
    if (packed.zoneFile !== undefined) requireZoneFile(packed.zoneFile, agentName);
    if (packed.virtualenv !== undefined && activeVirtualenv() === undefined)
      session.notice(`no virtualenv is active there, but ${packed.virtualenv} is on the client`);
    const { worker, overlay } = await session.unpacker.unpack(packed);
    overlay?.enter();
    // A persistent worker outlives its work, and keeps the overlay in use until the session closes.
    if (processPer(worker) !== 'slot') this.#overlayToLeave = overlay;
    return session.runner.prepare(worker);
  }

  async #fetchHeader(): Promise<Buffer> {
    const { header } = this.message;
    return header ? readFileSync(await this.#context.session.unpacker.fileOf(header)) : Buffer.alloc(0);
  }

  #runWorker(request: AttemptRequest<FeedSource>): Promise<Outcome> {
    const { session } = this.#context;
    const workId = this.message.id;
    return new Promise((resolve) => {
      // The runner may call from a koffi poll callback, after which Node would not run the pending promises.
      this.#attempt = session.runner.start(request, {
        started: (pid) => setImmediate(() => void session.reply({ kind: 'started', workId, pid })),
        posted: (message) => setImmediate(() => void session.reply({ kind: 'posted', workId, message })),
        ended: (outcome) => setImmediate(() => resolve(outcome)),
        stderr: (lines) => session.stderr.add(lines, workId),
        trimmed: () => {},
      });
    });
  }

  async #replyWithOutput(outcome: Outcome): Promise<void> {
    const outputFile = await this.#outputSender.writeFile();
    const sendingChunks = outputFile === undefined && this.#outputSender.sendRest();
    await Promise.all([sendingChunks, this.#replyEnded(outcome, outputFile)]);
  }

  #replyEnded(outcome: Outcome, outputFile?: string): Promise<void> {
    const unreadFrom = hasOutput(outcome) ? outcome.unreadFrom : undefined;
    return this.#context.session.reply({
      kind: 'ended',
      workId: this.message.id,
      outcome,
      readTo: unreadFrom ?? this.#input?.end ?? this.message.range.start,
      directReadFailed: this.#directReadFailed,
      outputBytes: this.#output.size,
      outputFile,
      firstBatch: this.#firstBatch,
    });
  }

  #outcomeOf(error: unknown): Outcome {
    if (error instanceof DirectReadError) return this.#lost(`could not read the input: ${error.message}`);
    if (error instanceof TransferError) return this.#lost(`was sent ${error.message}`);
    return { kind: 'failed', failure: failureOf(this.#context.link.explain(error)) };
  }

  #lost(how: string): Outcome {
    return { kind: 'failed', failure: { kind: 'agentLost', agent: this.#context.agentName, how } };
  }
}

/** A trial compares the files that its runs wrote, and two agents' directories need not have one path. */
function withRelativePaths(outcome: Outcome, overlay: Overlay | undefined): Outcome {
  if (!('effects' in outcome) || !outcome.effects) return outcome;
  const overwritten = outcome.effects.overwritten.map((written) => {
    const path = overlay?.agentsPathOf(written) ?? written;
    return isUnderWorkingDirectory(path) ? relative('.', path) : path;
  });
  return { ...outcome, effects: { ...outcome.effects, overwritten } };
}
