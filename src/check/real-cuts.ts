// A job checks its cuts against its works. `check` has none, so it runs some, confined, on both sides of a
// few.
import { windowAtEnd, windowAtStart } from '../input/cutting/windows.js';
import type { Input } from '../input/input.js';
import { readRange } from '../input/read.js';
import { checkedJobOf, judgeOptionsOf } from '../manager/trial/checked-job.js';
import { CutChecks } from '../manager/trial/cut-checks.js';
import { sampleRunnerFor, type TrialSubject } from '../manager/trial/job-trial.js';
import type { SampleHost } from '../manager/trial/sample-jobs.js';
import { edgesOfOutputs } from '../model/edges.js';
import { MiB } from '../model/limits.js';
import { lengthOf, type Range } from '../model/range.js';
import type { CutObjection } from '../model/verdict.js';
import type { Cut } from '../plan/effects.js';
import { outputsOf, succeeded } from '../trial/sample-runs.js';
import type { Finding } from '../trial/trial.js';

/** The input is cut into so many parts. Each work is as much of a part as the command's pace allows. */
const PARTS = 8;
const UNPACKED_BYTES_MAX = 64 * MiB;

export interface RealCuts {
  readonly checked: number;
  readonly objection?: CutObjection;
  /** The number of a line among the records that have shown it. */
  readonly nearLine?: number;
}

/** `subject.plan` is split on the word of `finding`. */
export async function checkRealCuts(
  host: SampleHost,
  subject: TrialSubject,
  finding: Finding,
): Promise<RealCuts> {
  const { input, plan, options } = subject;
  await input.extendHeader(plan.header.extraRecords);
  const command = {
    runSample: sampleRunnerFor(host, subject),
    guard: host.temp,
    baseline: finding.baseline,
    triesRareRecords: false,
  };
  const checks = new CutChecks(checkedJobOf(subject, command));
  const { run, inputOf } = judgeOptionsOf(subject, command);
  const works = new Map<string, Promise<Cut['right']>>();
  const runWork = async (work: Range): Promise<Cut['right']> => {
    const line = options.lineNumbers ? await input.lines.at(work.start) : 1;
    const result = await run(inputOf(await readRange(input.source, work)), {
      start: work.start,
      line,
      slot: 0,
    });
    if (!succeeded(result)) return work;
    checks.noteEdges(work, edgesOfOutputs(outputsOf(result)));
    return { ...work, output: 0 };
  };
  const workOn = (work: Range): Promise<Cut['right']> => {
    const key = `${work.start}-${work.end}`;
    if (!works.has(key)) works.set(key, runWork(work));
    return works.get(key)!;
  };

  const parts = await partsOf(input);
  // A whole part is the work for the cuts at both its ends, so it may be twice as long.
  const affordableBytes = finding.longestInputBytes / 4;
  const longestPart = Math.max(...parts.map(lengthOf));
  const workBytes = longestPart <= 2 * affordableBytes ? longestPart : affordableBytes;
  const cuts: Cut[] = [];
  for (const [index, after] of parts.slice(1).entries()) {
    const sides = [
      await windowAtEnd(input, parts[index]!, workBytes),
      await windowAtStart(input, after, workBytes),
    ];
    if (sides.some((side) => lengthOf(side) === 0)) continue;
    const [left, right] = await Promise.all(sides.map(workOn));
    if (left?.output !== undefined && right) cuts.push({ left: { outputBytes: 0, ...left }, right });
  }
  // The windows together may be as long as two works.
  const request = { cuts, keptFrom: 0, budgetMs: 2, bytesPerMs: workBytes };
  const { skipped, objection, near } = await checks.check(request);
  const nearLine = near && !input.source.isCostlyToRead ? await input.lines.at(near.start) : undefined;
  return { checked: cuts.length - skipped, objection, nearLine };
}

/** Of a stream, only the records that have arrived. */
async function partsOf({ source, header, recordCutter: cutter }: Input): Promise<Range[]> {
  if (source.isCompressedFile) await source.reach(UNPACKED_BYTES_MAX);
  const end = source.size === Infinity ? await cutter.lastArrived(header.length) : source.size;
  const parts: Range[] = [];
  for (let start = header.length; start < end; start = parts.at(-1)!.end) {
    const target = start + Math.ceil((end - start) / (PARTS - parts.length));
    parts.push({ start, end: await cutter.next(start, target, end) });
  }
  return parts;
}
