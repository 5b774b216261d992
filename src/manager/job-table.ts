import { usageError } from '../model/errors.js';
import type { JobId } from '../model/events.js';
import type { JobDriver } from './job-driver.js';

/** The jobs that have not ended. The plan knows a job by its key, and users know it by its id. */
export class JobTable {
  readonly #byKey = new Map<number, JobDriver>();
  readonly #byId = new Map<string, JobDriver>();
  #lastKey = 0;
  #lastDefaultId = 0;
  #onChange: (() => void)[] = [];
  #isAbandoned = false;

  get size(): number {
    return this.#byKey.size;
  }

  get hasHadJob(): boolean {
    return this.#lastKey > 0;
  }

  all(): IterableIterator<JobDriver> {
    return this.#byKey.values();
  }

  byKey(key: number): JobDriver | undefined {
    return this.#byKey.get(key);
  }

  byId(id: JobId): JobDriver | undefined {
    return this.#byId.get(String(id));
  }

  /** Throws for an id that a new job cannot have. */
  checkIsFree(id: JobId | undefined): void {
    if (id !== undefined && this.byId(id))
      throw usageError(`a job with the id ${JSON.stringify(id)} has not ended yet`);
  }

  /** A job with no id of its own gets its number among all the jobs, or the next one that is free. */
  add(givenId: JobId | undefined, create: (key: number, id: JobId) => JobDriver): JobDriver {
    const key = ++this.#lastKey;
    const job = create(key, givenId ?? this.#defaultId(key));
    this.#byKey.set(key, job);
    this.#byId.set(String(job.id), job);
    return job;
  }

  remove(job: JobDriver): void {
    this.#byKey.delete(job.key);
    this.#byId.delete(String(job.id));
    this.#wake();
  }

  /** Resolves once no more than this many jobs are left. */
  async drainTo(count: number): Promise<void> {
    while (this.size > count && !this.#isAbandoned)
      await new Promise<void>((wake) => this.#onChange.push(wake));
  }

  /** Stops all waiting for jobs, which will never end. */
  abandon(): void {
    this.#isAbandoned = true;
    this.#wake();
  }

  #defaultId(key: number): number {
    this.#lastDefaultId = Math.max(this.#lastDefaultId + 1, key);
    while (this.byId(this.#lastDefaultId)) this.#lastDefaultId++;
    return this.#lastDefaultId;
  }

  #wake(): void {
    for (const wake of this.#onChange.splice(0)) wake();
  }
}
