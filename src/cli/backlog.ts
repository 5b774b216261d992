import type { Manager } from '../manager/manager.js';
import { reasonOf } from '../model/errors.js';
import type { JobId } from '../model/events.js';
import { DIRECTIVES_WAITING_MAX } from '../model/limits.js';
import { Queue } from '../model/queue.js';

/**
 * A job costs ten times the memory of its directive, so only this many jobs are submitted ahead.
 * That is ample for any worker count.
 */
const JOBS_AHEAD_MAX = 5000;
const RECENT_IDS_MAX = 100_000;

/** A directive that asks for a job, with the number of its line. */
export interface JobDirective {
  /** Under --paired, two. */
  readonly path: string | readonly string[];
  readonly id: JobId | undefined;
  readonly output: string | undefined;
  readonly line: number;
}

/** Holds directives back until the manager has room for their jobs. */
export class Backlog {
  readonly #manager: Manager;
  readonly #onBadDirective: (line: number, error: string) => void;
  readonly #waiting = new Queue<JobDirective>();
  /** The line of each cancel whose job may still be waiting here, by the job's id. */
  readonly #pendingCancels = new Map<string, number>();
  /** The ids of the latest jobs. To cancel a job that has just ended is a race, and no mistake. */
  readonly #recentIds = new Set<string>();

  constructor(manager: Manager, onBadDirective: (line: number, error: string) => void) {
    this.#manager = manager;
    this.#onBadDirective = onBadDirective;
    manager.on('event', ({ event }) => {
      if (event === 'job-ended') this.#submitWaiting();
    });
  }

  add(directive: JobDirective): void {
    this.#waiting.push(directive);
    this.#submitWaiting();
  }

  cancel(id: JobId, line: number): void {
    const job = this.#manager.host.find(id);
    if (job) job.cancel();
    else if (this.#waiting.length > 0 || !this.#recentIds.has(String(id)))
      this.#pendingCancels.set(String(id), line);
    this.#submitWaiting();
  }

  /** Resolves once no more than this many directives wait. */
  async drainTo(count: number = DIRECTIVES_WAITING_MAX): Promise<void> {
    const { host } = this.#manager;
    while (this.#waiting.length + this.#pendingCancels.size > count && !host.stopped)
      await host.drainTo(host.unendedJobs - 1);
  }

  #submitWaiting(): void {
    const { host } = this.#manager;
    while (host.unendedJobs < JOBS_AHEAD_MAX && !host.stopped) {
      const directive = this.#waiting.shift();
      if (!directive) break;
      this.#submit(directive);
    }
    host.expectJobs(this.#waiting.length);
    if (this.#waiting.length === 0) this.#reportUnmatchedCancels();
  }

  #reportUnmatchedCancels(): void {
    for (const [id, line] of this.#pendingCancels)
      if (!this.#recentIds.has(id)) this.#onBadDirective(line, `no job has the id ${JSON.stringify(id)}`);
    this.#pendingCancels.clear();
  }

  #submit({ path, id, output, line }: JobDirective): void {
    try {
      const job = this.#manager.submit(path, { id, output });
      const name = String(job.id);
      if (this.#recentIds.size >= RECENT_IDS_MAX) this.#recentIds.clear();
      this.#recentIds.add(name);
      const cancelLine = this.#pendingCancels.get(name);
      if (cancelLine !== undefined && cancelLine > line) {
        this.#pendingCancels.delete(name);
        job.cancel();
      }
    } catch (error) {
      this.#onBadDirective(line, reasonOf(error));
    }
  }
}
