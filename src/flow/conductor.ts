import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import type { Engine } from '../manager/engine.js';
import { outcomeOf } from '../manager/job.js';
import { STATUS, reasonOf } from '../model/errors.js';
import { failureOf, statusOf } from '../model/failure.js';
import { Queue } from '../model/queue.js';
import type { Destination } from '../output/destination.js';
import type { DoneList } from '../output/done-list.js';
import type { FlowJob } from './classes.js';
import { posterOf, type Graph } from './graph.js';
import { Messages, START } from './messages.js';
import { runJob } from './start.js';

/** A job that posts without end must not fill the memory. */
const MESSAGES_PER_JOB_MAX = 100_000;

export interface FlowJobResult {
  /** `unchanged`: an earlier run did it. `skipped`: a job that it waited for failed or was skipped. */
  status: 'done' | 'unchanged' | 'failed' | 'skipped' | 'cancelled';
  error?: string;
}

export interface FlowResult {
  /** By id. */
  jobs: Record<string, FlowJobResult>;
  /** What the command line would exit with: 0, or the first failure's status. */
  exitStatus: number;
}

/** Hands each job to the manager the moment that its messages are posted. Slots, retries and time-outs are the manager's. */
export class Conductor {
  readonly #graph: Graph;
  readonly #engine: Engine;
  readonly #stdout: Destination;
  readonly #journal: DoneList | undefined;
  readonly #messages: Messages;
  /** Changes with a job's line, its module, or any job before it. */
  readonly #versions = new Map<string, string>();
  /** For each job that has not begun, how many messages it still lacks. */
  readonly #lacking = new Map<FlowJob, number>();
  readonly #waiters = new Map<string, FlowJob[]>();
  readonly #results = new Map<string, FlowJobResult>();
  /** Consequences wait here, so that a chain of any length takes no stack. */
  readonly #steps = new Queue<() => void>();
  #stepping = false;
  #exitStatus = 0;
  #onEnd!: () => void;

  constructor(graph: Graph, engine: Engine, stdout: Destination, journal: DoneList | undefined) {
    this.#graph = graph;
    this.#engine = engine;
    this.#stdout = stdout;
    this.#journal = journal;
    for (const job of graph.waves.flat()) {
      const before = graph.predecessorsOf(job).map(({ id }) => this.#versions.get(id));
      const hash = createHash('sha256')
        .update(JSON.stringify([job.class, job.json, before]))
        .update(job.modulePath === undefined ? '' : readFileSync(job.modulePath));
      this.#versions.set(job.id, hash.digest('hex').slice(0, 32));
      this.#lacking.set(job, job.after.length);
      for (const message of job.after)
        this.#waiters
          .set(message, this.#waiters.get(message) ?? [])
          .get(message)!
          .push(job);
    }
    this.#messages = new Messages(engine.context.guard.tempPath());
  }

  async run(): Promise<FlowResult> {
    this.#engine.pledges++;
    await new Promise<void>((resolve) => {
      this.#onEnd = resolve;
      this.#step(() => this.#post(START));
    });
    this.#engine.pledges--;
    this.#messages.close();
    return {
      jobs: Object.fromEntries(
        [...this.#graph.jobs.keys()].map((id) => [id, this.#results.get(id) ?? { status: 'cancelled' }]),
      ),
      exitStatus: this.#exitStatus,
    };
  }

  #step(action: () => void): void {
    this.#steps.push(action);
    if (this.#stepping) return;
    this.#stepping = true;
    try {
      for (let next = this.#steps.shift(); next; next = this.#steps.shift()) next();
    } catch (error) {
      this.#engine.stop(error);
    }
    this.#stepping = false;
    this.#engine.jobsToCome = this.#lacking.size;
    const running = this.#graph.jobs.size - this.#results.size - this.#lacking.size;
    if (running === 0) this.#onEnd();
  }

  #post(message: string): void {
    if (this.#engine.stopped || !this.#messages.add(message)) return;
    for (const job of this.#waiters.get(message) ?? []) {
      const lacking = this.#lacking.get(job);
      if (lacking === 1) this.#begin(job);
      else if (lacking !== undefined) this.#lacking.set(job, lacking - 1);
    }
  }

  #begin(job: FlowJob): void {
    const version = this.#versions.get(job.id)!;
    const before = this.#journal?.get(job.id);
    const same = before?.version === version;
    // An entry with no list of messages is one that was begun and not finished.
    const messages = same && this.#isCurrent(job) ? before.messages : undefined;
    if (!messages) this.#journal?.add({ name: job.id, version });
    this.#lacking.delete(job);
    if (messages) {
      this.#results.set(job.id, { status: 'unchanged' });
      return this.#steps.push(() => this.#announce(job, messages));
    }
    const posted = new Set<string>();
    const onMessage = (name: string): void => {
      // Only the job's end says that it is complete.
      if (name === 'complete' || this.#results.has(job.id) || posted.size >= MESSAGES_PER_JOB_MAX) return;
      posted.add(name);
      this.#step(() => this.#post(`${job.id}.${name}`));
    };
    void this.#resultOf(job, same, onMessage).then((result) =>
      this.#step(() => {
        this.#results.set(job.id, result);
        if (result.status !== 'done')
          return this.#skipDependants(job, result.status === 'failed' ? 'failed' : 'was cancelled');
        this.#journal?.add({ name: job.id, version, messages: [...posted] });
        return this.#announce(job, []);
      }),
    );
  }

  /** A finished job is stale if its output has gone, or if a job before it has run again. */
  #isCurrent(job: FlowJob): boolean {
    const output = job.class === 'sleep' || job.class === 'module' ? undefined : job.settings.output;
    return (
      (output === undefined || existsSync(output)) &&
      this.#graph.predecessorsOf(job).every(({ id }) => this.#results.get(id)?.status === 'unchanged')
    );
  }

