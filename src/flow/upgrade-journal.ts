import type { BigIntStats } from 'node:fs';
import { createdNs, pathVersionAt, statsAt } from '../input/changes/path-version.js';
import type { DoneList } from '../output/done-list.js';
import { sideFiles, realPathOf } from '../output/paths.js';
import { filesReadBy, type FlowJob } from './classes.js';
import type { Graph } from './graph.js';
import { jobFilesOf, scriptsOf } from './job-files.js';
import { namedPredecessorsOf, type JobEntry } from './journal-entry.js';
import { replacedFileOf } from './shared-files.js';

export interface FlowFacts {
  readonly graph: Graph;
  /** From `lineVersionsOf`. */
  readonly versions: ReadonlyMap<FlowJob, string>;
  /** From `writersByFile`. */
  readonly writers: ReadonlyMap<string, readonly FlowJob[]>;
}

/**
 * Release 0.1.0 noted nothing of a job's files. Each of its entries is given their present state if their
 * times show no change since the job ran, and is withdrawn otherwise. This is done for all of them at once,
 * because the journal's own time is part of the evidence.
 */
export async function upgradeJournal(journal: DoneList<JobEntry>, flow: FlowFacts): Promise<void> {
  const upgraded = new Map<string, JobEntry>();
  for (const { name, version, serial } of journal.values())
    if (version !== undefined && serial === undefined) upgraded.set(name, { name });
  if (upgraded.size === 0) return;

  for (const [index, job] of flow.graph.waves.flat().entries()) {
    const entry = upgraded.has(job.id) ? journal.get(job.id) : undefined;
    if (!entry || entry.version !== flow.versions.get(job)) continue;
    if (!(await isUntouched(job, entry, journal.statsAtOpen, flow))) continue;
    const files = await jobFilesOf(job);
    upgraded.set(job.id, { ...entry, ...files, serial: index + 1, output: ownOutputOf(job, journal, flow) });
  }
  journal.addAll([...upgraded.values()]);
}

async function isUntouched(
  job: FlowJob,
  entry: JobEntry,
  journal: BigIntStats,
  flow: FlowFacts,
): Promise<boolean> {
  const output = replacedFileOf(job);
  let beganNs: bigint;
  if (output === undefined)
    beganNs = followsOtherJobs(job, flow.graph) ? journal.mtimeNs : createdNs(journal);
  else {
    // An output is created, as a partial file, when its job begins.
    const stats = statsAt(entry.messages ? output : sideFiles(realPathOf(output)).partial);
    if (!stats || (entry.messages && stats.ctimeNs > journal.mtimeNs)) return false;
    beganNs = createdNs(stats);
  }
  const scripts = (await scriptsOf(job)).map(({ path }) => path);
  const inputs = filesReadBy(job).filter((path) => !entry.messages || !isReplacedLater(path, job, flow));
  return [...scripts, ...inputs].every((path) => (statsAt(path)?.ctimeNs ?? 0n) <= beganNs);
}

/** Whether its files may be the work of other jobs, all of which its `after` made it wait for. */
function followsOtherJobs(job: FlowJob, graph: Graph): boolean {
  const named = namedPredecessorsOf(job, graph);
  const writers = (job.fileWaits ?? []).flatMap(({ writer }) => graph.jobs.get(writer) ?? []);
  const awaited = new Set(named.flatMap((predecessor) => [...graph.ancestorsAmong(writers, predecessor)]));
  return named.length > 0 && writers.every((writer) => awaited.has(writer));
}

function isReplacedLater(path: string, job: FlowJob, { graph, writers }: FlowFacts): boolean {
  const lastWriter = writers.get(realPathOf(path))?.at(-1);
  return lastWriter !== undefined && (lastWriter === job || graph.ancestorsAmong([job], lastWriter).has(job));
}

/** The version of the job's output, unless what is there now is a later job's. */
function ownOutputOf(job: FlowJob, journal: DoneList<JobEntry>, { writers }: FlowFacts): string | undefined {
  const output = replacedFileOf(job);
  if (output === undefined) return undefined;
  const lastFinished = writers.get(realPathOf(output))?.findLast(({ id }) => journal.get(id)?.messages);
  return lastFinished === job ? pathVersionAt(output) : undefined;
}
