import { statsAt } from '../input/changes/fingerprint.js';
import { pathVersionAt } from '../input/changes/path-version.js';
import type { JobHost } from '../manager/job-host.js';
import {
  differencesBetween,
  withoutWrittenFiles,
  type Difference,
} from '../input/changes/identity-changes.js';
import type { Identity } from '../model/identity.js';
import type { DoneList } from '../output/done-list.js';
import { discardPartialRun } from '../output/partial-run.js';
import { realPathOf } from '../output/paths.js';
import { cutFilesOf, type FlowJob } from './classes.js';
import type { Graph } from './graph.js';
import { identityOfJob } from './job-identity.js';
import { lineVersionsOf, type JobEntry } from './journal-entry.js';
import { replacedFileOf, writersByFile } from './shared-files.js';

/** What is left to do of a job, given what earlier runs did. */
export type Remainder =
  | { kind: 'nothing'; messages: readonly string[] }
  /** An earlier run began this very job on these very files, so its partial output is worth having. */
  | { kind: 'rest' }
  | { kind: 'all' };

/** Keeps a flow's journal, and judges from it which jobs must run. */
export class History {
  readonly #graph: Graph;
  readonly #journal: DoneList<JobEntry>;
  readonly #notice: JobHost['notice'];
  readonly #versions: ReadonlyMap<FlowJob, string>;
  readonly #writers: ReadonlyMap<string, readonly FlowJob[]>;
  #lastSerial = 0;
  /** False if a job may have to read a version of a file that a later job has replaced. */
  #acceptsReplacedOutputs = true;

  private constructor(graph: Graph, journal: DoneList<JobEntry>, notice: JobHost['notice']) {
    this.#graph = graph;
    this.#journal = journal;
    this.#notice = notice;
    this.#versions = lineVersionsOf(graph);
    this.#writers = journal.size === 0 ? new Map() : writersByFile(graph);
  }

  static async open(graph: Graph, journal: DoneList<JobEntry>, notice: JobHost['notice']): Promise<History> {
    const history = new History(graph, journal, notice);
    for (const { serial } of journal.values()) history.#lastSerial = Math.max(history.#lastSerial, serial);
    history.#acceptsReplacedOutputs = await history.#areRewritesFinished();
    return history;
  }

  /** Call when the job's messages have been posted. Unless nothing is left to do, notes that it has begun. */
  async begin(job: FlowJob): Promise<Remainder> {
    const identity = await this.#identityOf(job);
    const remainder = this.#remainderOf(job, identity);
    if (remainder.kind === 'nothing') return remainder;
    // Before the new entry, under which a later run would take the partial output for this job's.
    if (remainder.kind === 'all') this.#discardPartialOutput(job);
    for (const path of [job.settings.inputs ?? []].flat())
      if (!statsAt(path))
        this.#notice('warning', `${job.id}: there is no ${path}, which is among its "inputs"`);
    this.#journal.add({ name: job.id, identity, serial: ++this.#lastSerial });
    return remainder;
  }

  /** `reads` are the files of data that the job has turned out to depend on. */
  finish(job: FlowJob, messages: readonly string[], reads: Identity['reads']): void {
    const path = replacedFileOf(job);
    const output = path === undefined ? undefined : pathVersionAt(path);
    const entry = this.#journal.get(job.id)!;
    this.#journal.add({ ...entry, identity: { ...entry.identity, reads }, messages, output });
  }

  #identityOf(job: FlowJob): Promise<Identity> {
    return identityOfJob(job, this.#versions.get(job)!);
  }

  #remainderOf(job: FlowJob, identity: Identity): Remainder {
    const entry = this.#journal.get(job.id);
    if (!entry || this.#graph.predecessorsOf(job).some((earlier) => this.#beganAfter(earlier, entry)))
      return { kind: 'all' };
    const before = withoutWrittenFiles(entry.identity, this.#journal.values());
    const differences = differencesBetween(before, identity);
    if (!entry.messages) return { kind: differences.length === 0 ? 'rest' : 'all' };
    const isFlowsOwn = ({ kind, name }: Difference): boolean =>
      (kind === 'input' || kind === 'read') &&
      (this.#wasReplacedByFlow(name, entry) || this.#wasCleanedUp(name, job, entry));
    const isCurrent = differences.every(isFlowsOwn) && this.#isOutputIntact(job, entry);
    return isCurrent ? { kind: 'nothing', messages: entry.messages } : { kind: 'all' };
  }

  #beganAfter(job: FlowJob, { serial }: JobEntry): boolean {
    return (this.#journal.get(job.id)?.serial ?? 0) > serial;
  }

  #isOutputIntact(job: FlowJob, entry: JobEntry): boolean {
    const path = replacedFileOf(job);
    if (path === undefined) return true;
    if (entry.output !== undefined && entry.output === pathVersionAt(path)) return true;
    return this.#acceptsReplacedOutputs && this.#wasReplacedByFlow(path, entry);
  }

  /** Whether the file is as the entry's own job, or a later one, left it. */
  #wasReplacedByFlow(path: string, entry: JobEntry): boolean {
    const lastWriter = this.#writers.get(realPathOf(path))?.at(-1);
    if (!lastWriter || (lastWriter.id !== entry.name && !this.#beganAfter(lastWriter, entry))) return false;
    const written = this.#journal.get(lastWriter.id)?.output;
    return written !== undefined && written === pathVersionAt(path);
  }

  /** Whether a `path` is gone that a later job may have removed. Running again could only fail. */
  #wasCleanedUp(path: string, job: FlowJob, entry: JobEntry): boolean {
    const wasThere = entry.identity.inputs.some(
      ({ name, version }) => name === path && version !== undefined,
    );
    const wasRead = (wasThere && cutFilesOf(job).includes(path)) || path in (entry.identity.reads ?? {});
    return (
      wasRead &&
      !statsAt(path) &&
      this.#graph.dependantsOf(job.id).some((dependant) => this.#beganAfter(dependant, entry))
    );
  }

  /** Whether the last writer of each file that several jobs write is unchanged, with all jobs before it. */
  async #areRewritesFinished(): Promise<boolean> {
    const lastWriters = [...this.#writers.values()].flatMap((jobs) =>
      jobs.length > 1 ? jobs.slice(-1) : [],
    );
    const needed = new Set(lastWriters);
    for (const job of needed) {
      if (this.#remainderOf(job, await this.#identityOf(job)).kind !== 'nothing') return false;
      for (const predecessor of this.#graph.predecessorsOf(job)) needed.add(predecessor);
    }
    return true;
  }

  #discardPartialOutput(job: FlowJob): void {
    const path = replacedFileOf(job);
    try {
      if (path === undefined || !discardPartialRun(realPathOf(path))) return;
    } catch {
      // The job cannot write there either, and will say so.
      return;
    }
    const why = this.#journal.get(job.id)
      ? `${job.id}, or something that it reads, has changed since the partial run found here`
      : "only --resume carries on from a job's partial run";
    this.#notice('warning', `${path}: starting over; ${why}`);
  }
}
