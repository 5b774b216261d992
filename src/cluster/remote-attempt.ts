import { chunksOf } from '../input/read.js';
import { failureOf } from '../model/failure.js';
import type { Attempt, AttemptListener, Order, Outcome, Progress } from '../model/ports.js';
import { steadyMs } from '../model/time.js';
import type { Link } from './link.js';
import { Altered, CHUNK_BYTES, receiveBytes, sendBytes } from './parcel.js';
import type { Exporter } from './shipping.js';
import { CLIENT_TTL_MS, KEYS, type Presence, type Reply, type WorkMessage } from './wire.js';

/** An agent's last reply may still be on its way when BullMQ has already removed the job. */
const VANISHED_MS = 3000;

/** Each chunk is copied out of it at once. */
const scratch = Buffer.allocUnsafeSlow(CHUNK_BYTES);

export interface Client {
  readonly link: Link;
  readonly exporter: Exporter;
  nextSerial(): number;
}

/** One attempt on an agent, as its client sees it. Once it has ended, nothing that the agent says of it is heard. */
export class RemoteAttempt implements Attempt {
  readonly id: string;
  readonly agent: Presence;
  /** It is on the agent's queue, and so counts in that queue's length. */
  queued = false;
  readonly #client: Client;
  readonly #order: Order;
  readonly #listener: AttemptListener;
  readonly #over = new AbortController();
  #fileKeys: string[] = [];
  #started = false;
  #heldMs = 0;

  constructor(client: Client, agent: Presence, order: Order, listener: AttemptListener) {
    this.id = `${client.link.id}-${client.nextSerial()}`;
    this.agent = agent;
    this.#client = client;
    this.#order = order;
    this.#listener = listener;
    this.#send().catch((error: unknown) => this.#end({ kind: 'failed', failure: failureOf(this.#client.link.explain(error)) }));
  }

  progress(): Progress {
    return { consumed: 0, produced: 0 };
  }

  stop(): void {
    this.#end({ kind: 'deferred' });
  }

  hear(reply: Extract<Reply, { work: string }>): void {
    const { signal } = this.#over;
    if (reply.kind === 'posted') this.#listener.posted(reply.message);
    else if (reply.kind === 'started') {
      if (!this.#started) this.#listener.started(reply.pid, this.agent.name);
      this.#started = true;
    } else {
      const take = (bytes: Buffer): void => {
        this.#heldMs = steadyMs();
        this.#order.output.append(bytes);
      };
      receiveBytes(this.#client.link, KEYS.output(this.id), reply.outputBytes, take, signal).then(
        () => this.#end(reply.outcome),
        (error: unknown) =>
          error instanceof Altered
            ? this.lose(`sent ${error.message}`)
            : this.#end({ kind: 'failed', failure: failureOf(this.#client.link.explain(error)) }),
      );
    }
  }

  /** Keeps its keys alive, and gives it up if BullMQ's lock on it has lapsed or the job has gone with no answer. */
  async renew(): Promise<void> {
    const { redis } = this.#client.link;
    const commands = redis.pipeline().exists(KEYS.queue(this.agent.id, this.#started ? `${this.id}:lock` : this.id));
    for (const key of [...this.#keys, ...this.#fileKeys]) commands.pexpire(key, CLIENT_TTL_MS);
    const [[, held] = []] = (await commands.exec()) ?? [];
    if (held === 1 || !this.queued) this.#heldMs = steadyMs();
    else if (steadyMs() - this.#heldMs > VANISHED_MS) this.lose('let go of the work with no answer');
  }

  lose(how: string): void {
    // Once it has been sent, there is no knowing that it did not run.
    this.#end(this.queued ? { kind: 'failed', failure: { kind: 'agentLost', agent: this.agent.name, how } } : { kind: 'deferred' });
  }

  get #keys(): string[] {
    return [KEYS.wanted(this.id), KEYS.input(this.id), KEYS.output(this.id)];
  }

  async #send(): Promise<void> {
    const { link, exporter } = this.#client;
    const { source, header, path, attempt, layout, line, timeoutMs } = this.#order;
    const { signal } = this.#over;
    const { worker, keys } = await exporter.export(this.#order.worker);
    await source.reach(this.#order.range.end);
    if (signal.aborted) return;
    this.#fileKeys = keys;
    const range = { start: this.#order.range.start, end: Math.min(this.#order.range.end, source.size) };
    link.bulk.set(KEYS.wanted(this.id), '', 'PX', CLIENT_TTL_MS).catch(() => {});
    function* chunks(): Generator<Buffer> {
      for (let offset = 0; offset < header.length; offset += CHUNK_BYTES) yield header.subarray(offset, offset + CHUNK_BYTES);
      yield* chunksOf(source, range, scratch);
    }
    await sendBytes(
      link,
      KEYS.input(this.id),
      chunks(),
      async () => {
        // The agent looks for this key first, and an empty work has sent nothing behind it to wait for.
        if (range.end === range.start) await link.bulk.ping();
        const work: WorkMessage = {
          id: this.id,
          client: link.id,
          serial: this.#client.nextSerial(),
          worker,
          path,
          range,
          attempt,
          headerBytes: header.length,
          layout,
          line,
          timeoutMs,
        };
        [this.queued, this.#heldMs] = [true, steadyMs()];
        await link.send(this.agent.id, work, this.id);
      },
      signal,
    );
  }

  #end(outcome: Outcome): void {
    if (this.#over.signal.aborted) return;
    this.#over.abort();
    // That also tells the agent to stop.
    this.#client.link.bulk.unlink(this.#keys).catch(() => {});
    this.#listener.ended(outcome);
  }
}
