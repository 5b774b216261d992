import { isNamedMerge } from '../model/named-merges.js';
import { yieldsToWorkers, type Verdict } from '../model/verdict.js';
import type { FormatDescriptor } from '../records/descriptor.js';
import { startsPrettyPrinted, startsWithJsonLines } from './json-lines.js';
import type { CommandAnalysis, TableMerge } from './pipeline.js';
import type { RecordKind } from './splitting.js';
import { splittingOf, type Stage } from './stage.js';
import type { OneWorkReason, Veto } from './wording/reasons.js';

/** Which works get the input's header. */
export type HeaderRule =
  /** Only the first work. */
  | 'first'
  /** Every work, and gangsaw strips the output's header from all but the first. */
  | 'stripped'
  /** Every work, apart from its records, and the worker itself prints any header once. */
  | 'context';

/** All that a split plan depends on besides the input. It is the same for each job of one command. */
export interface SplitRequest {
  readonly command:
    | { readonly kind: 'filter'; readonly analysis: CommandAnalysis; readonly division?: DivisionFacts }
    | { readonly kind: 'persistent' | 'module' }
    /** A worker that gangsaw chose, and so knows how to split. */
    | { readonly kind: 'builtIn'; readonly header: HeaderRule };
  /** The user's --merge. */
  readonly merge?: string;
  /** The user's --output-header. */
  readonly outputHeader?: number;
  /** Names a caller that wants the serial run, so that the job must be one work. */
  readonly oneWorkFor?: string;
}

/** Set where the works run only a part of a pipeline. */
export interface DivisionFacts {
  /** The leading stages, where the works do not print those stages' output as it is. */
  readonly tried?: TriedCommand;
  /** Only a trial can show that an unknown stage ends its last record, as the stages after it need. */
  readonly needsVerdict?: boolean;
}

export interface TriedCommand {
  readonly argv: readonly string[];
  readonly okExit: readonly number[];
}

export interface InputFacts {
  /** What the input's records are. */
  readonly content: FormatDescriptor['content'];
  readonly isFastq?: boolean;
  /** What each record ends in. */
  readonly terminator: string;
  readonly hasHeader: boolean;
  /** The file is compressed, and the command gets it decompressed. */
  readonly isCompressed: boolean;
  /** Why the input cannot be cut for any command, if it cannot. */
  readonly indivisible?: string;
  /** Why the job could not start over as one work, as a clause, if it could not. */
  readonly cannotStartOver?: string;
  /** The input's first bytes. */
  readonly sample: Buffer;
}

/** What a trial has found, if one was wanted. Under --split it is `skipped`. */
export type TrialOutcome =
  'skipped' | { readonly verdict: Verdict; readonly asksForWorkers: boolean; readonly isHeld: boolean };

/** What a trial is to run, where the table cannot vouch for a command. */
export interface TrialRequest {
  /** Set where only some of the stages are tried. */
  readonly part?: TriedCommand;
  /** An analysis has passed each stage that the table does not vouch for. */
  readonly isAnalysed: boolean;
  readonly treatsHeaderAsData: boolean;
  /** The outputs are to be compared once they are merged. */
  readonly triesMerge?: boolean;
}

export type PlannedMerge = TableMerge | { readonly kind: 'script'; readonly script: string };

/** What the table, the input and a trial say of one way to run a command. `decide` chooses among the ways. */
export interface SplitPlan {
  /** Whose word the plan rests on. Under `table`, each stage's verdict says how sure that is. */
  readonly decidedBy: 'user' | 'builtIn' | 'table' | 'trial';
  /** Set where the plan holds only if a trial bears it out. */
  readonly trial?: TrialRequest;
  /** The stages that each work runs. Empty where the command is no filter. */
  readonly stages: readonly Stage[];
  readonly merge: PlannedMerge;
  readonly header: HeaderRule;
  /** How many lines of header each work prints. Unset, a run on the header alone finds out. */
  readonly outputHeader?: number;
  /** The records that a cut must not tear, where the table knows them. */
  readonly reads?: RecordKind;
  /** Why the job runs as one work. Unset, the job is split. */
  readonly oneWork?: OneWorkReason;
}

