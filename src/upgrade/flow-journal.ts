import { statSync, type BigIntStats } from 'node:fs';
import { filesReadBy, type FlowJob } from '../flow/classes.js';
import type { Graph } from '../flow/graph.js';
import { identityOfJob, scriptsOf } from '../flow/job-identity.js';
import { lineVersionsOf, namedPredecessorsOf, type JobEntry } from '../flow/journal-entry.js';
import { replacedFileOf, writersByFile } from '../flow/shared-files.js';
import { statsAt } from '../input/changes/fingerprint.js';
import { pathVersionAt } from '../input/changes/path-version.js';
import type { Identity } from '../model/identity.js';
import { realPathOf, sideFiles } from '../output/paths.js';
import { areUnchangedSince, createdNs, isLeftUnpacked } from './old-outputs.js';
import { rewriteJournal } from './rewrite.js';

/** A line of a flow's journal in version 1. Release 0.1.0 wrote only `name`, `version` and `messages`. */
interface OldEntry extends Omit<JobEntry, 'identity' | 'serial'> {
  /** From `lineVersionsOf`. Unset withdraws an earlier entry. */
  readonly version?: string;
  readonly serial?: number;
  readonly reads?: Readonly<Record<string, string | null>>;
  readonly scripts?: Identity['files'];
  /** The locale, and then a change time for each file that the job cuts. */
  readonly partialStamp?: string;
}

interface OldFlow {
  readonly graph: Graph;
  readonly writers: ReadonlyMap<string, readonly FlowJob[]>;
  readonly entries: ReadonlyMap<string, OldEntry>;
  readonly journal: BigIntStats;
}

export function upgradeFlow(path: string, graph: Graph): Promise<boolean> {
  return rewriteJournal<OldEntry>(path, 'gangsaw-flow-journal', async (stored) => {
    const entries = new Map(stored.map((entry) => [entry.name, entry]));
    const flow = { graph, writers: writersByFile(graph), entries, journal: statSync(path, { bigint: true }) };
    const upgraded = [...Array.from(entries.values(), fromItsFiles), ...(await fromTimes(flow))];
    return upgraded.map((entry) => {
      const job = graph.jobs.get(entry.name);
      const output = job && replacedFileOf(job);
      return output !== undefined && isLeftUnpacked(output) ? { ...entry, output: undefined } : entry;
    });
  });
}

/** An entry of release 0.2.0 has all that an identity has. Any other gets an identity that no job has. */
function fromItsFiles(old: OldEntry): JobEntry {
  const { version, serial, reads = {}, scripts = {}, partialStamp, ...entry } = old;
  const inputs = Object.entries(reads).map(([name, read]) => ({ name, version: read ?? undefined }));
  const recipe: Record<string, string> = {};
  if (version !== undefined && serial !== undefined) recipe['the line'] = version;
  if (partialStamp !== undefined) recipe['the locale'] = partialStamp.replace(/( \d*)+$/, '');
  return { ...entry, serial: serial ?? 0, identity: { inputs, recipe, files: scripts } };
}

/** An entry of release 0.1.0 gets its job's present identity, if the times of its files show no change. */
async function fromTimes(flow: OldFlow): Promise<JobEntry[]> {
  const upgraded: JobEntry[] = [];
  for (const [index, [job, version]] of [...lineVersionsOf(flow.graph)].entries()) {
    const entry = flow.entries.get(job.id);
    if (entry?.version !== version || entry.serial !== undefined) continue;
    if (!(await isUntouched(job, entry, flow))) continue;
    const { name, messages } = entry;
    const identity = await identityOfJob(job, version);
    upgraded.push({ name, identity, serial: index + 1, messages, output: ownOutputOf(job, flow) });
  }
  return upgraded;
}

async function isUntouched(job: FlowJob, entry: OldEntry, flow: OldFlow): Promise<boolean> {
  const { journal } = flow;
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
  return areUnchangedSince([...scripts, ...inputs], beganNs);
}

/** Whether its files may be the work of other jobs, all of which its `after` made it wait for. */
function followsOtherJobs(job: FlowJob, graph: Graph): boolean {
  const named = namedPredecessorsOf(job, graph);
  const writers = (job.fileWaits ?? []).flatMap(({ writer }) => graph.jobs.get(writer) ?? []);
  const awaited = new Set(named.flatMap((predecessor) => [...graph.ancestorsAmong(writers, predecessor)]));
  return named.length > 0 && writers.every((writer) => awaited.has(writer));
}

function isReplacedLater(path: string, job: FlowJob, { graph, writers }: OldFlow): boolean {
  const lastWriter = writers.get(realPathOf(path))?.at(-1);
  return lastWriter !== undefined && (lastWriter === job || graph.ancestorsAmong([job], lastWriter).has(job));
}

/** The version of the job's output, unless what is there now is a later job's. */
function ownOutputOf(job: FlowJob, { writers, entries }: OldFlow): string | undefined {
  const output = replacedFileOf(job);
  if (output === undefined) return undefined;
  const lastFinished = writers.get(realPathOf(output))?.findLast(({ id }) => entries.get(id)?.messages);
  return lastFinished === job ? pathVersionAt(output) : undefined;
}
