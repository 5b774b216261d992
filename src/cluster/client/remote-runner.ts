import type { ClusterOptions } from '../../model/cluster-options.js';
import type { Attempt, AttemptListener, AttemptRequest, Runner, RunnerListener } from '../../model/ports.js';
import type { Worker } from '../../model/worker.js';
import type { Guard } from '../../posix/processes/guard.js';
import { BlobSender } from '../wire/blobs.js';
import { Link } from '../wire/link.js';
import { isPermissionDenied } from '../wire/redis-errors.js';
import { checkServer } from '../wire/server-checks.js';
import type { ClientContext } from './client-context.js';
import { ClientLease } from './client-lease.js';
import { ClientSlots } from './client-slots.js';
import { CLUSTER_TRAITS } from './cluster-traits.js';
import { DirectPaths } from './direct-paths.js';
import { Dispatcher } from './dispatcher.js';
import { Membership } from './membership.js';
import { ReplyReceiver } from './reply-receiver.js';
import { SharedFolder } from './shared-folder.js';
import { terminate } from './terminate.js';
import { WorkerPacker, type FindScripts } from './worker-packer.js';

/** What the client's own host gives the runner. */
export interface ClientHost {
  readonly guard: Guard;
  /** How many works of local jobs may run at once. */
  readonly slots: number;
  readonly findScripts: FindScripts;
}

/** Runs attempts on a cluster's agents. It retries nothing: a lost work is a failed attempt. */
export class RemoteRunner implements Runner {
  readonly traits = CLUSTER_TRAITS;
  readonly local: Runner;
  readonly #client: ClientContext;
  readonly #dispatcher: Dispatcher;
  readonly #membership: Membership;
  /** Aborts if the run is cut short, which calls off --terminate. */
  readonly #cancelled = new AbortController();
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
    this.#client = {
      link,
      options,
      listener,
      blobs,
      packer: new WorkerPacker(blobs, options, findScripts),
      paths: new DirectPaths(folder),
      lease: new ClientLease(link, (interruption) => this.#dispatcher.acceptInterruption(interruption)),
      replies: new ReplyReceiver(link, {
        reply: (reply, lastMissingBatch) => this.#dispatcher.acceptReply(reply, lastMissingBatch),
        refused: () => listener.notice('refused a result that is forged or altered'),
        failed: (error) => isPermissionDenied(error) && listener.broke(link.explain(error)),
      }),
      nextSerial: () => ++serial,
    };
    this.#dispatcher = new Dispatcher(this.#client);
    this.#membership = new Membership(this.#client, this.#dispatcher);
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
      await runner.#membership.join(host.guard);
      return runner;
    } catch (error) {
      await link.close(async () => runner && runner.#membership.leave());
      await folder?.remove();
      throw link.explain(error);
    }
  }

  /** The checks go into a shell script on each agent, since some script files may be the agent's own. */
  prepare(worker: Worker): Promise<Worker> {
    return this.#client.packer.prepare(worker);
  }

  start(request: AttemptRequest, listener: AttemptListener): Attempt {
    return this.#dispatcher.start(request, listener);
  }

  addDemand(countRecords: (enough: number) => Promise<number>): () => void {
    return this.#membership.launcher?.addJob(countRecords) ?? ((): void => {});
  }

  async close(how: 'finish' | 'ask' | 'force'): Promise<void> {
    if (how !== 'finish') this.#cancelled.abort();
    this.#closing ??= this.#close();
    await Promise.all([this.local.close(how), this.#closing]);
  }

  get #shouldTerminate(): boolean {
    return this.#client.options.terminate === true && !this.#cancelled.signal.aborted;
  }

  async #close(): Promise<void> {
    for (const attempt of this.#dispatcher.attempts) attempt.stop();
    await this.#membership.close(() => this.#shouldTerminate);
    await this.#client.paths.folder?.remove();
    if (!this.#shouldTerminate) return;
    const { options, listener } = this.#client;
    const link = await Link.connect(options);
    try {
      await terminate(link, (text) => listener.notice(text), this.#cancelled.signal);
    } finally {
      await link.close();
    }
  }
}
