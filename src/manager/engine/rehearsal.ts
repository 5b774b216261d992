import type { Container } from '../../input/containers/container.js';
import { readRange } from '../../input/read.js';
import { KiB, MiB } from '../../model/limits.js';
import type { AttemptRequest } from '../../model/ports.js';
import type { LastingEffect } from '../../model/verdict.js';
import type { EffectOf } from '../../plan/effects.js';
import { LF } from '../../records/scanner.js';
import { sampleRunner, type SampleHost } from '../trial/sample-jobs.js';

/** An attempt that read more, or took longer, is rehearsed only on the start of its range. */
const WHOLE_BYTES_MAX = 32 * MiB;
const WHOLE_MS_MAX = 10_000;
const START_BYTES = 16 * KiB;
/** A confined run has twice the attempt's time, and this much more. */
const SPARE_MS = 3000;

export interface RehearsalRequest extends Pick<EffectOf<'rehearse'>, 'after' | 'tookMs'> {
  /** What the failed attempt was given. */
  readonly request: AttemptRequest;
  readonly container: Container | undefined;
  /** The offset that it had read up to, or else the end of its range. */
  readonly readTo: number;
  /** The number of the range's last attempt, for a command that goes by GANGSAW_ATTEMPT. */
  readonly lastAttempt: number;
  readonly local: boolean | undefined;
  readonly signal: AbortSignal;
}

export interface RehearsalResult {
  readonly lastingEffect?: LastingEffect;
  /** Whether the command has succeeded on all that the failed attempt had read, if that was shown. */
  readonly succeeded?: boolean;
}

/** Runs a failed attempt's command again, confined, to see what the attempt has done besides printing. */
export async function rehearse(host: SampleHost, rehearsal: RehearsalRequest): Promise<RehearsalResult> {
  const { request, container, readTo, after, tookMs, lastAttempt, local, signal } = rehearsal;
  const { worker, path, range, line, slot, timeoutMs = Infinity } = request;
  if (worker.kind !== 'filter') return {};
  const isWhole = after === 'exit' && readTo - range.start <= WHOLE_BYTES_MAX && tookMs <= WHOLE_MS_MAX;
  const end =
    Math.max(isWhole ? readTo : range.start, container ? request.layout.headerEnd : 0) + START_BYTES;
  const records = await recordsOf(request, end, container !== undefined);
  const command = { worker, path, numbersLines: line !== undefined, local, container };
  const runSample = sampleRunner(host, command, signal);
  const { ending, effects } = await runSample({
    input: Buffer.concat([request.header, records]),
    position: { start: range.start, line: line ?? 1, slot, attempt: lastAttempt },
    limitMs: Math.min(2 * Math.min(tookMs, WHOLE_MS_MAX) + SPARE_MS, timeoutMs),
    seesOwnChanges: true,
  }).result;
  const isShown = isWhole && ending.kind !== 'killed';
  return { lastingEffect: effects.lasting, succeeded: isShown ? ending.kind === 'succeeded' : undefined };
}

/** The range's bytes up to `end`, less any part of a line of text. It never waits for a stream. */
async function recordsOf(
  { source, range }: AttemptRequest,
  end: number,
  isContained: boolean,
): Promise<Buffer> {
  const bytes = await readRange(source, { start: range.start, end: Math.min(end, range.end) });
  const isAll = range.start + bytes.length >= Math.min(range.end, source.size);
  return isAll || isContained ? bytes : bytes.subarray(0, bytes.lastIndexOf(LF) + 1 || bytes.length);
}
