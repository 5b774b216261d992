import { nulHandlingOf, type NulHandling } from './grep-nul.js';
import type { Numbering, RecordKind } from './splitting.js';
import { splittingOf, type Stage } from './stage.js';
import type { HeaderHazard, Veto } from './wording/reasons.js';

/** A merge that the table calls for. */
export type TableMerge =
  | { readonly kind: 'concat' | 'sum' }
  /** `argv` runs the user's own sort, and merges sorted files when `-m` and their names are added. */
  | { readonly kind: 'sorted'; readonly argv: readonly string[] }
  /** As `sorted`, for lines that follow a count and a tab. Equal lines become one, as in uniq's output. */
  | { readonly kind: 'counted'; readonly argv: readonly string[]; readonly printsCounts: boolean }
  | { readonly kind: 'first'; readonly count: number; readonly unit: 'lines' | 'bytes' }
  | { readonly kind: 'uniq'; readonly hasCounts: boolean }
  | { readonly kind: 'squeezed'; readonly byte: number }
  /** Adds the lines before each work to the numbers that its `grep -n` prints. */
  | { readonly kind: 'offset' }
  | ({ readonly kind: 'numbered' } & Numbering)
  | ({ readonly kind: 'totals' } & TotalsRules);

/** What must hold of the works of an awk, for their totals to give the serial run's. */
export interface TotalsRules {
  /** The variables that are added to, in the order in which a work reports on them. */
  readonly sums: readonly string[];
  /** The first work must have this many lines, which the program treats apart. */
  readonly earlyLines: number;
  /** Each work must start at a read's first line. */
  readonly countsReadLines: boolean;
}

/** A command whose stages can be run apart from each other. */
export interface PlainPipeline {
  /** The command that runs a script when one is added to it, such as `bash -c`. */
  readonly shell: readonly string[];
  /**
   * The shell text before the pipeline, such as `cd logs && `. It only has settings, so it can be repeated.
   */
  readonly preamble: string;
  readonly stages: readonly Stage[];
  readonly usesPipefail: boolean;
}

/** What the table says of a command line or a script, whatever its input and gangsaw's flags. */
export interface CommandAnalysis {
  /** A script that is more than settings and one pipeline is one unknown stage. */
  readonly stages: readonly Stage[];
  /** Unset where the stages cannot be run apart. */
  readonly pipeline?: PlainPipeline;
  /** The first reason why the command cannot be split, if there is one. */
  readonly veto?: Veto;
  /** The first reason why it can be split only in works that are held. */
  readonly fileVeto?: Veto;
  readonly merge: TableMerge;
  /** The records that a cut must not tear, where the table knows them. */
  readonly reads?: RecordKind;
  /** Every stage treats a header like any other line. */
  readonly treatsHeaderAsData: boolean;
  readonly headerHazard?: HeaderHazard;
  /** How many lines of column names each work prints. */
  readonly outputHeader?: number;
  /** The exit statuses besides 0 that are no failure. */
  readonly okExit: readonly number[];
  readonly nulHandling?: NulHandling;
}

/** `lastStageArgv` runs the last stage by itself. Without it, that stage's outputs cannot be merged. */
export function analysePipeline(
  stages: readonly Stage[],
  lastStageArgv?: readonly string[],
): CommandAnalysis {
  const last = stages.at(-1);
  const lastSplitting = last && splittingOf(last);
  const merge = lastSplitting?.merge ?? 'concat';
  return {
    stages,
    veto: findStageVeto(stages, lastStageArgv !== undefined) ?? findTableVeto(stages),
    fileVeto: stages.find(({ fileVeto }) => fileVeto)?.fileVeto,
    merge: merge === 'sorted' ? { kind: merge, argv: lastStageArgv ?? [] } : { kind: merge },
    reads: recordsReadBy(stages),
    treatsHeaderAsData: stages.every((stage) => stage.treatsHeaderAsData),
    headerHazard: merge === 'sorted' ? { kind: 'headerSorted' } : findHeaderDropper(stages),
    outputHeader: lastSplitting?.outputHeader,
    okExit: last?.traits.answersWithExitOne ? [1] : [],
    nulHandling: nulHandlingOf(stages),
  };
}

