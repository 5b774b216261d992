import type { TriedHeaderRule } from './header-rules.js';
import type { SampledRecord, SampleResult } from './ports.js';
import { requireNoSharedFile, requireNotKilled, succeeded, type SampleRuns } from './sample-runs.js';
import { bytesOf, pairOf } from './sample.js';

/** The command's run on `pairOf(body)`, and what it takes to run more like it. */
export interface PairTried {
  readonly body: readonly SampledRecord[];
  readonly rule: TriedHeaderRule;
  readonly result: SampleResult;
  /** For a run on all of `body`. */
  readonly limitMs: number;
}

/**
 * Whether each record has files of its own, as where a list of images is converted. Two parts of a sample
 * then write the same files only because they hold the same records. Throws where other records write one of
 * the pair's files.
 */
export async function writesFilesByRecord(runs: SampleRuns, tried: PairTried): Promise<boolean> {
  const { body, rule, result, limitMs } = tried;
  if (!succeeded(result) || result.effects.overwritten.length === 0) return false;
  const pair = pairOf(body).toReversed();
  const others = body.filter(({ bytes }) => pair.every((record) => !record.bytes.equals(bytes)));
  if (others.length === 0) return false;
  const runOn = (records: readonly SampledRecord[], limit?: number): Promise<SampleResult> =>
    runs.start(Buffer.concat([rule.bytes, bytesOf(records)]), undefined, limit).result.then(requireNotKilled);
  requireNoSharedFile(result, await runOn(pairOf(others)));
  // A file that gathers the records of one key grows when they come twice, and two works may share a key.
  const [twice, rest] = await Promise.all([runOn([...pair, ...pair]), runOn(others, limitMs)]);
  requireNoSharedFile(result, rest);
  return succeeded(twice) && twice.effects.writtenDigest === result.effects.writtenDigest;
}
