import type { Input } from '../../input/input.js';
import { GangsawError } from '../../model/errors.js';
import { describeFailure, isRetryable, type Failure } from '../../model/failure.js';
import { MiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import type { InputPart } from '../../model/source.js';
import { inputName } from '../../model/stdin.js';
import { formatCount, formatDuration, formatLines, plural } from '../../model/units.js';
import type { EffectOf, FailureDetail } from '../../plan/effects.js';

/** The most that is downloaded to find the line numbers for a message. */
const COSTLY_COUNT_BYTES_MAX = 64 * MiB;

/**
 * Such as `a.log lines 4,001-8,000 (bytes 196,000-392,000)`. The range's bytes may be dropped right after the
 * call, before the promise resolves.
 */
export async function locationText(
  path: string,
  input: Input | undefined,
  range: Range | undefined,
): Promise<string> {
  const end = Math.min(range?.end ?? 0, input?.source.available ?? 0);
  if (!input || !range || end <= range.start) return inputName(path);
  const bytes = `bytes ${formatCount(range.start)}-${formatCount(end)}`;
  if (input.container?.name === 'bam') return `${inputName(path)} (unpacked ${bytes})`;
  if (input.source.isCostlyToRead && end > COSTLY_COUNT_BYTES_MAX) return `${inputName(path)} (${bytes})`;
  try {
    const [first, last] = await Promise.all([input.lines.at(range.start), input.lines.at(end - 1)]);
    const lines = formatLines(first, last);
    if (input.container ?? (input.source.table && !input.source.parts))
      return `${inputName(path)} ${lines.replace('line', 'row')}`;
    const inParts = input.source.parts && locationInParts(input.source.parts, { ...range, end }, first, last);
    return inParts ?? `${inputName(path)} ${lines} (${bytes})`;
  } catch {
    // The input has been closed, or has changed.
    return `${inputName(path)} (${bytes})`;
  }
}

/** Names a range of joined files by their own names, lines and bytes. `first` and `last` are its lines. */
function locationInParts(
  parts: readonly InputPart[],
  range: Range,
  first: number,
  last: number,
): string | undefined {
  const firstPart = parts.findLast(({ start }) => start <= range.start);
  const lastPart = parts.findLast(({ start }) => start < range.end);
  if (!firstPart || !lastPart) return undefined;
  const firstLine = first - firstPart.newlinesBefore + firstPart.skippedLines;
  const lastLine = last - lastPart.newlinesBefore + lastPart.skippedLines;
  const lineIn = ({ name }: InputPart, line: number): string => `${name} line ${formatCount(line)}`;
  if (firstPart !== lastPart) return `${lineIn(firstPart, firstLine)} to ${lineIn(lastPart, lastLine)}`;
  const shift = firstPart.skippedBytes - firstPart.start;
  const bytes = `bytes ${formatCount(range.start + shift)}-${formatCount(range.end + shift)}`;
  return `${firstPart.name} ${formatLines(firstLine, lastLine)} (${bytes})`;
}

/** For a failed attempt whose range runs again. */
export function retryText(
  failure: Failure,
  { next, failures = 0, delayMs = 0, runsToEnd }: EffectOf<'discard'>,
  retries: number,
): string {
  if (failure.kind === 'clusterInterrupted') return `${failure.cause}; running the work again`;
  if (runsToEnd) return `${describeFailure(failure)}; running the rest of the input as one work, from here`;
  if (next === 'resplit') return `${describeFailure(failure)}; trying it in smaller pieces`;
  const wait = delayMs >= 100 ? ` in ${formatDuration(delayMs)}` : '';
  return `${describeFailure(failure)}; retrying${wait}, attempt ${failures + 1} of ${retries + 1}`;
}

/** For a failure that ends its job. */
export function givingUpText(failure: Failure, { attempts = 1, why }: FailureDetail): string {
  const cause = describeFailure(failure);
  if (why === 'header')
    return (
      `the command fails on the header alone (${cause}); ` +
      'to skip that run, give --output-header N, where N is how many lines of header it prints'
    );
  if (why === 'everything') return `${cause}; giving up, because the command fails on every record tried`;
  return isRetryable(failure) ? `${cause}; giving up after ${plural(attempts, 'attempt')}` : cause;
}

/** For a job of which a cut has failed its check for this `reason`. `obstacle` is a clause too. */
export function cannotFallBack(reason: string, obstacle: string): GangsawError {
  return new GangsawError(`${reason}; the job cannot start over as one work, since ${obstacle}`);
}
