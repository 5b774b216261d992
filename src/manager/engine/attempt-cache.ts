import type { Hit } from '../../cache/hit-finder.js';
import type { Footprint } from '../../model/footprint.js';
import type { Outcome, Reused } from '../../model/ports.js';
import type { Range } from '../../model/range.js';
import type { Spool } from '../../output/spool.js';
import type { CachedWorks } from '../cache/cached-works.js';
import type { JobSetup } from '../setup/job-setup.js';
import { outputOfPart, type PlacedPart } from './attempt-parts.js';
import type { DrivenJob } from './driven-job.js';

type Done = Extract<Outcome, { kind: 'done' }>;

/** One attempt's dealings with its job's cache: it takes its output from there, or leaves it there. */
export class AttemptCache {
  readonly #job: DrivenJob;
  readonly #setup: Pick<JobSetup, 'input' | 'checks' | 'journal'>;
  readonly #works: CachedWorks;
  #reused: Reused | undefined;

  constructor(job: DrivenJob, works: CachedWorks) {
    this.#job = job;
    this.#setup = job.requiredSetup;
    this.#works = works;
  }

  get hasReused(): boolean {
    return this.#reused !== undefined;
  }

  find(range: Range): Promise<Hit | undefined> {
    return this.#works.find(range);
  }

  /** A stored work that turns out to be lost is given back to the plan, which cuts its range anew. */
  async load(hit: Hit, output: Spool): Promise<Outcome> {
    const outcome = await this.#works.load(hit, output);
    this.#reused = outcome?.reused;
    return outcome ?? { kind: 'deferred' };
  }

  /** Call it before the plan hears of the outcome, since a stream may then drop the work's bytes. */
  async store({ start, end }: Range, outcome: Done, output: Spool, tookMs?: number): Promise<void> {
    if (this.hasReused) return;
    await this.#works.store(
      { start, end: Math.min(end, this.#setup.input.source.size) },
      outcome,
      output,
      tookMs,
    );
  }

  /** For the records of a failed attempt that have succeeded. */
  async storeParts(
    parts: readonly PlacedPart[],
    footprint: Footprint | undefined,
    ofAttempt: Spool,
  ): Promise<void> {
    for (const part of parts.filter(({ failure }) => !failure)) {
      const output = outputOfPart(part, ofAttempt, this.#job.context.store);
      await this.store(part, { kind: 'done', footprint }, output).finally(() => output.free());
    }
  }

  noteCommitted({ start, end }: Range): void {
    if (!this.#reused) return;
    const { passedCuts } = this.#reused;
    const { checks, journal } = this.#setup;
    this.#job.reusedBytes += end - start;
    this.#job.context.emit({ event: 'work-reused', id: this.#job.id, start, end });
    for (const at of passedCuts) checks?.cuts.forget(at);
    if (passedCuts.length > 0) journal?.recordPassedCuts(passedCuts);
  }
}
