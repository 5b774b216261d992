import { setImmediate } from 'node:timers/promises';
import type { JobHost } from '../manager/job-host.js';
import { outcomeOf } from '../manager/job.js';
import { STATUS, reasonOf } from '../model/errors.js';
import { failureOf, statusOf } from '../model/failure.js';
import { WORKERS_MAX } from '../model/limits.js';
import { Queue } from '../model/queue.js';
import { steadyMs } from '../model/time.js';
import type { Destination } from '../output/destination.js';
import type { FlowJob } from './classes.js';
import { posterOf, type Graph } from './graph.js';
import type { History } from './history.js';
import { FlowJobReads } from './job-reads.js';
import { Messages, START } from './messages.js';
import { runJob, type FlowContext } from './start.js';
import { WaitingJobs } from './waiting-jobs.js';

/** A job that posts without end must not fill the memory. */
const MESSAGES_PER_JOB_MAX = 100_000;
/** A job in the engine takes some 13 KB. This many keep every slot filled, however the run is resized. */
const RUNNING_MAX = WORKERS_MAX + 64;
/** A map/reduce keeps its output's descriptors while its reducers queue behind all other jobs. */
const RUNNING_MAPREDUCES_MAX = 64;
const BUSY_MS_MAX = 20;
const SKIPPED_IDS_SHOWN_MAX = 10;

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

/**
 * Submits each job once the messages it waits for are posted. Slots, retries and time-outs are the engine's.
 */
export class Conductor {
  readonly #graph: Graph;
  readonly #host: JobHost;
  readonly #stdout: Destination;
  readonly #history: History | undefined;
  readonly #messages: Messages;
  readonly #waiting: WaitingJobs;
  /** Jobs whose messages are all posted, and which the engine has not been given yet. */
  readonly #ready = new Queue<FlowJob>();
  readonly #running = new Set<FlowJob>();
  readonly #results = new Map<string, FlowJobResult>();
  #runningMapReduces = 0;
  #exitStatus = 0;
  #wake: (() => void) | undefined;

  constructor(graph: Graph, host: JobHost, stdout: Destination, history: History | undefined) {
    this.#graph = graph;
    this.#host = host;
    this.#stdout = stdout;
    this.#history = history;
    this.#waiting = new WaitingJobs(graph);
    this.#messages = new Messages(host.temp.tempPath());
  }