function findStageVeto(stages: readonly Stage[], canMergeLast: boolean): Veto | undefined {
  // Stages that accept any cut hand on what an earlier stage did to the ends of records.
  let joiner: Stage | undefined;
  let nulJoiner: Stage | undefined;
  let lastReader: Stage | undefined;
  for (const [index, stage] of stages.entries()) {
    if (stage.verdict.kind === 'vetoed') return stage.verdict.veto;
    if (joiner && !acceptsAnyCut(stage))
      return { kind: 'joinedLines', command: joiner.name, next: stage.name };
    const splitting = splittingOf(stage);
    if (!splitting) {
      lastReader = undefined;
      continue;
    }
    const seesInputLines = (): boolean =>
      stages.slice(0, index).every((each) => splittingOf(each)?.copiesInput);
    if (splitting.reads === 'fastq' && !seesInputLines())
      return { kind: 'countsOtherLines', command: stage.name };
    const isLast = index === stages.length - 1;
    const needsMerge = splitting.merge !== 'concat' && !(isLast && canMergeLast);
    if (needsMerge || (splitting.compresses && !isLast))
      return { kind: 'mergeInsideScript', command: stage.name, option: splitting.mergeOption };
    if (splitting.reads && lastReader && readsNuls(lastReader) !== readsNuls(stage))
      return { kind: 'mixedTerminators', command: lastReader.name, next: stage.name };
    if (nulJoiner && readsNuls(stage))
      return { kind: 'joinedLines', command: nulJoiner.name, next: stage.name };
    if (splitting.joinsNulRecords) nulJoiner ??= stage;
    if (splitting.reads) lastReader = stage;
    if (splitting.joinsLines) joiner ??= stage;
  }
  return undefined;
}

function readsNuls(stage: Stage): boolean {
  return splittingOf(stage)?.reads === 'nuls';
}

/** A table's header can be followed through a pipeline only if every stage reads it and passes it on. */
function findTableVeto(stages: readonly Stage[]): Veto | undefined {
  const readsTable = (stage: Stage): boolean => splittingOf(stage)?.reads === 'table';
  const firstReader = stages.find(readsTable);
  if (!firstReader) return undefined;
  const losesHeader = stages.slice(0, -1).some((stage) => splittingOf(stage)?.outputHeader === 0);
  if (stages.every(readsTable) && !losesHeader) return undefined;
  return { kind: 'tableInPipeline', command: firstReader.name };
}

/** Stages that accept any cut pass the question on to the first stage that does not. */
function recordsReadBy(stages: readonly Stage[]): RecordKind | undefined {
  const firstDemanding = stages.find((stage) => !acceptsAnyCut(stage));
  return firstDemanding && splittingOf(firstDemanding)?.reads;
}

function acceptsAnyCut(stage: Stage): boolean {
  const splitting = splittingOf(stage);
  return splitting !== undefined && splitting.reads === undefined;
}

function findHeaderDropper(stages: readonly Stage[]): HeaderHazard | undefined {
  const lastHeaderReader = stages.findLastIndex((stage) => !stage.treatsHeaderAsData);
  const dropper = stages.find((stage, index) => stage.traits.selectsLines && index < lastHeaderReader);
  return dropper && { kind: 'headerDropped', command: dropper.name };
}

/** Whether a pipeline sets or reads TMPDIR, which gangsaw must then leave as it is. */
export function namesTmpdir({ shell, preamble, stages }: PlainPipeline): boolean {
  return [...shell, preamble, ...stages.map(({ text }) => text)].some((text) => text.includes('TMPDIR'));
}
