import type { Manager } from '../manager/manager.js';
import { reasonOf } from '../model/errors.js';
import type { JobId } from '../model/events.js';
import { DIRECTIVES_WAITING_MAX } from '../model/limits.js';
import { Queue } from '../model/queue.js';

/**
 * A job costs ten times the memory of its directive, so only this many are made ahead. It is ample for any
 * worker count.
 */
const JOBS_AHEAD = 5000;
const IDS_REMEMBERED = 100_000;

export interface Wanted {
  readonly path: string;
  readonly id: JobId | undefined;
  readonly output: string | undefined;
  readonly line: number;
}

/** Directives' jobs, on their way to the manager. */
export class Backlog {
  readonly #manager: Manager;
  readonly #onBad: (line: number, error: string) => void;
  readonly #waiting = new Queue<Wanted>();
  /** Cancels whose job may still be waiting here, each with its line. */
  readonly #cancels = new Map<string, number>();
  /** Of the latest jobs. Cancelling one that has just ended is a race, and no mistake. */
  readonly #ids = new Set<string>();

  constructor(manager: Manager, onBad: (line: number, error: string) => void) {
    this.#manager = manager;
    this.#onBad = onBad;
    manager.on('event', ({ event }) => event === 'job-ended' && this.#pump());
  }

  add(wanted: Wanted): void {
    this.#waiting.push(wanted);
    this.#pump();
  }

  cancel(id: JobId, line: number): void {
    const job = this.#manager.host.find(id);
    if (job) job.cancel();
    else if (this.#waiting.length > 0 || !this.#ids.has(String(id))) this.#cancels.set(String(id), line);
    this.#pump();
  }

  /** Resolves once no more than this many directives wait. */
  async drainTo(count: number = DIRECTIVES_WAITING_MAX): Promise<void> {
    const { host } = this.#manager;
    while (this.#waiting.length + this.#cancels.size > count && !host.stopped)
      await host.drainTo(host.unendedJobs - 1);
  }

  #pump(): void {
    const { host } = this.#manager;
    while (host.unendedJobs < JOBS_AHEAD && !host.stopped) {
      const wanted = this.#waiting.shift();
      if (!wanted) break;
      this.#submit(wanted);
    }
    host.expectJobs(this.#waiting.length);
    if (this.#waiting.length > 0) return;
    for (const [id, line] of this.#cancels)
      if (!this.#ids.has(id)) this.#onBad(line, `no job has the id ${JSON.stringify(id)}`);
    this.#cancels.clear();
  }

  #submit({ path, id, output, line }: Wanted): void {
    try {
      const job = this.#manager.submit(path, { id, output });
      const name = String(job.id);
      if (this.#ids.size >= IDS_REMEMBERED) this.#ids.clear();
      this.#ids.add(name);
      if ((this.#cancels.get(name) ?? 0) > line && this.#cancels.delete(name)) job.cancel();
    } catch (error) {
      this.#onBad(line, reasonOf(error));
    }
  }
}
