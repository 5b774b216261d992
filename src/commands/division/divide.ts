import { TAP_FILE } from '../../model/worker.js';
import { analysePipeline, namesTmpdir, type CommandAnalysis, type PlainPipeline } from '../pipeline.js';
import { splittingOf, type Stage } from '../stage.js';
import { systemTool } from './call.js';
import { dropsHeader, keepsFirstLine, laterFormOf } from './first-work.js';
import type { MergedStages } from './merge-site.js';
import { mergesAt } from './merged-stages.js';

/**
 * One way to share a pipeline's stages between the works, a merge, and one serial run on the merge's result.
 */
export interface Division {
  /** Tells this division from the pipeline's others, in a journal. */
  readonly key: string;
  /** The stages that treat each record by itself, as the user typed them. */
  readonly leading: readonly Stage[];
  /** The stages that the works and the merge do between them. */
  readonly merged: readonly Stage[];
  readonly serial: readonly Stage[];
  /** What the table says of the part that runs in works. */
  readonly analysis: CommandAnalysis;
  /** The script of the first work. */
  readonly firstScript: string;
  /** The script of every other work. */
  readonly laterScript: string;
  /** What a trial is to run: the leading stages, as later works run them. */
  readonly trialScript: string;
  readonly serialScript: string | undefined;
  /** The leading stages' output is worked on further in each work, so no header can be stripped from it. */
  readonly needsBareOutput: boolean;
  readonly hidesLeadingOutput: boolean;
  /** The works' scripts keep a copy of that output, against which the cuts are checked. */
  readonly hasTap: boolean;
  /** An unknown stage must be shown to end its last record. */
  readonly needsVerdict: boolean;
  /** The works run the whole pipeline as it was typed, and their outputs are joined. */
  readonly isWhole: boolean;
  readonly usesTally: boolean;
  /** A work may succeed with some of its input unread. */
  readonly endsEarly: boolean;
  /** Whether a grep in the works that matches nothing decides the pipeline's status. */
  readonly worksGiveStatus: boolean;
}

/**
 * With up to this many doubtful stages, the works give them up one by one. Each time costs a trial of the
 * stages that are left, so with more they give up all at once.
 */
const RETREATS_MAX = 8;

const JOINED: MergedStages = { inWorks: [], splitting: {}, merge: { kind: 'concat' }, stageCount: 0 };

const TAP = systemTool(`tee "$GANGSAW_SCRATCH/${TAP_FILE}"`);

/**
 * The ways to divide a pipeline, from the one that runs the most in works to the one that runs the least.
 * `checksCuts` is false under --split.
 */
export function divisionsOf(pipeline: PlainPipeline, checksCuts: boolean): Division[] {
  const { stages } = pipeline;
  const laterStages = leadingStagesOf(stages);
  const count = laterStages.length;
  const merges = mergesAt({
    stages: stages.slice(count),
    leading: laterStages,
    namesTmpdir: namesTmpdir(pipeline),
    sortArgvOf: (text) => [...pipeline.shell, `${pipeline.preamble}${text} "$@"`, 'sh'],
  });
  // A trial or the input may rule out a stage that the table does not vouch for. The works then end before
  // it.
  const doubtful = laterStages.flatMap(({ verdict }, index) => (verdict.kind === 'vouched' ? [] : [index]));
  const ends = [count, ...(doubtful.length > RETREATS_MAX ? doubtful.slice(0, 1) : doubtful.toReversed())];
  const divisions = [
    ...merges.map((merged) => divide(pipeline, laterStages, merged, checksCuts)),
    ...ends.map((end) => divide(pipeline, laterStages.slice(0, end), JOINED, checksCuts)),
  ];
  return divisions.filter((division) => division !== undefined);
}

/** The longest run of leading stages whose outputs can be joined, as the works after the first run them. */
function leadingStagesOf(stages: readonly Stage[]): Stage[] {
  const leading: Stage[] = [];
  let passesHeaderOn = false;
  let startsInFirstWork = true;
  for (const [index, stage] of stages.entries()) {
    const later = stage.verdict.kind === 'vetoed' && startsInFirstWork ? laterFormOf(stage) : stage;
    const splitting = later && splittingOf(later);
    const isLast = index === stages.length - 1;
    if (!later || later.traits.ignoresInput || (splitting?.compresses && !isLast)) break;
    if (later.verdict.kind === 'vetoed' || (splitting && splitting.merge !== 'concat')) break;
    // A header that goes to the first work alone may reach a stage that needs it in every work.
    if (passesHeaderOn && !later.treatsHeaderAsData) break;
    passesHeaderOn ||= later !== stage && !dropsHeader(stage);
    startsInFirstWork &&= keepsFirstLine(stage);
    leading.push(later);
  }
  return upToFirstVeto(leading);
}

