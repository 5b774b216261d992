import { readFileSync, statSync } from 'node:fs';
import type { JobHost } from '../manager/job-host.js';
import type { RunOptions } from '../manager/options.js';
import { withManager, type Listeners } from '../manager/with-manager.js';
import { codeOf, explain, reasonOf, usageError } from '../model/errors.js';
import { MiB } from '../model/limits.js';
import { collecting } from '../output/collecting.js';
import type { Destination } from '../output/destination.js';
import { DoneList } from '../output/done-list.js';
import { isOutdatedJournal } from '../output/journal/outdated.js';
import { Conductor, type FlowResult } from './conductor.js';
import { Graph } from './graph.js';
import { History } from './history.js';
import type { JobEntry } from './journal-entry.js';
import { withLocalJobs } from './local-jobs.js';
import { parseFlow } from './parse.js';
import { orderBySharedFiles } from './shared-files.js';

const FLOW_BYTES_MAX = 64 * MiB;

export interface FlowOptions extends Omit<RunOptions, 'unordered' | 'output'>, Listeners {
  /** An open descriptor for the jobs' stdout. Default: it is returned as `text`. */
  output?: number;
}

/** Reads a flow file, and refuses it if anything in it is wrong. */
export function readFlow(file: string): Graph {
  const path = file === '-' ? 0 : file;
  try {
    if (path !== 0 && statSync(path).size > FLOW_BYTES_MAX)
      throw usageError(`${file} is over 64 MiB, which is too long for a flow`);
    const jobs = parseFlow(readFileSync(path, 'utf8'), file);
    return orderBySharedFiles(new Graph(jobs, file), file);
  } catch (error) {
    throw explain(`cannot read ${file}`, error);
  }
}

export async function conduct(
  host: JobHost,
  file: string,
  written: Graph,
  stdout: Destination,
  { resume = false, cluster }: Pick<RunOptions, 'resume' | 'cluster'>,
): Promise<FlowResult> {
  const graph =
    cluster === undefined ? written : withLocalJobs(written, file, (text) => host.notice('info', text));
  const journal = await openJournal(host, file, graph, resume);
  try {
    const history = journal && (await History.open(graph, journal, host.notice));
    return await new Conductor(graph, host, stdout, history).run();
  } finally {
    journal?.close();
  }
}

/** Runs a flow file. It rejects for a file that is wrong; a job that fails shows in the result. */
export async function runFlow(
  file: string,
  options: FlowOptions = {},
): Promise<FlowResult & { text?: string }> {
  const graph = readFlow(file);
  return withManager(options, async ({ host }) => {
    const collected = collecting();
    const result = await conduct(host, file, graph, host.sharedOutput ?? collected.destination, options);
    return host.sharedOutput ? result : { ...result, text: collected.text() };
  });
}

/** A flow from a pipe, or in a directory that cannot be written, runs with no journal. */
async function openJournal(
  host: JobHost,
  file: string,
  graph: Graph,
  resume: boolean,
): Promise<DoneList<JobEntry> | undefined> {
  if (file === '-' || file.startsWith('/dev/') || !statSync(file).isFile()) {
    if (resume) throw usageError('--resume needs the flow to be a file, beside which its journal is kept');
    return undefined;
  }
  const path = `${file}.gangsaw-journal`;
  try {
    if (resume && isOutdatedJournal(path))
      await (await import('../upgrade/flow-journal.js')).upgradeFlow(path, graph);
    return new DoneList(path, 'gangsaw-flow-journal', resume);
  } catch (error) {
    if (resume || !['EACCES', 'EROFS', 'EPERM'].includes(codeOf(error) ?? '')) throw error;
    host.notice('info', `${reasonOf(error)}; this run cannot be resumed`);
    return undefined;
  }
}