/**
 * Decides how a job is split: by the user's word or else the table's, and then by a trial's. The input
 * can only force one work, so without `input` the rest of the plan is already what it will be for every job.
 */
export function planSplit(request: SplitRequest, input?: InputFacts, trial?: TrialOutcome): SplitPlan {
  const plan = planByTable(request, input);
  if (plan.oneWork) return plan;
  if (plan.decidedBy !== 'table') return isMergeInDoubt(request, plan) ? planTriedMerge(plan, trial) : plan;
  const trialRequest = trial ? undefined : trialRequestOf(request, plan);
  if (trialRequest) return { ...plan, trial: trialRequest };
  const needsVerdict = request.command.kind === 'filter' && request.command.division?.needsVerdict === true;
  const final =
    typeof trial === 'object'
      ? planByVerdict(plan, trial.verdict, trial.asksForWorkers && !needsVerdict)
      : plan;
  if (final.oneWork) return final;
  const fileVeto = analysisOf(request)?.fileVeto;
  const found = typeof trial === 'object' ? trial : undefined;
  if (fileVeto && !found?.isHeld) return { ...final, oneWork: reasonFor(fileVeto, input) };
  const hasTrailer = found?.verdict.kind === 'splits' && Boolean(found.verdict.trailer);
  const isMerged = mergesHeader(request, final, input) || (hasTrailer && isTriedInPart(request, final));
  return isMerged ? { ...final, oneWork: { kind: 'headerMerged' } } : final;
}

/** Whether the works go on to sort or count what the tried stages print. */
export function isTriedInPart({ command }: SplitRequest, { merge }: SplitPlan): boolean {
  const division = command.kind === 'filter' ? command.division : undefined;
  return division ? division.tried !== undefined : merge.kind !== 'concat';
}

/** `--merge concat` asks for each work's own output, which nothing can contradict. */
function isMergeInDoubt({ command }: SplitRequest, plan: SplitPlan): boolean {
  if (command.kind !== 'filter' || plan.merge.kind === 'concat') return false;
  // A merge command gets the serial run's bytes from a command that needs no merge.
  const provenBy = plan.merge.kind === 'sum' ? 'sum' : 'concat';
  const { veto, merge } = command.analysis;
  return veto !== undefined || !isVouchedFor(plan) || merge.kind !== provenBy;
}

/** A --merge asks for workers, so only evidence against it makes the job one work. */
function planTriedMerge(plan: SplitPlan, trial: TrialOutcome | undefined): SplitPlan {
  if (trial === undefined) return { ...plan, trial: mergeTrialOf(plan) };
  if (trial === 'skipped') return plan;
  const { verdict } = trial;
  if (verdict.kind === 'splits' || yieldsToWorkers(verdict)) return plan;
  return { ...plan, decidedBy: 'trial', oneWork: { kind: 'tried', verdict } };
}

export function mergeTrialOf({ header }: Pick<SplitPlan, 'header'>): TrialRequest {
  return { isAnalysed: false, treatsHeaderAsData: header === 'first', triesMerge: true };
}

/** Whether what each work prints for a header would be counted, or sorted in among the records. */
function mergesHeader({ command }: SplitRequest, plan: SplitPlan, input: InputFacts | undefined): boolean {
  const division = command.kind === 'filter' ? command.division : undefined;
  const printsHeader = plan.outputHeader !== undefined && plan.outputHeader > 0;
  if (!division) return plan.decidedBy === 'trial' && plan.merge.kind !== 'concat' && printsHeader;
  const mayPrintHeader = plan.outputHeader === undefined && plan.header === 'stripped' && input?.hasHeader;
  return division.tried !== undefined && (printsHeader || mayPrintHeader === true);
}