/** A further stage never lifts a veto, so the longest run without one is found by halving. */
function upToFirstVeto(stages: readonly Stage[]): Stage[] {
  let passed = 0;
  for (let vetoed = stages.length + 1; vetoed - passed > 1;) {
    const middle = Math.floor((passed + vetoed) / 2);
    if (analysePipeline(stages.slice(0, middle)).veto) vetoed = middle;
    else passed = middle;
  }
  return stages.slice(0, passed);
}

/** Unset where the works would do nothing of use, or the merged stages cannot follow the leading ones. */
function divide(
  pipeline: PlainPipeline,
  laterStages: readonly Stage[],
  merged: MergedStages,
  checksCuts: boolean,
): Division | undefined {
  const { stages, preamble } = pipeline;
  const leading = stages.slice(0, laterStages.length);
  const serial = stages.slice(leading.length + merged.stageCount);
  const onlyCopies = leading.every((stage) => splittingOf(stage)?.copiesInput) && merged.inWorks.length === 0;
  if (onlyCopies && merged.merge.kind !== 'numbered') return undefined;
  const analysis = analysisOf(laterStages, merged, stages[leading.length]);
  if (analysis.veto) return undefined;

  const hidesLeadingOutput = merged.inWorks.length > 0;
  const isTried = laterStages.some(({ verdict }) => verdict.kind !== 'vouched');
  // Where a work may end early, a tap would not have the end of the output.
  const hasTap = checksCuts && isTried && hidesLeadingOutput && !merged.endsEarly;
  const scriptOf = (texts: readonly string[]): string => preamble + (texts.join(' | ') || systemTool('cat'));
  const textsOf = (some: readonly Stage[]): string[] => some.map(({ text }) => text);
  const workScriptOf = (some: readonly Stage[], inWorks = merged.inWorks): string => {
    const texts = [...textsOf(some), ...(hasTap ? [TAP] : []), ...inWorks];
    if (merged.merge.kind !== 'offset') return scriptOf(texts);
    return `${preamble}echo "$GANGSAW_LINE" && ${texts.join(' | ')}`;
  };
  const treatsFirstWorkApart = leading.some((stage, index) => stage !== laterStages[index]);
  const serialTexts = [...(merged.finisher === undefined ? [] : [merged.finisher]), ...textsOf(serial)];
  const endsInWorks = serial.length === 0 && (merged === JOINED || merged.givesStatus === true);
  return {
    key: `${leading.length} leading, ${merged.inWorks.length} more in works, ${merged.merge.kind}`,
    leading,
    merged: stages.slice(leading.length, leading.length + merged.stageCount),
    serial,
    analysis: treatsFirstWorkApart ? { ...analysis, treatsHeaderAsData: true } : analysis,
    firstScript: workScriptOf(leading, merged.inFirstWork),
    laterScript: workScriptOf(laterStages),
    trialScript: scriptOf([...textsOf(laterStages), ...recordEnderFor(laterStages, merged)]),
    serialScript: serialTexts.length > 0 ? scriptOf(serialTexts) : undefined,
    needsBareOutput: hidesLeadingOutput || treatsFirstWorkApart,
    hidesLeadingOutput,
    hasTap,
    needsVerdict: recordEnderFor(laterStages, merged).length > 0,
    isWhole: merged === JOINED && serial.length === 0 && !treatsFirstWorkApart,
    usesTally: merged.usesTally === true,
    endsEarly: merged.endsEarly === true,
    worksGiveStatus: endsInWorks || pipeline.usesPipefail,
  };
}

/**
 * The merged stages may need whole records, and an unknown stage may leave its last one unended. `cut` ends
 * it, which shows in a trial as a difference between a whole sample and its parts.
 */
function recordEnderFor(leading: readonly Stage[], { splitting }: MergedStages): string[] {
  if (splitting.reads === undefined || leading.every(splittingOf)) return [];
  return [systemTool(splitting.reads === 'nuls' ? 'cut -z -b1-' : 'cut -b1-')];
}

/** The merged stages count as one more stage, for the records that they need. */
function analysisOf(
  leading: readonly Stage[],
  merged: MergedStages,
  next: Stage | undefined,
): CommandAnalysis {
  if (!next || merged.inWorks.length === 0) return { ...analysePipeline(leading), merge: merged.merge };
  const { reads, stopsAtNul } = merged.splitting;
  const verdict = { kind: 'vouched', splitting: { merge: 'concat', reads, stopsAtNul } } as const;
  const analysis = analysePipeline([...leading, { ...next, verdict, treatsHeaderAsData: true }]);
  return { ...analysis, merge: merged.merge };
}
