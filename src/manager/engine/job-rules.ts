import { RETRIES_DEFAULT } from '../../model/limits.js';
import type { JobRules } from '../../plan/facts.js';
import { bytesOf, chosenRetryDelayOf, msOf, rateOf, retryDelayMsOf } from '../options.js';
import type { Task } from '../task.js';
import type { Context } from './context.js';

const KILLED_SAMPLE_RETRIES = 2;

/** What the plan needs to know of a job before its input is open. */
export function rulesOf(
  { output, options, summaryAsOutput, sampleListener }: Task,
  { unordered, rejects }: Context,
): JobRules {
  const waitsForEarlierJobs = output.kind === 'shared' && output.order === 'submitted';
  return {
    outputKey: waitsForEarlierJobs ? output.destination.id : undefined,
    isUrgent: sampleListener !== undefined,
    unordered,
    summarised: summaryAsOutput !== undefined,
    retries: options.retries ?? (options.each ? 0 : RETRIES_DEFAULT),
    retriesAfterKill: sampleListener && KILLED_SAMPLE_RETRIES,
    asksForRetries: options.retries !== undefined || options.split === true || options.each === true,
    isSplitAsAsked: options.split,
    retryDelayMs: sampleListener ? 0 : retryDelayMsOf(options),
    hasDefaultRetryDelay: chosenRetryDelayOf(options) === undefined,
    // A trial's samples reach no network.
    rate: sampleListener ? undefined : rateOf(options),
    timeoutMs: msOf(options.timeout),
    rangeBytes: bytesOf(options.rangeSize),
    batchRecords: options.each ? 1 : options.batch,
    isEach: options.each,
    allowsRejects: rejects !== undefined && !sampleListener && !options.each,
  };
}
