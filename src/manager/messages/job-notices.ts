import type { JobPlan } from '../../commands/job-plan.js';
import { describeLastingEffect } from '../../commands/wording/verdict-text.js';
import type { Input } from '../../input/input.js';
import { STATUS, type GangsawError } from '../../model/errors.js';
import type { Notice } from '../../model/events.js';
import { describeFailure, failureOf, isRetryable } from '../../model/failure.js';
import type { Range } from '../../model/range.js';
import { inputName } from '../../model/stdin.js';
import { formatDuration, formatSize, plural } from '../../model/units.js';
import type { LastingEffect } from '../../model/verdict.js';
import type { EffectOf } from '../../plan/effects.js';
import type { Context } from '../engine/context.js';
import type { JobFailure } from '../job-summary.js';
import type { JobOptions } from '../options.js';
import { givingUpText, locationText, retryText } from './failure-text.js';

const RETRY_NOTICES_MAX = 20;

/** Why a job runs again as one work, and the records that have shown it. */
export interface FallBack {
  readonly reason: string;
  readonly near: Range | undefined;
  /** Not finite where the input's size or the command's pace is unknown. */
  readonly expectedMs: number;
  /** A work has shown it, and no check. */
  readonly isFromWork?: boolean;
}

/**
 * Tells the user of one job's troubles, in the order they came. Finding a range's line numbers takes a while.
 */
export class JobNotices {
  /** Set once a file is open, whose ranges can then be named by their lines. */
  input: Input | undefined;
  failure: JobFailure | undefined;
  /** What a trial or a rehearsal has seen the command do. */
  lastingEffect: LastingEffect | undefined;
  /** Resolves once every notice so far has been given. */
  allGiven: Promise<void> = Promise.resolve();
  readonly #context: Context;
  readonly #path: string;
  readonly #options: JobOptions;
  #retryNotices = 0;

  constructor(context: Context, path: string, options: JobOptions) {
    this.#context = context;
    this.#options = options;
    this.#path = path;
  }

