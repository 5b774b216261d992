import { invariant } from '../../model/invariant.js';
import type { Progress } from '../../model/ports.js';
import { lengthOf, totalLengthOf } from '../../model/range.js';
import type { EffectOf } from '../../plan/effects.js';
import type { Committed } from '../../plan/facts.js';
import { AttemptDriver } from './attempt-driver.js';
import type { DrivenJob } from './driven-job.js';
import type { RehearsalResult } from './rehearsal.js';

/** One job's attempts, each from its start until the plan has committed or discarded its output. */
export class JobAttempts {
  committedBytes = 0;
  retries = 0;
  /** The job was to begin with a lead, and has had another attempt in its place. */
  hasRunUnconfined = false;
  readonly #job: DrivenJob;
  /** By the plan's number for each. */
  readonly #attempts = new Map<number, AttemptDriver>();

  constructor(job: DrivenJob) {
    this.#job = job;
  }

  /** What the running attempts' workers have read. */
  get consumedBytes(): number {
    let bytes = 0;
    for (const attempt of this.#attempts.values()) bytes += attempt.progress()?.consumed ?? 0;
    return bytes;
  }

  /** How many cores the job's lead has kept busy. 0 where it has none. */
  coresUsed(): number {
    return Math.max(0, ...[...this.#attempts.values()].map((attempt) => attempt.coresUsed()));
  }

  get(attempt: number): AttemptDriver | undefined {
    return this.#attempts.get(attempt);
  }

  addProgressTo(byAttempt: Map<number, Progress>): void {
    this.#attempts.forEach((attempt, number) => {
      const progress = attempt.tick();
      if (progress) byAttempt.set(number, progress);
    });
  }

  start(start: EffectOf<'start'>): void {
    const job = this.#job;
    // In a search for bad records, each failure may be of another record, and is to be shown whole.
    const isSearch = job.rules.allowsRejects && job.requiredSetup.plan.isSplit;
    const stderr = isSearch ? undefined : job.stderr.forAttempt(start.range);
    this.hasRunUnconfined ||= job.requiredSetup.plan.hasLead === true && !start.isLead;
    this.#attempts.set(start.attempt, new AttemptDriver(job, start, stderr));
  }

  /** Does with an attempt's output what the plan has decided. */
  settle(effect: EffectOf<'commit' | 'learnHeader' | 'discard'>): void {
    const attempt = this.#attempts.get(effect.attempt);
    invariant(attempt, 'an effect for an attempt that is over');
    // After a reject the attempt is needed once more, to commit the bad record.
    const awaitsCommit = effect.kind === 'discard' && effect.next === 'reject';
    const hasLaterPart =
      effect.kind !== 'learnHeader' &&
      attempt.output.hasPartAfter(effect.kind === 'commit' ? effect.work : effect.range);
    if (!awaitsCommit && !hasLaterPart) this.#attempts.delete(effect.attempt);
    try {
      if (effect.kind === 'learnHeader') return attempt.keepAsHeaderOutput();
      if (effect.kind === 'discard') return this.#discard(attempt, effect);
      this.committedBytes += lengthOf(effect.work);
      if (effect.work.rejected) return this.#commitRejected(attempt, effect.work);
      attempt.commit(effect.work);
      if (!this.#job.keepsInput) this.#job.requiredSetup.input.source.drop(effect.work);
    } catch (error) {
      this.#haltOutput(error);
    }
  }

  /** The job falls back, so what its works have done counts for nothing. */
  startOver(): void {
    this.committedBytes = 0;
    this.#job.reusedBytes = 0;
    this.#job.stderr.dropFailuresAfter(-1);
    this.#job.task.onStartOver?.();
  }

  supersede(works: readonly Committed[]): void {
    this.committedBytes -= totalLengthOf(works);
    this.#job.requiredSetup.output.supersede(works);
  }

  /** `signal` ends the rehearsal's runs. */
  async rehearse(effect: EffectOf<'rehearse'>, signal: AbortSignal): Promise<void> {
    const { context, key, notices } = this.#job;
    // A rehearsal that cannot be made has seen nothing, and the attempt's own failure is the one to report.
    const result = await this.#runRehearsal(effect, signal).catch(() => undefined);
    notices.lastingEffect ??= result?.lastingEffect;
    const hasLastingEffect = result?.lastingEffect !== undefined;
    context.loop.post({ kind: 'rehearsed', job: key, hasLastingEffect, succeeded: result?.succeeded });
  }

  async #runRehearsal(effect: EffectOf<'rehearse'>, signal: AbortSignal): Promise<RehearsalResult> {
    const { context, rules, task } = this.#job;
    const { attempt, after, tookMs } = effect;
    const given = await this.#attempts.get(attempt)?.given();
    invariant(given, 'an effect for an attempt that is over');
    const { rehearse } = await import('./rehearsal.js');
    const lastAttempt = rules.retries + 1;
    const { local } = task.options;
    return rehearse(context.sampleHost, { ...given, after, tookMs, lastAttempt, local, signal });
  }

  #commitRejected(attempt: AttemptDriver, work: Committed): void {
    const earlier = this.#job.committingRejects;
    const committing = attempt.output.commitRejected(work).catch((error: unknown) => {
      if (!this.#job.isCancelled) this.#haltOutput(error);
    });
    // The two run side by side, and this waits for both.
    this.#job.committingRejects = committing.then(() => earlier);
  }

  #haltOutput(error: unknown): void {
    this.#job.requiredSetup.output.halt();
    this.#job.reportIoFailure(error);
  }

  #discard(attempt: AttemptDriver, effect: EffectOf<'discard'>): void {
    const { notices, rules, requiredSetup, stderr, isCancelled } = this.#job;
    const runsAgain = effect.next === 'retry' || effect.next === 'resplit';
    if (runsAgain && effect.failures !== undefined) this.retries++;
    notices.attemptFailed(effect, rules.retries, requiredSetup.plan.isSplit);
    attempt.discard(effect);
    if (effect.next === 'fail' || effect.runsToEnd) stderr.dropFailuresAfter(effect.range.start);
    else if (effect.next === 'drop' && !isCancelled) attempt.dropStderr();
  }
}
