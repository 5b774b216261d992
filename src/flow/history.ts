import { isDeepStrictEqual } from 'node:util';
import { pathVersionAt, statsAt } from '../input/changes/path-version.js';
import type { JobHost } from '../manager/job-host.js';
import type { DoneList } from '../output/done-list.js';
import { isLeftUnpacked } from '../output/packing/packings.js';
import { discardPartialRun } from '../output/partial-run.js';
import { realPathOf } from '../output/paths.js';
import { cutFilesOf, type FlowJob } from './classes.js';
import type { Graph } from './graph.js';
import { jobFilesOf, type JobFiles } from './job-files.js';
import { lineVersionsOf, type JobEntry } from './journal-entry.js';
import { replacedFileOf, writersByFile } from './shared-files.js';
import { upgradeJournal } from './upgrade-journal.js';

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
    await upgradeJournal(journal, { graph, versions: history.#versions, writers: history.#writers });
    for (const { serial = 0 } of journal.values())
      history.#lastSerial = Math.max(history.#lastSerial, serial);
    history.#acceptsReplacedOutputs = await history.#areRewritesFinished();
    return history;
  }

  /** Call when the job's messages have been posted. Unless nothing is left to do, notes that it has begun. */
  async begin(job: FlowJob): Promise<Remainder> {
    const files = await jobFilesOf(job);
    const remainder = this.#remainderOf(job, files);
    if (remainder.kind === 'nothing') return remainder;
    // Before the new entry, under which a later run would take the partial output for this job's.
    if (remainder.kind === 'all') this.#discardPartialOutput(job);
    for (const path of [job.settings.inputs ?? []].flat())
      if (!statsAt(path))
        this.#notice('warning', `${job.id}: there is no ${path}, which is among its "inputs"`);
    this.#journal.add({
      name: job.id,
      version: this.#versions.get(job),
      serial: ++this.#lastSerial,
      ...files,
    });
    return remainder;
  }

  finish(job: FlowJob, messages: readonly string[]): void {
    const path = replacedFileOf(job);
    const output = path === undefined ? undefined : pathVersionAt(path);
    this.#journal.add({ name: job.id, ...this.#journal.get(job.id), messages, output });
  }

  #remainderOf(job: FlowJob, files: JobFiles): Remainder {
    const entry = this.#journal.get(job.id);
    const isSameJob =
      entry !== undefined &&
      entry.version === this.#versions.get(job) &&
      isDeepStrictEqual(entry.scripts, files.scripts) &&
      !this.#graph.predecessorsOf(job).some((predecessor) => this.#beganAfter(predecessor, entry));
    if (!isSameJob) return { kind: 'all' };
    const changed = Object.entries(files.reads)
      .filter(([path, version]) => version === null || version !== entry.reads?.[path])
      .map(([path]) => path);
    if (!entry.messages) {
      const canCarryOn = changed.length === 0 && entry.partialStamp === files.partialStamp;
      return { kind: canCarryOn ? 'rest' : 'all' };
    }
    const isCurrent =
      changed.every((path) => this.#wasReplacedByFlow(path, entry) || this.#wasCleanedUp(path, job, entry)) &&
      this.#isOutputIntact(job, entry);
    return isCurrent ? { kind: 'nothing', messages: entry.messages } : { kind: 'all' };
  }

  #beganAfter(job: FlowJob, { serial = 0 }: JobEntry): boolean {
    return (this.#journal.get(job.id)?.serial ?? 0) > serial;
  }

  #isOutputIntact(job: FlowJob, entry: JobEntry): boolean {
    const path = replacedFileOf(job);
    if (path === undefined) return true;
    if (isLeftUnpacked(path)) return false;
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
    const isGone = typeof entry.reads?.[path] === 'string' && !statsAt(path);
    return (
      isGone &&
      cutFilesOf(job).includes(path) &&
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
      if (this.#remainderOf(job, await jobFilesOf(job)).kind !== 'nothing') return false;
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
