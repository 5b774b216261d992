import { yieldsToWorkers } from '../model/verdict.js';
import { planOfDivision, planOfWhole } from './division/describe.js';
import type { Division } from './division/divide.js';
import { usesOwnFiles, type HeaderPlan, type JobPlan, type TrialFinding } from './job-plan.js';
import {
  analysisOf,
  isTriedInPart,
  planSplit,
  takesArrays,
  type InputFacts,
  type SplitPlan,
  type SplitRequest,
} from './split-plan.js';
import { describeReason, isAboutFiles, type Veto } from './wording/reasons.js';

/** One way to run a command: all of it in each work, or divided. */
export interface Way {
  readonly splitRequest: SplitRequest;
  readonly division?: Division;
}

export interface PlannedCommand {
  readonly whole: Way;
  /** The ways that may let the job be split, the best first. `whole` may be among them. */
  readonly ways: readonly Way[];
  /** `--split`. */
  readonly isSplitAsAsked: boolean;
  /** `--batch`. */
  readonly hasBatches: boolean;
}

/** What came of a plan's wish for a trial. */
export type TrialAnswer = TrialFinding | 'nothingToCut' | 'putOff' | 'leads';

/** What is known of a job besides its command and its input's start. */
export interface Evidence {
  /** By the key of the division that each is about. */
  readonly trials: ReadonlyMap<JobPlan['division'], TrialAnswer>;
  /** The user has asked for several works, which overrules a trial that has no verdict. */
  readonly asksForWorkers: boolean;
  /** The input is small, and nothing calls for a second work. */
  readonly isBrief?: boolean;
  /** Set once works have run in this way. The rest must print what those did. */
  readonly fixedWay?: Way;
  /** The job's first work began before its trial, and is not held. */
  readonly isCutLate?: boolean;
  /** Set once a cut has failed its check. It says how. */
  readonly fallBackReason?: string;
}

export const NO_EVIDENCE: Evidence = { trials: new Map(), asksForWorkers: false };

const NO_HEADER: HeaderPlan = { extraRecords: 0, isRepeated: false, mayBePrinted: false };

/** For bytes that a feature has made. The feature knows whether they may be cut. */
export function planOfGenerated(isSplit: boolean): JobPlan {
  return { stages: [], isSplit, header: NO_HEADER, merge: { kind: 'concat' }, givesOneAnswer: false };
}

/**
 * Decides how a job runs: with as many of its stages in works as the table, the input and the trials allow.
 * Where the plan `awaitsTrial`, call this again with the trial's answer among the evidence.
 */
export function decide(command: PlannedCommand, input: InputFacts, evidence: Evidence): JobPlan {
  const planOf = (way: Way): JobPlan => planOfWay(way, command, input, evidence);
  const { whole, ways } = command;
  const wholePlan = planOf(whole);
  if (evidence.fallBackReason !== undefined)
    return { ...planOfSerialRun(wholePlan, whole), oneWorkReason: evidence.fallBackReason, isFallBack: true };
  let { givesOneAnswer } = wholePlan;
  const fixedPlan = evidence.fixedWay && planOf(evidence.fixedWay);
  if (fixedPlan) return { ...fixedPlan, givesOneAnswer: givesOneAnswer || fixedPlan.givesOneAnswer };
  // A merge and serial stages would only add processes.
  if (evidence.isBrief && isQuick(ways[0]?.division)) return { ...wholePlan, oneWorkReason: undefined };

  let ruledOut: { plan: JobPlan; way: Way } | undefined;
  let oneWorkReason: string | undefined;
  for (const way of ways) {
    if (evidence.trials.get(way.division?.key) === 'leads')
      return { ...planOfSerialRun(wholePlan, whole), mayBeCutLater: 'whenSlotsAreIdle', hasLead: true };
    const plan = way === whole ? wholePlan : planOf(way);
    givesOneAnswer ||= plan.givesOneAnswer;
    if (plan.isSplit || plan.mayBeCutLater === 'whenSlotsAreIdle') {
      const hasFewerInWorks = way.division?.leading.length !== ruledOut?.way.division?.leading.length;
      const awaitsWorkerCount = hasFewerInWorks && ruledOut?.plan.mayBeCutLater === 'whenResized';
      return { ...plan, givesOneAnswer, serialReason: awaitsWorkerCount ? oneWorkReason : undefined };
    }
    ruledOut = { plan, way };
    oneWorkReason = plan.oneWorkReason ?? oneWorkReason;
  }
  // The last way has the fewest stages in works, so its reason is the one that nothing gets round.
  oneWorkReason = wholePlan.oneWorkReason && (oneWorkReason ?? wholePlan.oneWorkReason);
  return { ...wholePlan, givesOneAnswer, oneWorkReason };
}

/** A merge of the user's may do more than the command, so it stays. */
function planOfSerialRun({ stages, givesOneAnswer, merge }: JobPlan, whole: Way): JobPlan {
  const plan = { ...planOfGenerated(false), stages, givesOneAnswer };
  return whole.splitRequest.merge === undefined ? plan : { ...plan, merge };
}

