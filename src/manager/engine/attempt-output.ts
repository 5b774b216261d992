import type { Edges } from '../../model/edges.js';
import type { Failure } from '../../model/failure.js';
import { invariant } from '../../model/invariant.js';
import type { Range } from '../../model/range.js';
import type { WrittenThrough } from '../../output/sinks/written-through.js';
import { Spool } from '../../output/spool.js';
import type { EffectOf } from '../../plan/effects.js';
import type { Committed } from '../../plan/facts.js';
import { LF } from '../../records/scanner.js';
import { outputOfPart, type PlacedPart } from './attempt-parts.js';
import type { DrivenJob } from './driven-job.js';
import { rejectedRecord } from './framing.js';

/** Owns what one attempt has printed, until the plan has it committed or discarded. */
export class AttemptOutput {
  readonly spool: Spool;
  /** Set where the output goes to its file instead, and the spool stays empty. */
  writtenThrough: WrittenThrough | undefined;
  tapped: Edges | undefined;
  /** Set where a module's host has said which of the records have failed. */
  parts: readonly PlacedPart[] | undefined;
  readonly #job: DrivenJob;
  /** What the plan has discarded the attempt for. */
  #failure: Failure | undefined;

  constructor(job: DrivenJob) {
    this.#job = job;
    this.spool = job.requiredSetup.output.newSpool();
  }

  get endsMidLine(): boolean {
    const { size } = this.spool;
    return size > 0 && this.spool.read(size - 1)[0] !== LF;
  }

  /** Whether the plan has yet to commit or discard a part that follows this range. */
  hasPartAfter({ end }: Range): boolean {
    return end < (this.parts?.at(-1)?.end ?? 0);
  }

  commit(work: Committed): void {
    const { output, checks } = this.#job.requiredSetup;
    checks?.cuts.noteOutput(work, this.spool, this.tapped);
    output.commit(work, this.parts ? this.#takeOutputOf(work) : this.spool);
  }

  /** Commits the bad record itself, in place of the attempt's output. */
  async commitRejected(work: Committed): Promise<void> {
    const { input } = this.#job.requiredSetup;
    const record = new Spool(this.#job.context.store);
    try {
      for await (const chunk of rejectedRecord(input, work)) record.append(chunk);
      record.seal();
      if (!this.#job.keepsInput) input.source.drop(work);
    } catch (error) {
      record.free();
      throw error;
    }
    this.#job.requiredSetup.output.commit(work, record, this.#failure);
  }

  /** For the run on the header alone, whose output is what later works' outputs are to lose. */
  keepAsHeaderOutput(): void {
    this.#job.requiredSetup.output.setHeaderOutput(this.spool);
    this.spool.free();
  }

  discard({ range, failure, isLastWord }: EffectOf<'discard'>): void {
    this.#failure = failure;
    if (isLastWord) return this.#job.requiredSetup.output.keepLastWord(this.spool);
    if (!this.hasPartAfter(range)) this.spool.free();
    this.writtenThrough?.cutBack();
  }

  /** A copy of one part's output. */
  #takeOutputOf(work: Committed): Spool {
    const part = this.parts?.find(({ start }) => start === work.start);
    invariant(part, 'a commit of something that is no part of its attempt');
    const output = outputOfPart(part, this.spool, this.#job.context.store);
    if (!this.hasPartAfter(work)) this.spool.free();
    return output;
  }
}
