import { usageError } from '../../model/errors.js';
import type { JobId } from '../../model/events.js';
import type { Task } from '../task.js';
import type { JobDriver } from './job-driver.js';

/** The jobs that have not ended. The plan knows a job by its key, and users know it by its id. */
export class JobTable {
  /** How many jobs so far have had a path as their input. */
  pathsGiven = 0;
  readonly #byKey = new Map<number, JobDriver>();
  readonly #byId = new Map<string, JobDriver>();
  #lastKey = 0;
  /** How many jobs the user has given. A trial's samples are not among them. */
  #given = 0;
  #lastDefaultId = 0;
  #onChange: (() => void)[] = [];
  #isAbandoned = false;

  get size(): number {
    return this.#byKey.size;
  }

  get hasHadJob(): boolean {
    return this.#given > 0;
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
  add(
    { id: givenId, sampleListener, input }: Task,
    create: (key: number, id: JobId) => JobDriver,
  ): JobDriver {
    const key = ++this.#lastKey;
    if (!sampleListener) this.#given++;
    if (input.kind === 'path') this.pathsGiven++;
    const job = create(key, sampleListener ? '' : (givenId ?? this.#defaultId()));
    this.#byKey.set(key, job);
    if (!sampleListener) this.#byId.set(String(job.id), job);
    return job;
  }

  remove(job: JobDriver): void {
    this.#byKey.delete(job.key);
    if (!job.task.sampleListener) this.#byId.delete(String(job.id));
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

  #defaultId(): number {
    this.#lastDefaultId = Math.max(this.#lastDefaultId + 1, this.#given);
    while (this.byId(this.#lastDefaultId)) this.#lastDefaultId++;
    return this.#lastDefaultId;
  }

  #wake(): void {
    for (const wake of this.#onChange.splice(0)) wake();
  }
}
