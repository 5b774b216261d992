// One job's use of a cache, whatever its plan: what its command needs, and what earlier trials have found.
import { idOf, type Item } from '../../cache/item.js';
import { Needs, ReadWhileChanged, type SeenReads, type Staleness } from '../../cache/needs.js';
import type { Shelf } from '../../cache/shelf.js';
import type { Store } from '../../cache/store.js';
import { storedWorkOf, type StoredWork } from '../../cache/work-index.js';
import type { JobPlan } from '../../commands/job-plan.js';
import { reasonOf } from '../../model/errors.js';
import type { Summary } from '../../model/events.js';
import { MiB } from '../../model/limits.js';
import type { Finding } from '../../trial/finding.js';
import { identityOf, termsOfCommand } from '../setup/job-identity.js';
import type { JobReads } from '../setup/job-reads.js';
import type { OpenCommand } from '../setup/open-command.js';
import type { Task } from '../task.js';
import type { StoredTrials } from '../trial/job-trial.js';
import { holdsFor, type TriedInput } from '../trial/shared-trials.js';
import type { RunCaches } from './run-caches.js';

/** So many of a command's stored trials are looked at, the latest first. */
const TRIALS_MAX = 50;
const BASELINE_BYTES_MAX = MiB;
/** These say more of the moment than of the command. */
const PASSING = new Set(['killed', 'cannotRun', 'cannotConfine', 'overBudget']);

interface StoredTrial {
  readonly finding: Finding;
  readonly tried: TriedInput;
}

export interface CachedJob extends Pick<OpenCommand, 'spec' | 'commandVersion' | 'runner'> {
  readonly task: Task;
  readonly reads: JobReads;
}

export class JobCache implements StoredTrials {
  readonly shelf: Shelf;
  readonly job: CachedJob;
  readonly #caches: RunCaches;
  readonly #store: Store;
  readonly #needs: Needs;
  readonly #wasEmpty: boolean;
  /** The job does not find its own works, or it would search all of a new input for them. */
  readonly #added: StoredWork[] = [];
  /** Why the nearest and latest work that seemed to be in this input is stale. */
  #staleness: (Staleness & { readonly usedMs: number }) | undefined;
  /** How the command differs from the cache's latest, as of before this job. */
  readonly #changeOfCommand: Promise<string | undefined>;

  constructor(caches: RunCaches, directory: string, job: CachedJob) {
    const { task, spec, commandVersion, runner, reads } = job;
    const { module, shipped } = spec.worker;
    this.job = job;
    this.#caches = caches;
    this.#store = caches.storeFor(directory, task.options.cacheSize);
    this.shelf = this.#store.shelf(idOf(process.cwd(), module ?? spec.identity));
    this.#wasEmpty = this.shelf.works.isEmpty;
    const identity = identityOf({
      inputs: [],
      terms: { ...termsOfCommand(spec), 'the working directory': process.cwd() },
      // A work is the same whether or not its file was read with others.
      options: { ...task.options, asOne: undefined },
      ignoresLocale: shipped?.ignoresLocale,
      files: commandVersion.digests,
      surroundings: commandVersion.surroundings,
    });
    const { allowsChanged } = caches;
    const isLocal = !runner.traits.hostsMayDiffer;
    this.#needs = new Needs(this.shelf, {
      identity,
      allowsChanged,
      isLocal,
      onCurrent: (names) => reads.noteRead(names),
    });
    const latest = this.#wasEmpty ? this.#store.latestBeside(this.shelf) : this.shelf;
    this.#changeOfCommand = Promise.resolve(latest && this.#needs.changeSinceLatestOn(latest));
  }

  async isCurrent(item: Item): Promise<boolean> {
    const staleness = await this.#needs.stalenessOf(item.parent);
    if (!staleness) return true;
    const nearest = this.#staleness;
    if (nearest && nearest.distance < staleness.distance) return false;
    const usedMs = this.shelf.usedMsOf(item);
    if (!nearest || staleness.distance < nearest.distance || usedMs > nearest.usedMs)
      this.#staleness = { ...staleness, usedMs };
    return false;
  }

  /**
   * Stores what a worker with this footprint needs, and then has `put` store what it has made. A failure
   * costs only a notice.
   */
  async keep(seen: SeenReads, put: (needs: string) => Promise<Item | undefined>): Promise<Item | undefined> {
    try {
      const item = await put(await this.#needs.store(seen, this.job.reads.namedStates));
      const work = item && storedWorkOf(item);
      if (work) this.#added.push(work);
      return item;
    } catch (error) {
      this.noteUnstored(
        error instanceof ReadWhileChanged ? error.message : `cannot write to it: ${reasonOf(error)}`,
      );
      return undefined;
    }
  }

  noteUnstored(why: string): void {
    this.#caches.noteUnstored(why);
  }

  /** An earlier run's finding that answers for this input. `key` is the trial's among a run's. */
  async findingFor(key: string, input: TriedInput): Promise<Finding | undefined> {
    for (const item of this.shelf.labelled(trialLabelOf(key)).slice(0, TRIALS_MAX)) {
      const stored = (await this.isCurrent(item)) ? await this.shelf.read<StoredTrial>(item) : undefined;
      if (!stored || !holdsFor(stored.finding, stored.tried, input)) continue;
      this.shelf.noteUsed(item);
      return stored.finding;
    }
    return undefined;
  }

  async keepFinding(key: string, tried: TriedInput, found: Finding): Promise<void> {
    const { verdict, baseline, footprint } = found;
    if (verdict.kind === 'none' && PASSING.has(verdict.why.kind)) return;
    const baselineBytes = [...(baseline?.outputs.values() ?? [])].reduce(
      (sum, { length }) => sum + length,
      baseline?.input.length ?? 0,
    );
    const finding = {
      ...found,
      footprint: undefined,
      baseline: baselineBytes > BASELINE_BYTES_MAX ? undefined : baseline,
    };
    const reads = footprint?.reads.filter(({ name }) => !this.job.reads.isInput(name)) ?? [];
    await this.keep({ reads }, async (parent) => {
      const item = { id: idOf(parent, key, tried), parent, label: trialLabelOf(key) };
      await this.shelf.put(item, { finding, tried } satisfies StoredTrial);
      return item;
    });
  }

  async end(summary: Summary, { isSplit }: JobPlan): Promise<void> {
    for (const work of this.#added.splice(0)) this.shelf.works.add(work);
    await this.#caches.noteJob(summary, async () => {
      const change = this.#staleness?.text ?? (await this.#changeOfCommand);
      if (change !== undefined) return change;
      if (this.#wasEmpty) return 'it had no works of this command yet';
      return isSplit
        ? 'none of its works is in this input'
        : 'it does not have this whole input, and the job is one work';
    });
  }
}

function trialLabelOf(key: string): string {
  return `trial-${idOf(key)}`;
}
