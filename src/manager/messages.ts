import type { Input } from '../input/input.js';
import { describeFailure, isRetryable } from '../model/failure.js';
import type { Range } from '../model/range.js';
import { inputName } from '../model/stdin.js';
import { formatCount, formatLines, plural } from '../model/units.js';
import type { Effect } from '../plan/effects.js';

type Of<Kind> = Extract<Effect, { kind: Kind }>;

/** `a.log lines 4,001-8,000 (bytes 196,000-392,000)`. A stream's bytes are looked at before this returns. */
export async function placeOf(
  path: string,
  input: Input | undefined,
  range: Range | undefined,
): Promise<string> {
  const end = Math.min(range?.end ?? 0, input?.source.available ?? 0);
  if (!input || !range || end <= range.start) return inputName(path);
  const bytes = `bytes ${formatCount(range.start)}-${formatCount(end)}`;
  try {
    const [first, last] = await Promise.all([input.lines.at(range.start), input.lines.at(end - 1)]);
    return `${inputName(path)} ${formatLines(first, last)} (${bytes})`;
  } catch {
    return `${inputName(path)} (${bytes})`;
  }
}

export function retryText({ failure, next, failures = 0 }: Of<'discard'>, retries: number): string {
  if (failure?.kind === 'clusterInterrupted') return `${failure.cause}; running the work again`;
  const then =
    next === 'resplit'
      ? 'trying it in smaller pieces'
      : `retrying, attempt ${failures + 1} of ${retries + 1}`;
  return `${describeFailure(failure!)}; ${then}`;
}

export function failureText({ failure, attempts = 1, why }: Omit<Of<'fail'>, 'kind' | 'job'>): string {
  const cause = describeFailure(failure);
  if (why === 'header')
    return `the command fails on the header alone (${cause}); with --output-header N, the number of header lines that it prints, it is not run that way`;
  if (why === 'everything') return `${cause}; giving up, because the command fails on every record tried`;
  return isRetryable(failure) ? `${cause}; giving up after ${plural(attempts, 'attempt')}` : cause;
}
