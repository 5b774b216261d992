import { describeLastingEffect } from '../../commands/wording/verdict-text.js';
import { Refusal, isShortage, reasonOf } from '../../model/errors.js';
import { totalLengthOf } from '../../model/range.js';
import { formatSize } from '../../model/units.js';
import type { EffectOf } from '../../plan/effects.js';
import { cannotFallBack } from '../messages/failure-text.js';
import type { FallBack } from '../messages/job-notices.js';
import type { JobSetup } from '../setup/job-setup.js';
import { openJob } from '../setup/open-job.js';
import type { OpenRequest } from '../setup/opened-job.js';
import { pacingOf } from '../setup/pacing.js';
import type { DrivenJob } from './driven-job.js';
import { KEPT_STREAM_BYTES, type InputLifetime } from './input-lifetime.js';

/** Gives a job its setup, at its start and when it falls back, and tells the plan of its shape. */
export class JobOpening {
  /** Input bytes that earlier runs have done. */
  resumedBytes = 0;
  readonly #job: DrivenJob;
  readonly #input: InputLifetime;
  readonly #cancel: () => void;
  /** The job's index among those that write to its destination. */
  readonly #jobIndex: number;

  constructor(job: DrivenJob, input: InputLifetime, cancel: () => void) {
    this.#job = job;
    this.#input = input;
    this.#cancel = cancel;
    // Jobs that write when they are done keep no place in their destination, and have no journal.
    const hasNoTurn = job.task.output.kind === 'shared' && job.task.output.order === 'done';
    this.#jobIndex = hasNoTurn ? 0 : job.destination.addJob();
  }

  async open({ mayRunUncut, mayLead }: EffectOf<'open'>): Promise<void> {
    const job = this.#job;
    const { task, rules, notices } = job;
    job.markStarted();
    const mayStartUntried = !rules.rate && !task.inspect;
    const setup = await this.#openOrDefer({
      mayRunUncut: mayRunUncut && mayStartUntried,
      mayLead: mayLead && mayStartUntried,
    });
    if (!setup) return;
    if (this.#input.isClosing) return setup.output.close();
    job.setup = setup;
    const { input, shape, restored, plan } = setup;
    // A dry run needs only the plan.
    if (task.inspect) {
      await task.inspect(plan, setup.items?.commandLines());
      return this.#cancel();
    }
    if (task.input.kind === 'path') notices.input = input;
    const pacing = await pacingOf(setup, rules.rate);
    if (this.#input.isClosing) return;
    if (!job.fallBack) notices.planned(plan);
    this.resumedBytes = totalLengthOf(restored);
    if (this.resumedBytes > 0 && !setup.isSkipped) notices.resumed(this.resumedBytes);
    if (job.isCancelled) setup.output.halt();
    this.#input.requestAgents(setup, plan.isSplit);
    this.#followSize(setup);
    if (!job.keepsInput) for (const work of restored) input.source.drop(work);
    const size = setup.isSkipped ? shape.size : Math.min(shape.size, input.source.size);
    job.context.loop.answer({ kind: 'opened', job: job.key, shape: { ...shape, ...pacing, size }, restored });
    if (setup.output.wasFinishedEarlier && this.resumedBytes < size) this.#stopWorks();
  }

  /** Gives the setup of the serial run, in place of that of works of which a cut has failed. */
  async #fallBack(fallBack: FallBack): Promise<JobSetup | undefined> {
    const { context, id, notices, rules, requiredSetup: earlier } = this.#job;
    const { reason } = fallBack;
    await earlier.output.close();
    if (earlier.output.hasRejected) throw cannotFallBack(reason, 'it has set records aside');
    if (earlier.needsStreamKept && this.#input.droppedTo > 0)
      throw cannotFallBack(reason, `only the first ${formatSize(KEPT_STREAM_BYTES)} of a pipe are kept`);
    const mayRepeatStages = fallBack.isFromWork && earlier.output.hasReleased && !rules.asksForRetries;
    const effect = mayRepeatStages ? await earlier.checks?.rehearseSerialStages() : undefined;
    if (effect) throw cannotFallBack(reason, describeLastingEffect(effect));
    notices.fellBack(fallBack);
    context.emit({ event: 'fell-back', id, reason });
    // A stream is closed, and the notice must have its line numbers first.
    if (earlier.input.source.arrivesGradually) await notices.allGiven;
    return this.#input.isClosing ? undefined : earlier.fallBack?.(reason);
  }

  /** Unset where there was no descriptor to spare, which the plan has then been told. */
  async #openOrDefer(room: Pick<OpenRequest, 'mayRunUncut' | 'mayLead'>): Promise<JobSetup | undefined> {
    const { context, key, id, task, destination, fallBack } = this.#job;
    const input = this.#input;
    try {
      if (fallBack) return await this.#fallBack(fallBack);
      return await openJob(context, {
        id,
        task,
        destination,
        jobIndex: this.#jobIndex,
        ...room,
        ...input.hooks,
        onTrial: (job) => {
          // Agents may take minutes to launch, so they are all asked for before the verdict.
          input.requestAgents(job, true);
          // This frees the slot that the plan keeps for the job, so that the samples can have it.
          context.loop.post({ kind: 'awaitingInput', job: key });
        },
        stopWorks: () => this.#stopWorks(),
      });
    } catch (error) {
      if (input.isOpening) input.source?.close();
      input.source = undefined;
      if (error instanceof Refusal) destination.fail(error);
      if (!isShortage(error)) throw error;
      context.loop.post({ kind: 'openDeferred', job: key, shortage: reasonOf(error) });
      return undefined;
    } finally {
      input.giveUpWait = undefined;
    }
  }

  /** Tells the plan that the output needs no further work. */
  #stopWorks(): void {
    const { context, key } = this.#job;
    context.loop.post({ kind: 'satisfied', job: key });
  }

  /** Tells the journal the input's size, and the plan too if that is known only when a stream ends. */
  #followSize({ input: { source }, journal }: JobSetup): void {
    if (source.size !== Infinity) return journal?.recordInputSize(source.size);
    source.onSized(() => {
      journal?.recordInputSize(source.size);
      this.#job.context.loop.post({ kind: 'sized', job: this.#job.key, size: source.size });
    });
  }
}
