import { inTime } from '../../model/time.js';
import type { ReadableSink } from '../../output/sinks/readable-sink.js';
import type { Job } from '../job.js';
import type { JobHost } from '../job-host.js';

const CHECK_MS = 200;
/** An output is given up on after this many checks in a row that find no output being read. */
const CHECKS_MAX = 3;

/** The jobs whose own stream has not been read to its end. One that nobody reads would never end. */
export class UnreadOutputs {
  readonly #sinks = new Map<Job, ReadableSink>();

  get isEmpty(): boolean {
    return this.#sinks.size === 0;
  }

  add(job: Job, sink: ReadableSink): void {
    this.#sinks.set(job, sink);
    sink.stream.once('close', () => this.#sinks.delete(job));
    void job.summary.then(() => {
      if (!sink.hasReader && !sink.isStranded) this.#sinks.delete(job);
    });
  }

  /** Waits for the host's jobs. It cancels those whose output nobody comes to read, and returns them. */
  async cancelAbandoned(host: JobHost): Promise<Job[]> {
    const cancelled = new Set<Job>();
    const allEnded = host.drainTo(0);
    const never = new Promise<void>(() => {});
    let checks = 0;
    while (!host.stopped && (host.unendedJobs > 0 || this.#awaitingReader(cancelled).length > 0)) {
      await inTime(CHECK_MS, host.unendedJobs > 0 ? allEnded : never);
      const jobs = this.#awaitingReader(cancelled);
      checks = jobs.length > 0 ? checks + 1 : 0;
      if (checks < CHECKS_MAX) continue;
      for (const job of jobs) {
        cancelled.add(job);
        job.cancel();
      }
    }
    return [...cancelled];
  }

  /** None while any output is being read, since the caller may be reading them one after another. */
  #awaitingReader(cancelled: ReadonlySet<Job>): Job[] {
    const entries = [...this.#sinks];
    if (entries.some(([, sink]) => sink.hasReader)) return [];
    return entries.filter(([job, sink]) => sink.isStranded && !cancelled.has(job)).map(([job]) => job);
  }
}