function planByTable(request: SplitRequest, input: InputFacts | undefined): SplitPlan {
  const plan = planByCommand(request, input);
  if (request.oneWorkFor !== undefined)
    return { ...plan, merge: { kind: 'concat' }, oneWork: { kind: 'requested', by: request.oneWorkFor } };
  if (plan.oneWork === undefined && input?.indivisible !== undefined)
    return { ...plan, oneWork: { kind: 'indivisibleInput', cause: input.indivisible } };
  if (plan.oneWork !== undefined || input === undefined) return plan;
  if (plan.merge.kind === 'totals' && input.cannotStartOver !== undefined)
    return { ...plan, oneWork: { kind: 'cannotStartOver', cause: input.cannotStartOver } };
  return { ...plan, oneWork: findHeaderHazard(request, plan, input) ?? findRecordMismatch(plan, input) };
}

function planByCommand(request: SplitRequest, input: InputFacts | undefined): SplitPlan {
  const { command, outputHeader } = request;
  const merge = userMergeOf(request.merge ?? 'concat');
  switch (command.kind) {
    case 'builtIn':
      return { decidedBy: 'builtIn', stages: [], merge, header: command.header };
    case 'module':
      return { decidedBy: 'user', stages: [], merge, header: 'context' };
    case 'persistent':
      return { decidedBy: 'user', stages: [], merge, header: 'stripped', outputHeader };
    case 'filter':
      return planFilter(request, command.analysis, input);
  }
}

function planFilter(request: SplitRequest, analysis: CommandAnalysis, input?: InputFacts): SplitPlan {
  const { stages, veto, merge, reads } = analysis;
  const header = analysis.treatsHeaderAsData && request.outputHeader === undefined ? 'first' : 'stripped';
  const common = { stages, header, outputHeader: request.outputHeader ?? analysis.outputHeader } as const;
  if (request.merge !== undefined) return { ...common, decidedBy: 'user', merge: userMergeOf(request.merge) };
  if (veto)
    return { ...common, decidedBy: 'table', merge: { kind: 'concat' }, oneWork: reasonFor(veto, input) };
  return { ...common, decidedBy: 'table', merge, reads };
}

/** Whether the table knows all that each of the stages does. */
export function isVouchedFor({ stages }: Pick<SplitPlan, 'stages'>): boolean {
  return stages.every(({ verdict }) => verdict.kind === 'vouched');
}

function trialRequestOf({ command }: SplitRequest, plan: SplitPlan): TrialRequest | undefined {
  if (command.kind !== 'filter' || isVouchedFor(plan)) return undefined;
  const { stages, merge, header } = plan;
  return {
    part:
      command.division || merge.kind === 'concat' ? command.division?.tried : beforeMerge(command.analysis),
    isAnalysed: !command.analysis.fileVeto && stages.every(({ verdict }) => verdict.kind !== 'unknown'),
    treatsHeaderAsData: header === 'first',
  };
}

function beforeMerge({ stages, pipeline }: CommandAnalysis): TriedCommand {
  const texts = stages.slice(0, -1).map(({ text }) => text);
  // These stages may end in a grep.
  return { argv: ['bash', '-c', (pipeline?.preamble ?? '') + texts.join(' | ')], okExit: [1] };
}

function planByVerdict(plan: SplitPlan, verdict: Verdict, asksForWorkers: boolean): SplitPlan {
  if (yieldsToWorkers(verdict) && asksForWorkers) return { ...plan, decidedBy: 'user' };
  const tried = { ...plan, decidedBy: 'trial' } as const;
  if (verdict.kind !== 'splits') return { ...tried, oneWork: { kind: 'tried', verdict } };
  const outputHeader = verdict.outputHeaderLines ?? plan.outputHeader ?? 0;
  return { ...tried, header: verdict.repeatsHeader ? 'stripped' : 'first', outputHeader };
}

