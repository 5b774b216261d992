import type { Input } from '../input/input.js';
import type { Notice } from '../model/events.js';
import { describeFailure, isRetryable, type Failure } from '../model/failure.js';
import type { Range } from '../model/range.js';
import { inputName } from '../model/stdin.js';
import { formatDuration } from '../model/units.js';
import type { Effect } from '../plan/effects.js';
import type { Context } from './context.js';
import { failureText, placeOf, retryText } from './messages.js';

type Of<Kind> = Extract<Effect, { kind: Kind }>;

const RETRY_NOTICES_MAX = 20;

/** Puts one job's troubles into words, in the order they came. Finding a line number can take a while. */
export class Reporter {
  input: Input | undefined;
  /** The first failure that stood, and its message. */
  failure: { cause: Failure; text: string } | undefined;
  /** Resolves once all is said. */
  said: Promise<void> = Promise.resolve();
  readonly #context: Context;
  readonly #path: string;
  #retryNotices = 0;

  constructor(context: Context, path: string) {
    this.#context = context;
    this.#path = path;
  }

  say(level: Notice['level'], text: string, range?: Range, once?: string): void {
    this.#withPlace(range, (place) => this.#context.notice(level, `${place}: ${text}`, once));
  }

  discarded(effect: Of<'discard'>, retries: number, searches: boolean): void {
    const { failure, failures, next, range } = effect;
    const { rejects } = this.#context;
    if (!failure || failures === undefined || next === 'fail') return;
    if (next === 'reject')
      this.say('warning', `${describeFailure(failure)}; set aside in ${rejects?.path}`, range);
    else if (rejects && (next === 'resplit' || searches)) {
      // A search fails many times on its way to each bad record, and only the records are news.
      if (this.#retryNotices++ === 0)
        this.say('info', `${describeFailure(failure)}; looking for the bad records`, range);
    } else if (++this.#retryNotices <= RETRY_NOTICES_MAX)
      this.say(
        'warning',
        `${range.end === 0 && this.input?.header.length ? 'on the header alone: ' : ''}${retryText(effect, retries)}`,
        range,
      );
    else if (this.#retryNotices === RETRY_NOTICES_MAX + 1)
      this.say('warning', 'further retries are not shown; --events has them all');
  }

  stalled({ range, forMs }: Of<'stalled'>, pid: number | null | undefined): void {
    this.say(
      'warning',
      `its worker${pid ? ` (pid ${pid})` : ''} has read and written nothing for ${formatDuration(forMs)}; still waiting. --timeout would set a limit`,
      range,
    );
  }

  /** `quiet` is for a failure that the manager reports once for all its jobs. */
  failed(effect: Omit<Of<'fail'>, 'kind' | 'job'>, quiet: boolean): void {
    const { failure: cause } = effect;
    const failure = { cause, text: `${inputName(this.#path)}: ${failureText(effect)}` };
    this.failure ??= failure;
    // A command that cannot be run has nothing to do with this file, or with the next thousand.
    const general = cause.kind === 'cannotRun' || (cause.kind === 'error' && cause.status === 127);
    const once =
      general || (cause.kind === 'exited' && !isRetryable(cause)) ? failureText(effect) : undefined;
    this.#withPlace(general ? undefined : effect.range, (place) => {
      failure.text = general ? failureText(effect) : `${place}: ${failureText(effect)}`;
      if (!quiet) this.#context.notice('error', failure.text, once);
    });
  }

  #withPlace(range: Range | undefined, use: (place: string) => void): void {
    const place = placeOf(this.#path, this.input, range);
    this.said = this.said.then(async () => use(await place));
  }
}