  async #resultOf(job: FlowJob, resume: boolean, onMessage: (name: string) => void): Promise<FlowJobResult> {
    try {
      const jobs = await runJob(job, {
        engine: this.#engine,
        stdout: this.#stdout,
        messagesPath: this.#messages.path,
        resume,
        onMessage,
      });
      const { summaries, failure } = await outcomeOf(jobs);
      if (!failure)
        return { status: summaries.every(({ status }) => status === 'done') ? 'done' : 'cancelled' };
      this.#exitStatus ||= failure.status;
      // The manager has said why, but by the file's name or the command's.
      if (!failure.message.startsWith(`${job.id}:`)) this.#engine.context.notice('error', `${job.id} failed`);
      return { status: 'failed', error: failure.message };
    } catch (error) {
      return this.#failure(job, reasonOf(error), statusOf(failureOf(error), []));
    }
  }

  /** Posts a finished job's messages and its end. Whoever still waits for one of its messages waits in vain. */
  #announce({ id }: FlowJob, messages: readonly string[]): void {
    for (const name of messages) this.#post(`${id}.${name}`);
    this.#post(id);
    for (const job of this.#engine.stopped ? [] : this.#graph.dependantsOf(id)) {
      const missing = this.#lacking.has(job)
        ? job.after.find((message) => posterOf(message) === id && !this.#messages.has(message))
        : undefined;
      if (missing === undefined) continue;
      this.#lacking.delete(job);
      this.#results.set(
        job.id,
        this.#failure(
          job,
          `it waits for ${missing}, and ${id} has ended without posting that`,
          STATUS.gangsaw,
        ),
      );
      this.#skipDependants(job, 'failed');
    }
  }

  #failure({ id }: FlowJob, why: string, status: number): FlowJobResult {
    this.#exitStatus ||= status;
    this.#engine.context.notice('error', `${id}: ${why}`);
    return { status: 'failed', error: `${id}: ${why}` };
  }

  #skipDependants(cause: FlowJob, what: string): void {
    if (this.#engine.stopped) return;
    const reached = [cause];
    for (const { id } of reached)
      for (const job of this.#graph.dependantsOf(id)) if (this.#lacking.delete(job)) reached.push(job);
    const ids = reached.slice(1).map(({ id }) => id);
    for (const id of ids) this.#results.set(id, { status: 'skipped' });
    const names =
      ids.length > 10 ? `${ids.slice(0, 8).join(', ')} and ${ids.length - 8} more` : ids.join(', ');
    if (ids.length > 0)
      this.#engine.context.notice('warning', `skipping ${names}, because ${cause.id} ${what}`);
  }
}