function userMergeOf(value: string): PlannedMerge {
  return isNamedMerge(value) ? { kind: value } : { kind: 'script', script: value };
}

function reasonFor(veto: Veto, input: InputFacts | undefined): OneWorkReason {
  const wantsRawBytes = veto.kind === 'use' && veto.wantsRawBytes;
  return { kind: 'vetoed', veto, suggestsRawFormat: wantsRawBytes && input?.isCompressed === true };
}

function findHeaderHazard(
  { command }: SplitRequest,
  plan: SplitPlan,
  input: InputFacts,
): OneWorkReason | undefined {
  if (command.kind !== 'filter' || plan.decidedBy !== 'table') return undefined;
  const repeatsHeader = input.hasHeader && plan.header === 'stripped';
  return repeatsHeader ? command.analysis.headerHazard : undefined;
}

/** Finds that the input would be cut elsewhere than between the records that the command reads. */
function findRecordMismatch({ reads, stages }: SplitPlan, input: InputFacts): OneWorkReason | undefined {
  const [first] = stages;
  if (input.content === 'contained' && first && first.verdict.kind !== 'unknown')
    return { kind: 'indivisibleInput', cause: `it is binary data, whose bytes go to ${first.name}` };
  if (reads === undefined) return undefined;
  const mismatch: OneWorkReason = { kind: 'otherRecords', expected: reads };
  if (reads === 'jsonElements' && input.content === 'elements') return undefined;
  if (reads === 'nuls') return input.terminator.endsWith('\0') ? undefined : mismatch;
  if (reads === 'table' && !(input.content === 'table' && input.hasHeader)) return mismatch;
  if (reads === 'sequences' && input.content !== 'sequences') return mismatch;
  if (reads === 'fastq' && !input.isFastq) return mismatch;
  if (!input.terminator.endsWith('\n')) return { kind: 'otherRecords', expected: 'lines' };
  if (isJson(reads)) return startsWithJsonLines(input.sample) ? undefined : mismatch;
  // In `sed … | jq`, jq gets its values spread over lines as the input has them.
  const laterReads = stages.map((stage) => splittingOf(stage)?.reads).find(isJson);
  if (laterReads === undefined) return undefined;
  const opensArray =
    laterReads === 'jsonElements' && /^\s*\[\s*\n/.test(input.sample.toString('latin1', 0, 64));
  const isSpread = opensArray || startsPrettyPrinted(input.sample);
  return isSpread ? { kind: 'otherRecords', expected: laterReads } : undefined;
}

/** Whether the command is a jq that can be given each work as an array. Under `--merge`, any jq can. */
export function takesArrays(request: SplitRequest | undefined): boolean {
  const reads = analysisOf(request)?.reads;
  return reads === 'jsonElements' || (reads === 'jsonLines' && request?.merge !== undefined);
}

/** What the table says of the command, even where `--merge` overrides it. Unset where that is no filter. */
export function analysisOf(request: SplitRequest | undefined): CommandAnalysis | undefined {
  return request?.command.kind === 'filter' ? request.command.analysis : undefined;
}

/** Whether two inputs give a command the same plan. Their first bytes matter only to a reader of JSON. */
export function areAlikeFor(request: SplitRequest, one: InputFacts, other: InputFacts): boolean {
  const facts = [
    'content',
    'isFastq',
    'terminator',
    'hasHeader',
    'isCompressed',
    'indivisible',
    'cannotStartOver',
  ] as const;
  const readsJson = analysisOf(request)?.stages.some((stage) => isJson(splittingOf(stage)?.reads));
  return !readsJson && facts.every((fact) => one[fact] === other[fact]);
}

function isJson(kind: RecordKind | undefined): boolean {
  return kind === 'jsonLines' || kind === 'jsonElements';
}
