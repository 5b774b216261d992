import { appendTo } from './append-to.js';
import { awaitedBy, type FlowJob } from './classes.js';
import type { Graph } from './graph.js';

/** The jobs that cannot start yet, because a message that they wait for has not been posted. */
export class WaitingJobs {
  readonly #graph: Graph;
  readonly #missingCounts = new Map<FlowJob, number>();
  readonly #byMessage = new Map<string, FlowJob[]>();

  constructor(graph: Graph) {
    this.#graph = graph;
    for (const job of graph.waves.flat()) {
      const awaited = awaitedBy(job);
      this.#missingCounts.set(job, awaited.length);
      for (const message of awaited) appendTo(this.#byMessage, message, job);
    }
  }

  get size(): number {
    return this.#missingCounts.size;
  }

  has(job: FlowJob): boolean {
    return this.#missingCounts.has(job);
  }

  remove(job: FlowJob): void {
    this.#missingCounts.delete(job);
  }

  /** Removes and returns the jobs that lacked only this message. Call it once for each message. */
  releaseBy(message: string): FlowJob[] {
    const released: FlowJob[] = [];
    for (const job of this.#byMessage.get(message) ?? []) {
      const missingCount = this.#missingCounts.get(job);
      if (missingCount === undefined) continue;
      if (missingCount > 1) this.#missingCounts.set(job, missingCount - 1);
      else {
        this.remove(job);
        released.push(job);
      }
    }
    return released;
  }

  /** Removes and returns the jobs that wait for `cause`, directly or through other waiting jobs. */
  removeDependantsOf(cause: FlowJob): FlowJob[] {
    const reached = [cause];
    for (const { id } of reached) {
      for (const dependant of this.#graph.dependantsOf(id)) {
        if (!this.has(dependant)) continue;
        this.remove(dependant);
        reached.push(dependant);
      }
    }
    return reached.slice(1);
  }
}