/** A command that the table does not know may be slow on any input. */
function isQuick(division: Division | undefined): boolean {
  return division?.leading.every(({ verdict }) => verdict.kind !== 'unknown') === true;
}

function planOfWay(way: Way, command: PlannedCommand, input: InputFacts, evidence: Evidence): JobPlan {
  const { splitRequest: request, division } = way;
  // The cuts between batches are the user's own, and so is a merged answer that depends on them.
  const skipsTrial = command.isSplitAsAsked || (command.hasBatches && request.merge !== undefined);
  const byTable = planSplit(request, input, skipsTrial ? 'skipped' : undefined);
  const answer = evidence.trials.get(division?.key) ?? (skipsTrial ? {} : undefined);
  const trial = typeof answer === 'object' ? answer : undefined;
  const verdict = trial?.verdict;
  const { asksForWorkers } = evidence;
  const outcome = verdict ? { verdict, asksForWorkers, isHeld: trial?.holding !== undefined } : 'skipped';
  const split = trial ? planSplit(request, input, outcome) : byTable;
  const oneWork: JobPlan = {
    division: division?.key,
    stages: division ? planOfDivision(division) : planOfWhole(split.stages),
    isSplit: false,
    header: NO_HEADER,
    merge: split.merge,
    nulHandling: request.merge === undefined ? analysisOf(request)?.nulHandling : undefined,
    givesOneAnswer: givesOneAnswer(split),
    trialRequest: byTable.trial,
    trial,
  };
  if (answer === 'nothingToCut' || (evidence.isCutLate && usesOwnFiles(trial?.holding))) return oneWork;
  if (answer === 'putOff') return { ...oneWork, mayBeCutLater: 'whenSlotsAreIdle' };
  const seesJoint = trial?.holding?.writesContainer === true && readsBytesOfWorks(way, split);
  if (!split.oneWork && seesJoint)
    return {
      ...oneWork,
      oneWorkReason: 'a later stage reads the bytes of a file that works would only join',
    };
  if (!split.oneWork)
    return { ...oneWork, isSplit: true, header: headerPlanOf(request, split, input, trial) };
  // The job's own failure says that better.
  if (verdict?.kind === 'none' && verdict.why.kind === 'cannotRun') return oneWork;
  const mayWantBatches = command.hasBatches && request.merge === undefined && oneWork.givesOneAnswer;
  const batchAdvice = mayWantBatches ? '. For an answer to each batch, give --merge concat' : '';
  return {
    ...oneWork,
    oneWorkReason: describeReason(split.oneWork) + batchAdvice,
    mayBeCutLater: verdict && yieldsToWorkers(verdict) ? 'whenResized' : undefined,
  };
}

/** Joined containers hold the serial run's records in other bytes, which a stage of the table would show. */
function readsBytesOfWorks({ splitRequest, division }: Way, split: SplitPlan): boolean {
  const [next] = division?.serial ?? [];
  return isTriedInPart(splitRequest, split) || (next !== undefined && next.verdict.kind !== 'unknown');
}

function headerPlanOf(
  request: SplitRequest,
  split: SplitPlan,
  input: InputFacts,
  trial: TrialFinding | undefined,
): HeaderPlan {
  const found = trial?.verdict?.kind === 'splits' ? trial.verdict : undefined;
  const extraRecords = found?.extraHeaderRecords ?? 0;
  const hasHeader = input.hasHeader || extraRecords > 0;
  const needsFrame = input.content === 'elements' && takesArrays(request);
  return {
    extraRecords,
    isRepeated: hasHeader && (split.header !== 'first' || needsFrame),
    mayBePrinted: hasHeader && split.header === 'stripped',
    outputLines: split.outputHeader,
    // What only some of a work's stages print says nothing of the work's own output.
    ...(found?.trailer !== undefined &&
      !isTriedInPart(request, split) && {
        trailer: found.trailer,
        printsOnlyTrailer: found.printsOnlyTrailer,
      }),
    furtherLines: found?.furtherHeaderLines,
    furtherTrailers: found?.furtherTrailers,
  };
}

function givesOneAnswer({ merge, oneWork }: SplitPlan): boolean {
  if (oneWork?.kind === 'vetoed') return isAboutAnswer(oneWork.veto);
  if (merge.kind !== 'concat') return true;
  return (
    oneWork?.kind === 'tried' && ['differs', 'differsAtCut', 'printsOneAnswer'].includes(oneWork.verdict.kind)
  );
}

/** The other vetoes are about a command's files, or about where its records end. */
function isAboutAnswer(veto: Veto): boolean {
  if (veto.kind === 'use') return !isAboutFiles(veto);
  return ['mergeInsideScript', 'mergeInInnerShell', 'mergeWithPlaceholders', 'testsGrepStatus'].includes(
    veto.kind,
  );
}
