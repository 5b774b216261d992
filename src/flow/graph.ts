import { usageError } from '../model/errors.js';
import type { FlowJob } from './classes.js';
import { START } from './messages.js';

/** The id of the job that posts a message. */
export function posterOf(message: string): string {
  return message.split('.', 1)[0]!;
}

/** Who waits for whom. Making one refuses an unknown id and a cycle. */
export class Graph {
  readonly jobs: ReadonlyMap<string, FlowJob>;
  /** The jobs by how long a chain of others lies before them. */
  readonly waves: FlowJob[][] = [];
  readonly #dependants = new Map<string, FlowJob[]>();

  constructor(jobs: readonly FlowJob[], file: string) {
    this.jobs = new Map(jobs.map((job) => [job.id, job]));
    const unmet = new Map<FlowJob, number>();
    for (const job of jobs) {
      const unknown = job.after.find((message) => message !== START && !this.jobs.has(posterOf(message)));
      if (unknown !== undefined)
        throw usageError(
          `${file} line ${job.line}: ${job.id} waits for ${unknown}, but no job has the id ${posterOf(unknown)}`,
        );
      const predecessors = this.predecessorsOf(job);
      unmet.set(job, predecessors.length);
      for (const { id } of predecessors)
        this.#dependants
          .set(id, this.#dependants.get(id) ?? [])
          .get(id)!
          .push(job);
    }
    for (let wave = jobs.filter((job) => unmet.get(job) === 0); wave.length > 0;) {
      this.waves.push(wave);
      const freed = wave
        .flatMap(({ id }) => this.dependantsOf(id))
        .filter((job) => unmet.set(job, unmet.get(job)! - 1).get(job) === 0);
      wave = freed.sort((one, other) => one.line - other.line);
    }
    const stuck = jobs.find((job) => unmet.get(job)! > 0);
    if (!stuck) return;
    const cycle = this.#cycleBehind(stuck, (job) => unmet.get(job)! > 0);
    const names =
      cycle.length > 8 ? [...cycle.slice(0, 6).map(({ id }) => id), '...'] : cycle.map(({ id }) => id);
    throw usageError(
      `${file} line ${cycle[0]!.line}: a cycle: ${[...names, cycle[0]!.id].join(' waits for ')}`,
    );
  }

  predecessorsOf({ after }: FlowJob): FlowJob[] {
    return [
      ...new Set(
        after.filter((message) => message !== START).map((message) => this.jobs.get(posterOf(message))!),
      ),
    ];
  }

  dependantsOf(id: string): readonly FlowJob[] {
    return this.#dependants.get(id) ?? [];
  }

  #cycleBehind(from: FlowJob, isStuck: (job: FlowJob) => boolean): FlowJob[] {
    const path = new Set<FlowJob>();
    let job = from;
    for (; !path.has(job); job = this.predecessorsOf(job).find(isStuck)!) path.add(job);
    return [...path].slice([...path].indexOf(job));
  }
}
