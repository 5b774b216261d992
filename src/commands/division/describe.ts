import type { TableMerge } from '../pipeline.js';
import { splittingOf, type Stage } from '../stage.js';
import { describeReason } from '../wording/reasons.js';
import type { Division } from './divide.js';

/** Where one stage runs, and why. */
export interface StagePlan {
  readonly place: 'in works' | 'merged' | 'once';
  readonly text: string;
  readonly reason: string;
}

const MERGES: Record<TableMerge['kind'], string> = {
  concat: "the works' outputs are joined",
  sum: "the works' numbers are added up",
  sorted: 'each work sorts its part, and sort merges those',
  counted: 'each work counts its lines, and the counts are added up in sorted order',
  first: 'the works stop once there is enough output',
  uniq: 'a run of equal lines across a cut is joined',
  squeezed: 'a run of characters across a cut is joined',
  offset: "the lines before each work are added to that work's numbers",
  totals: 'each work prints its totals, and awk takes those in and runs END',
  numbered: "the works' lines are numbered in order",
};

/** For a command that every work runs whole. */
export function planOfWhole(stages: readonly Stage[]): StagePlan[] {
  return stages.map((stage) => {
    const merge = splittingOf(stage)?.merge ?? 'concat';
    return merge === 'concat'
      ? leadingPlan(stage)
      : { place: 'merged', text: stage.text, reason: MERGES[merge] };
  });
}

export function planOfDivision({ leading, merged, serial, analysis }: Division): StagePlan[] {
  const mergeReason = MERGES[analysis.merge.kind];
  const followsMerge = merged.length > 0;
  return [
    ...leading.map(leadingPlan),
    ...merged.map(({ text }): StagePlan => ({ place: 'merged', text, reason: mergeReason })),
    ...serial.map((stage, index): StagePlan => {
      const reason = index > 0 || followsMerge ? 'it reads all that comes before' : whyNotLeading(stage);
      return { place: 'once', text: stage.text, reason };
    }),
  ];
}

function leadingPlan({ text, verdict }: Stage): StagePlan {
  const reasons = {
    vouched: 'it treats each record by itself',
    passed: 'its analysis finds nothing kept between records',
    unknown: 'gangsaw does not know this command',
    vetoed: 'only the first work needs to treat its start apart',
  };
  return { place: 'in works', text, reason: reasons[verdict.kind] };
}

function whyNotLeading({ verdict }: Stage): string {
  if (verdict.kind === 'vetoed')
    return describeReason({ kind: 'vetoed', veto: verdict.veto, suggestsRawFormat: false });
  return 'it is not known to give the same output on parts of what comes before';
}