  /** Of the jobs that run as one work for the same reason, only the first says so. */
  planned({ oneWorkReason: reason, trial }: JobPlan): void {
    this.lastingEffect ??= trial?.lastingEffect;
    if (reason === undefined) return;
    const { batch, cache } = this.#options;
    const limits: string[] = [];
    if (batch !== undefined) limits.push('--batch has no effect');
    if (this.#context.rejects) limits.push('--rejects can set nothing aside');
    if (cache !== undefined) limits.push('--cache can reuse only the whole result');
    const where = limits.length === 0 ? '' : `, where ${limits.join(' and ')}`;
    this.#give('info', `not split, so running as one work${where}: ${reason}`, undefined, reason);
  }

  fellBack({ reason, near, expectedMs }: FallBack): void {
    const time = Number.isFinite(expectedMs) ? `, which may take ${formatDuration(expectedMs)}` : '';
    this.#give('info', `starting over as one work${time}: ${reason}`, near);
  }

  /** The job has failed already, and its output has then turned out to be wrong. */
  failedAgain(error: GangsawError): void {
    this.failure = { cause: failureOf(error), text: `${inputName(this.#path)}: ${error.message}` };
    this.#give('error', error.message);
  }

  /** The job has failed, and its files are not what the serial run would leave. */
  filesLeftOut(reason: string): void {
    this.#give('warning', `the command's files are left as they were: ${reason}`);
  }

  resumed(doneBytes: number): void {
    this.#give('info', `resuming, with ${formatSize(doneBytes)} done`);
  }

  inputGrew(growth: number, size: number): void {
    const covered = `the output covers the ${plural(size, 'byte')} that it had at the start`;
    this.#give('warning', `it grew by ${plural(growth, 'byte')} during the run; ${covered}`);
  }

  attemptFailed(effect: EffectOf<'discard'>, retries: number, isDivisible: boolean): void {
    const { failure, failures, next, range } = effect;
    const { rejects } = this.#context;
    if (!failure || failures === undefined || next === 'fail') return;
    if (next === 'reject' && this.#options.each)
      return this.#give('warning', describeFailure(failure), range);
    if (next === 'reject')
      return this.#give('warning', `${describeFailure(failure)}; set aside in ${rejects?.path}`, range);
    const count = ++this.#retryNotices;
    if (rejects && !this.#options.each && (next === 'resplit' || isDivisible)) {
      // A search fails many times on its way to each bad record, and only the records are news.
      if (count === 1) this.#give('info', `${describeFailure(failure)}; looking for the bad records`, range);
    } else if (count <= RETRY_NOTICES_MAX || effect.runsToEnd) {
      const isHeaderAlone = range.end === 0 && Boolean(this.input?.header.length);
      const text = retryText(failure, effect, retries);
      this.#give('warning', isHeaderAlone ? `on the header alone: ${text}` : text, range);
    } else if (count === RETRY_NOTICES_MAX + 1) {
      this.#give('warning', 'further retries are not shown; --events has them all');
    }
  }

  shortOfMemory(workers: number): void {
    const text =
      'workers are being killed by SIGKILL, as when memory runs out; ' +
      `running ${plural(workers, 'worker')} for now, and trying more later`;
    this.#context.notice('warning', text, text);
  }

  stalled({ range, forMs }: EffectOf<'stalled'>, pid: number | null | undefined): void {
    const worker = pid ? `its worker (pid ${pid})` : 'its worker';
    const silence = `has read and written nothing for ${formatDuration(forMs)}`;
    this.#give('warning', `${worker} ${silence}; still waiting. --timeout would set a limit`, range);
  }

  /** The first call sets `failure`. Its text gains the line numbers once they are found. */
  jobFailed(effect: EffectOf<'fail'>): void {
    const { failure: cause } = effect;
    this.#explainEnd(effect);
    const text = givingUpText(cause, effect);
    const failure = { cause, text: `${inputName(this.#path)}: ${text}` };
    this.failure ??= failure;
    // A command that cannot be run has nothing to do with this file, or with the next thousand.
    const isAboutCommand =
      cause.kind === 'cannotRun' || (cause.kind === 'error' && cause.status === STATUS.notFound);
    const isSameForAllJobs = isAboutCommand || (cause.kind === 'exited' && !isRetryable(cause));
    const isToldByEngine = this.#context.isStopped();
    const isAboutInput = cause.kind === 'error' && cause.message === this.input?.source.producerError;
    this.#withLocation(isAboutCommand || isAboutInput ? undefined : effect.range, (location) => {
      failure.text = isAboutCommand ? text : `${location}: ${text}`;
      if (!isToldByEngine) this.#context.notice('error', failure.text, isSameForAllJobs ? text : undefined);
    });
  }

  /** Says why a failed range had no retry, and where the job may differ from the serial run. */
  #explainEnd({ isKeptFromRetry, mayHaveReadOn, alsoRan }: EffectOf<'fail'>): void {
    const effect = this.lastingEffect && describeLastingEffect(this.lastingEffect);
    if (isKeptFromRetry)
      this.#give('warning', `the command is not run again, since ${effect}; --retries N would allow that`);
    if (alsoRan)
      this.#give(
        'warning',
        `the command had begun here, past the failure; ${effect}, which is not undone`,
        alsoRan,
      );
    if (mayHaveReadOn)
      this.#give('warning', 'the output ends with the failed range, where the serial run may have read on');
  }

  #give(level: Notice['level'], text: string, range?: Range, once?: string): void {
    this.#withLocation(range, (location) => this.#context.notice(level, `${location}: ${text}`, once));
  }

  #withLocation(range: Range | undefined, use: (location: string) => void): void {
    const location = locationText(this.#path, this.input, range);
    this.allGiven = this.allGiven.then(async () => use(await location));
  }
}