  async run(): Promise<FlowResult> {
    await this.#host.asOneRun(() => {
      this.#apply(() => this.#post(START));
      return this.#startJobs();
    });
    this.#messages.close();
    const resultOf = (id: string): FlowJobResult => this.#results.get(id) ?? { status: 'cancelled' };
    const ids = [...this.#graph.jobs.keys()];
    return { jobs: Object.fromEntries(ids.map((id) => [id, resultOf(id)])), exitStatus: this.#exitStatus };
  }

  /** Starts jobs in the order in which they become ready, until none is running and none can start. */
  async #startJobs(): Promise<void> {
    let yieldedMs = steadyMs();
    for (;;) {
      const job = this.#takeReady();
      this.#host.expectJobs(this.#waiting.size + this.#ready.length);
      if (job) await this.#start(job).catch((error: unknown) => this.#host.stop(error));
      else if (this.#running.size === 0) return;
      else await new Promise<void>((resolve) => (this.#wake = resolve));
      // A long row of unchanged jobs must not keep a signal from being heard.
      if (steadyMs() - yieldedMs < BUSY_MS_MAX) continue;
      await setImmediate();
      yieldedMs = steadyMs();
    }
  }

  /** Applies a change that may let jobs start, or end the flow. An error in it stops the run. */
  #apply(change: () => void): void {
    try {
      change();
    } catch (error) {
      this.#host.stop(error);
    }
    this.#wake?.();
  }

  #takeReady(): FlowJob | undefined {
    if (this.#host.stopped || this.#running.size >= RUNNING_MAX) return undefined;
    const isMapReduce = this.#ready.first?.class === 'mapreduce';
    return isMapReduce && this.#runningMapReduces >= RUNNING_MAPREDUCES_MAX ? undefined : this.#ready.shift();
  }

  #post(message: string): void {
    if (this.#host.stopped || this.#messages.has(message)) return;
    this.#messages.add(message);
    for (const job of this.#waiting.releaseBy(message)) this.#ready.push(job);
  }

  async #start(job: FlowJob): Promise<void> {
    const remainder = await this.#history?.begin(job);
    if (remainder?.kind === 'nothing') {
      this.#results.set(job.id, { status: 'unchanged' });
      for (const name of remainder.messages) this.#post(`${job.id}.${name}`);
      this.#postEnd(job);
      return;
    }
    const posted = new Set<string>();
    const onMessage = (name: string): void => {
      // Only the job's end says that it is complete.
      if (name === 'complete' || !this.#running.has(job) || posted.size >= MESSAGES_PER_JOB_MAX) return;
      posted.add(name);
      this.#apply(() => this.#post(`${job.id}.${name}`));
    };
    this.#running.add(job);
    if (job.class === 'mapreduce') this.#runningMapReduces++;
    const reads = new FlowJobReads();
    const listeners = { onMessage, newReadsListener: this.#history && (() => reads.newListener()) };
    void this.#resultOf(job, remainder?.kind === 'rest', listeners).then((result) =>
      this.#apply(() => this.#end(job, result, [...posted], reads)),
    );
  }

  async #resultOf(
    job: FlowJob,
    resume: boolean,
    listeners: Pick<FlowContext, 'onMessage' | 'newReadsListener'>,
  ): Promise<FlowJobResult> {
    try {
      const jobs = await runJob(job, {
        host: this.#host,
        stdout: this.#stdout,
        messagesPath: this.#messages.path,
        resume,
        ...listeners,
      });
      const { summaries, failure } = await outcomeOf(jobs);
      if (!failure)
        return { status: summaries.every(({ status }) => status === 'done') ? 'done' : 'cancelled' };
      this.#exitStatus ||= failure.status;
      // The engine has said why, but under the file's name or the command's.
      if (!failure.message.startsWith(`${job.id}:`)) this.#host.notice('error', `${job.id} failed`);
      return { status: 'failed', error: failure.message };
    } catch (error) {
      return this.#reportFailure(job, reasonOf(error), statusOf(failureOf(error), []));
    }
  }

  #end(job: FlowJob, result: FlowJobResult, posted: readonly string[], reads: FlowJobReads): void {
    this.#running.delete(job);
    if (job.class === 'mapreduce') this.#runningMapReduces--;
    this.#results.set(job.id, result);
    if (result.status === 'done') {
      this.#history?.finish(job, posted, reads.states);
      this.#postEnd(job);
    } else this.#skipDependants(job, result.status === 'failed' ? 'failed' : 'was cancelled');
  }

  /** Posts that a job has succeeded, and fails the jobs that wait for a message that it never posted. */
  #postEnd({ id }: FlowJob): void {
    this.#post(id);
    if (this.#host.stopped) return;
    for (const dependant of this.#graph.dependantsOf(id)) {
      if (!this.#waiting.has(dependant)) continue;
      const missing = dependant.after.find((name) => posterOf(name) === id && !this.#messages.has(name));
      if (missing === undefined) continue;
      this.#waiting.remove(dependant);
      const why = `it waits for ${missing}, and ${id} has ended without posting that`;
      this.#results.set(dependant.id, this.#reportFailure(dependant, why, STATUS.gangsaw));
      this.#skipDependants(dependant, 'failed');
    }
  }

  #reportFailure({ id }: FlowJob, why: string, status: number): FlowJobResult {
    this.#exitStatus ||= status;
    this.#host.notice('error', `${id}: ${why}`);
    return { status: 'failed', error: `${id}: ${why}` };
  }

  #skipDependants(cause: FlowJob, fate: 'failed' | 'was cancelled'): void {
    if (this.#host.stopped) return;
    const ids = this.#waiting.removeDependantsOf(cause).map(({ id }) => id);
    if (ids.length === 0) return;
    for (const id of ids) this.#results.set(id, { status: 'skipped' });
    this.#host.notice('warning', `skipping ${abridged(ids)}, because ${cause.id} ${fate}`);
  }
}

function abridged(ids: readonly string[]): string {
  if (ids.length <= SKIPPED_IDS_SHOWN_MAX) return ids.join(', ');
  const shown = ids.slice(0, SKIPPED_IDS_SHOWN_MAX - 2);
  return `${shown.join(', ')} and ${ids.length - shown.length} more`;
}
