import type { Verdict } from '../model/verdict.js';
import { firstDifferenceOf } from './comparison.js';
import { keyOf, resized, sortedInput, type KeyGroup } from './key-groups.js';
import { isSortedByAColumn } from './line-order.js';
import { linesOf } from './lines.js';
import type { RunSample, SampleResult } from './ports.js';
import {
  SampleRuns,
  causeOf,
  judgeAndStop,
  noVerdict,
  requireNoSharedFile,
  requireUndisturbed,
  succeeded,
} from './sample-runs.js';

const TREATS_EACH_KEY_ALONE: Verdict = {
  kind: 'splits',
  repeatsHeader: false,
  extraHeaderRecords: 0,
  outputHeaderLines: 0,
  judgedBy: 'bytes',
};

export interface KeyFinding {
  readonly verdict: Verdict;
  readonly runs: number;
}

/** A reducer's outputs for some keys, whole and as two partitions. */
interface Reduced {
  readonly input: Buffer;
  readonly whole: Buffer;
  readonly parts: readonly [Buffer, Buffer];
}

/** Finds out whether a reducer treats each key by itself. `groups` are two or more. */
export function tryReducer(groups: readonly KeyGroup[], runReducer: RunSample): Promise<KeyFinding> {
  const runs = new SampleRuns(runReducer);
  return findingOf([runs], async () => {
    const [usual, other] = await Promise.all([
      reduce(runs, resized(groups, 'usual')),
      reduce(runs, resized(groups, 'other')),
    ]);
    if (usual.whole.length === 0) throw noVerdict({ kind: 'printsNothing' });
    const differing = [usual, other].find(({ whole, parts }) => !whole.equals(Buffer.concat(parts)));
    if (!differing || (await printsInHashOrder(runs, usual, other))) return TREATS_EACH_KEY_ALONE;
    return differs(differing.whole, Buffer.concat(differing.parts));
  });
}

/** Finds out whether the reducer prints the same if the combiner has had each key's lines in two runs. */
export function tryCombiner(
  groups: readonly KeyGroup[],
  runCombiner: RunSample,
  runReducer: RunSample,
): Promise<KeyFinding> {
  const combiner = new SampleRuns(runCombiner);
  const reducer = new SampleRuns(runReducer);
  const reduceCombined = async (...combined: SampleResult[]): Promise<Buffer> => {
    const input = sortedInput(combined.flatMap(({ output }) => linesOf(output)));
    return sortedInput(linesOf((await resultOf(reducer, input)).output));
  };
  return findingOf([combiner, reducer], async () => {
    const firstRun = resized(groups, 'usual').flat();
    // Each key has other values in the second run than in the first, where it has several.
    const secondRun = resized(
      groups.map((lines) => lines.slice(-2)),
      'other',
    ).flat();
    const [first, second, both] = await Promise.all([
      resultOf(combiner, sortedInput(firstRun)),
      resultOf(combiner, sortedInput(secondRun), sortedInput(firstRun)),
      resultOf(combiner, sortedInput([...firstRun, ...secondRun])),
    ]);
    requireNoSharedFile(first, second);
    const [whole, inRuns] = await Promise.all([reduceCombined(both), reduceCombined(first, second)]);
    if (whole.length === 0) throw noVerdict({ kind: 'printsNothing' });
    return whole.equals(inRuns) ? TREATS_EACH_KEY_ALONE : differs(whole, inRuns);
  });
}

async function findingOf(allRuns: readonly SampleRuns[], judge: () => Promise<Verdict>): Promise<KeyFinding> {
  const verdict = await judgeAndStop(allRuns, judge, (settled) => settled);
  return { verdict, runs: allRuns.reduce((count, runs) => count + runs.count, 0) };
}

async function resultOf(runs: SampleRuns, input: Buffer, before?: Buffer): Promise<SampleResult> {
  const result = requireUndisturbed(await runs.start(input, before).result);
  if (!succeeded(result)) throw noVerdict({ kind: 'failsAlways', cause: causeOf(result) });
  return result;
}

async function reduce(runs: SampleRuns, groups: readonly KeyGroup[]): Promise<Reduced> {
  const middle = Math.floor(groups.length / 2);
  const input = sortedInput(groups.flat());
  const firstInput = sortedInput(groups.slice(0, middle).flat());
  const [whole, first, second] = await Promise.all([
    resultOf(runs, input),
    resultOf(runs, firstInput),
    resultOf(runs, sortedInput(groups.slice(middle).flat()), firstInput),
  ]);
  requireNoSharedFile(first, second);
  return { input, whole: whole.output, parts: [first.output, second.output] };
}

/** A reducer that gathers its keys in a hash table prints the right lines in an order that means nothing. */
async function printsInHashOrder(runs: SampleRuns, usual: Reduced, other: Reduced): Promise<boolean> {
  for (const { input, whole, parts } of [usual, other]) {
    const lines = linesOf(whole);
    const inputKeys = new Set(linesOf(input).map(keyOf));
    if (!lines.every((line) => inputKeys.has(keyOf(line)))) return false;
    if (!sortedInput(lines).equals(sortedInput(parts.flatMap(linesOf)))) return false;
    if (isSortedByAColumn(lines)) return false;
  }
  const orderOf = (output: Buffer): string => linesOf(output).map(keyOf).join('\t');
  if (orderOf(usual.whole) === orderOf(other.whole)) return true;
  // The order goes by the values, unless it is another in every process, as Perl's is.
  const again = await resultOf(runs, usual.input);
  return !again.output.equals(usual.whole);
}

function differs(whole: Buffer, parts: Buffer): Verdict {
  return { kind: 'differs', difference: firstDifferenceOf(whole, parts), addsUp: false };
}
