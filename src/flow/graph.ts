import { usageError } from '../model/errors.js';
import { appendTo } from './append-to.js';
import { awaitedBy, type FlowJob } from './classes.js';
import { START } from './messages.js';

const CYCLE_IDS_SHOWN_MAX = 8;

/** The id of the job that posts a message. */
export function posterOf(message: string): string {
  return message.split('.', 1)[0]!;
}

/** Which job waits for which. The constructor refuses an unknown id and a cycle. */
export class Graph {
  readonly jobs: ReadonlyMap<string, FlowJob>;
  /** The jobs, grouped by the length of the longest chain of jobs before them. */
  readonly waves: readonly (readonly FlowJob[])[];
  readonly #file: string;
  readonly #dependants = new Map<string, FlowJob[]>();
  #waveIndexes: Map<FlowJob, number> | undefined;

  constructor(jobs: readonly FlowJob[], file: string) {
    this.jobs = new Map(jobs.map((job) => [job.id, job]));
    this.#file = file;
    for (const job of jobs) {
      this.#refuseUnknownIds(job);
      for (const { id } of this.predecessorsOf(job)) appendTo(this.#dependants, id, job);
    }
    this.waves = this.#sortIntoWaves(jobs);
  }

  predecessorsOf(job: FlowJob): FlowJob[] {
    const ids = new Set(awaitedBy(job).map(posterOf));
    return [...ids].flatMap((id) => this.jobs.get(id) ?? []);
  }

  dependantsOf(id: string): readonly FlowJob[] {
    return this.#dependants.get(id) ?? [];
  }

  /** Those of the `candidates` that `job` waits for, directly or through other jobs. */
  ancestorsAmong(candidates: readonly FlowJob[], job: FlowJob): Set<FlowJob> {
    const wanted = new Set(candidates.filter(({ id }) => this.#dependants.has(id)));
    let earliestWave = Infinity;
    for (const candidate of wanted) earliestWave = Math.min(earliestWave, this.#waveIndexOf(candidate));
    const reached = new Set([job]);
    for (const descendant of reached) {
      if (this.#waveIndexOf(descendant) <= earliestWave) continue;
      for (const predecessor of this.predecessorsOf(descendant)) reached.add(predecessor);
    }
    reached.delete(job);
    return new Set([...wanted].filter((candidate) => reached.has(candidate)));
  }

  #waveIndexOf(job: FlowJob): number {
    this.#waveIndexes ??= new Map(this.waves.flatMap((wave, index) => wave.map((each) => [each, index])));
    return this.#waveIndexes.get(job)!;
  }

  #refuseUnknownIds(job: FlowJob): void {
    const unknown = job.after.find((message) => message !== START && !this.jobs.has(posterOf(message)));
    if (unknown === undefined) return;
    throw usageError(
      `${this.#file} line ${job.line}: ${job.id} waits for ${unknown}, ` +
        `but no job has the id ${posterOf(unknown)}`,
    );
  }

  #sortIntoWaves(jobs: readonly FlowJob[]): FlowJob[][] {
    /** For each job that is in no wave yet, how many of its predecessors are in none either. */
    const unplaced = new Map<FlowJob, number>();
    let wave: FlowJob[] = [];
    for (const job of jobs) {
      const count = this.predecessorsOf(job).length;
      if (count === 0) wave.push(job);
      else unplaced.set(job, count);
    }

    const waves: FlowJob[][] = [];
    while (wave.length > 0) {
      waves.push(wave);
      const nextWave: FlowJob[] = [];
      for (const dependant of wave.flatMap(({ id }) => this.dependantsOf(id))) {
        const remaining = unplaced.get(dependant)! - 1;
        if (remaining > 0) unplaced.set(dependant, remaining);
        else {
          unplaced.delete(dependant);
          nextWave.push(dependant);
        }
      }
      wave = nextWave.sort((one, other) => one.line - other.line);
    }
    if (unplaced.size > 0) this.#refuseCycle(new Set(unplaced.keys()));
    return waves;
  }

  /** Each of the `stuck` jobs waits for another of them, so a walk along their waits comes to a cycle. */
  #refuseCycle(stuck: ReadonlySet<FlowJob>): never {
    const visited = new Set<FlowJob>();
    let job = [...stuck][0]!;
    while (!visited.has(job)) {
      visited.add(job);
      job = this.predecessorsOf(job).find((predecessor) => stuck.has(predecessor))!;
    }
    const walk = [...visited];
    const cycle = walk.slice(walk.indexOf(job));
    const ids = cycle.map(({ id }) => id);
    const shown = ids.length > CYCLE_IDS_SHOWN_MAX ? [...ids.slice(0, CYCLE_IDS_SHOWN_MAX - 2), '...'] : ids;
    const chain = [...shown, job.id].join(' waits for ');
    throw usageError(`${this.#file} line ${job.line}: a cycle: ${chain}${fileWaitAdvice(cycle)}`);
  }
}

/** A wait for a file shows in no `after`, so the message about a cycle explains the first that is in it. */
function fileWaitAdvice(cycle: readonly FlowJob[]): string {
  for (const [index, { id, fileWaits }] of cycle.entries()) {
    const next = cycle[(index + 1) % cycle.length];
    const wait = fileWaits?.find(({ writer }) => writer === next?.id);
    if (!wait) continue;
    const cause = `${id} reads ${wait.path}, which ${wait.writer} writes`;
    return `. ${cause}; if ${id} is to read it first, put ${id} in the "after" of ${wait.writer}`;
  }
  return '';
}
