import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Identity } from '../model/identity.js';
import type { FlowJob } from './classes.js';
import type { Graph } from './graph.js';

/** What a flow's journal says of one job. */
export interface JobEntry {
  /** The job's id. */
  readonly name: string;
  /** As it was when the job began. */
  readonly identity: Identity;
  /** Counts up with each job that begins. */
  readonly serial: number;
  /** What it posted. Set only once it has succeeded. */
  readonly messages?: readonly string[];
  /** The version of its `output` when it had succeeded. */
  readonly output?: string;
}

/** For each job, a digest that changes with its line, its module, or those of a job in its `after`. */
export function lineVersionsOf(graph: Graph): Map<FlowJob, string> {
  const versions = new Map<FlowJob, string>();
  for (const job of graph.waves.flat()) {
    const before = namedPredecessorsOf(job, graph).map((predecessor) => versions.get(predecessor));
    const hash = createHash('sha256').update(JSON.stringify([job.class, job.json, before]));
    if (job.modulePath !== undefined) hash.update(readFileSync(job.modulePath));
    versions.set(job, hash.digest().toString('hex', 0, 16));
  }
  return versions;
}

/** The jobs that `after` names, without those that are awaited only for a file. */
export function namedPredecessorsOf(job: FlowJob, graph: Graph): FlowJob[] {
  return graph.predecessorsOf({ ...job, fileWaits: undefined });
}
