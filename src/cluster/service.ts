import { failureOf } from '../model/failure.js';
import type { Attempt, Order, Outcome } from '../model/ports.js';
import type { Supply } from '../model/source.js';
import { Spool, type SpoolStore } from '../output/spool.js';
import type { Guest } from './guest.js';
import type { Link } from './link.js';
import { requireLocale } from './locale.js';
import { relayFrom, wholeChunksOf, type Relay } from './output-relay.js';
import { ParcelSupply } from './parcel-supply.js';
import { Parcel, Spoilt } from './parcel.js';
import { KEYS, type WorkMessage } from './wire.js';

export interface Host {
  readonly link: Link;
  readonly store: SpoolStore;
  readonly guest: Guest;
  readonly agentName: string;
  readonly slot: number;
}

export const UNWANTED = 'dropped the work, having heard nothing from this client';

/** One work on an agent: it runs while its bytes come and its output goes. */
export class Service {
  readonly work: WorkMessage;
  readonly done: Promise<void>;
  readonly #host: Host;
  /** Its reason is how the agent came to drop the work, in words. */
  readonly #dropped = new AbortController();
  readonly #input: Parcel;
  readonly #supply: ParcelSupply;
  readonly #output: Spool;
  readonly #relay: Relay;
  readonly #firstBatch: number;
  #attempt: Attempt | undefined;

  constructor(work: WorkMessage, host: Host) {
    this.work = work;
    this.#host = host;
    this.#firstBatch = host.guest.nextBatchNumber;
    this.#input = new Parcel(host.link, KEYS.input(work.id));
    this.#supply = new ParcelSupply(
      this.#input,
      work.range,
      () => this.#attempt?.progress().consumed ?? 0,
      this.#dropped.signal,
    );
    this.#output = new Spool(host.store);
    this.#relay = relayFrom(this.#output, new Parcel(host.link, KEYS.output(work.id)), this.#dropped.signal);
    this.done = this.#serve();
  }

  /** Tells the client how far the worker has come, and drops the work if it is no longer wanted. */
  async look(): Promise<void> {
    const { redis, signer } = this.#host.link;
    const key = KEYS.wanted(this.work.id);
    // After the worker has ended too: a client that missed the reply would otherwise never make room for the output.
    if (this.#attempt) {
      // A full Redis refuses this, and must still be asked the question below.
      redis.set(key, signer.seal(key, this.#attempt.progress()), 'KEEPTTL', 'XX').catch(() => {});
      // What it refuses of this is tried again at the next look, and for the last time when the worker has ended.
      this.#relay(wholeChunksOf(this.#output.size)).catch(() => {});
    }
    if ((await redis.exists(key)) === 0) this.drop(UNWANTED);
  }

  drop(how: string): void {
    this.#dropped.abort(how);
    this.#attempt?.stop('ask');
  }

  async #serve(): Promise<void> {
    const { signal } = this.#dropped;
    try {
      const outcome = await this.#run().catch((error: unknown): Outcome =>
        signal.aborted ? { kind: 'deferred' } : this.#failure(error),
      );
      // A worker that was stopped may have exited 0 with half its output.
      if (outcome.kind !== 'deferred') signal.throwIfAborted();
      if (outcome.kind === 'done') await Promise.all([this.#relay(this.#output.size), this.#reply(outcome)]);
      else
        await this.#reply(
          this.#supply.broken && !signal.aborted ? this.#failure(this.#supply.broken.error) : outcome,
        );
    } catch (error) {
      // Where Redis was too full for the output, dropping that may leave room to say so.
      await this.#host.link.bulk.unlink(KEYS.output(this.work.id));
      await this.#reply(signal.aborted ? this.#lost(String(signal.reason)) : this.#failure(error));
    } finally {
      this.#dropped.abort();
      this.#output.free();
    }
  }

  async #run(): Promise<Outcome> {
    const { guest, slot } = this.#host;
    const { id, range, path, attempt, layout, line, timeoutMs } = this.work;
    const [source, output] = [this.#supply, this.#output];
    if (this.work.worker.kind !== 'sleep') requireLocale(this.work.worker.env ?? {}, this.#host.agentName);
    const worker = await guest.runner.prepare(await guest.importer.import(this.work.worker));
    const header = await this.#takeHeader();
    await source.reach(range.start + 1);
    this.#dropped.signal.throwIfAborted();
    const boundary = (): Promise<number> => Promise.resolve(range.end);
    const order: Order<Supply> = {
      slot,
      attempt,
      worker,
      path,
      range,
      layout,
      line,
      timeoutMs,
      output,
      header,
      source,
      boundary,
    };
    return new Promise<Outcome>((resolve) => {
      this.#attempt = guest.runner.start(order, {
        // These may be called from a poll callback, where no promise would be followed up.
        started: (pid) => setImmediate(() => guest.tell({ kind: 'started', work: id, pid })),
        posted: (message) => setImmediate(() => guest.tell({ kind: 'posted', work: id, message })),
        ended: (outcome) => setImmediate(() => resolve(outcome)),
        trimmed: () => {},
      });
    });
  }

  async #takeHeader(): Promise<Buffer> {
    const { range, headerBytes } = this.work;
    const chunks: Buffer[] = [];
    for (let offset = range.start - headerBytes; offset < range.start; offset += chunks.at(-1)!.length)
      chunks.push(await this.#input.take(offset, this.#dropped.signal));
    return Buffer.concat(chunks);
  }

  #reply(outcome: Outcome): Promise<void> {
    const readTo = (outcome.kind === 'done' ? outcome.unreadFrom : undefined) ?? this.#supply.available;
    return this.#host.guest.reply({
      kind: 'ended',
      work: this.work.id,
      outcome,
      readTo,
      outputBytes: this.#output.size,
      firstBatch: this.#firstBatch,
    });
  }

  #failure(error: unknown): Outcome {
    if (error instanceof Spoilt) return this.#lost(`was sent ${error.message}`);
    return { kind: 'failed', failure: failureOf(this.#host.link.explain(error)) };
  }

  #lost(how: string): Outcome {
    return { kind: 'failed', failure: { kind: 'agentLost', agent: this.#host.agentName, how } };
  }
}
