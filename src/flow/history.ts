import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import type { DoneList } from '../output/done-list.js';
import { outputOf, type FlowJob } from './classes.js';
import { posterOf, type Graph } from './graph.js';
import { START } from './messages.js';

/** What is left to do of a job, given what earlier runs did. */
export type Remainder =
  | { kind: 'nothing'; messages: readonly string[] }
  /** An earlier run began this very job, so its partial output is worth having. */
  | { kind: 'rest' }
  | { kind: 'all' };

/** Keeps a flow's journal, and judges from it which jobs must run. */
export class History {
  readonly #graph: Graph;
  readonly #journal: DoneList | undefined;
  /** By id: a digest that changes with a job's line, its module, or any job before it. */
  readonly #versions = new Map<string, string>();
  readonly #unchanged = new Set<FlowJob>();

  constructor(graph: Graph, journal: DoneList | undefined) {
    this.#graph = graph;
    this.#journal = journal;
    for (const job of graph.waves.flat()) {
      const namedIds = new Set(job.after.filter((message) => message !== START).map(posterOf));
      const before = [...namedIds].map((id) => this.#versions.get(id));
      const hash = createHash('sha256').update(JSON.stringify([job.class, job.json, before]));
      if (job.modulePath !== undefined) hash.update(readFileSync(job.modulePath));
      this.#versions.set(job.id, hash.digest('hex').slice(0, 32));
    }
  }

  /** Call when the job's messages have been posted. Unless nothing is left to do, notes that it has begun. */
  begin(job: FlowJob): Remainder {
    const version = this.#versions.get(job.id);
    const entry = this.#journal?.get(job.id);
    const isSameJob = entry !== undefined && entry.version === version;
    if (isSameJob && entry.messages && this.#isCurrent(job)) {
      this.#unchanged.add(job);
      return { kind: 'nothing', messages: entry.messages };
    }
    this.#journal?.add({ name: job.id, version });
    return { kind: isSameJob ? 'rest' : 'all' };
  }

  finish(job: FlowJob, messages: readonly string[]): void {
    this.#journal?.add({ name: job.id, version: this.#versions.get(job.id), messages });
  }

  /** A finished job is stale if its output has gone, or if a job before it has run again. */
  #isCurrent(job: FlowJob): boolean {
    const output = outputOf(job);
    if (output !== undefined && !existsSync(output)) return false;
    return this.#graph.predecessorsOf(job).every((predecessor) => this.#unchanged.has(predecessor));
  }
}
