import { basename } from 'node:path';
import { isStdin } from '../model/stdin.js';
import { shellQuote } from '../model/text.js';
import { parseArguments, valuesOf, type Arguments } from './programs/arguments.js';
import type { Origin } from './programs/origin.js';
import { programIndexOf } from './programs/wrappers.js';
import type { Splitting } from './splitting.js';
import { rowOf } from './table/index.js';
import { isSplittable, type Row, type SplittableRow, type Traits } from './table/row.js';
import { isAboutFiles, type Objection, type Veto } from './wording/reasons.js';

/** What the table says of one stage, taken by itself. */
export type StageVerdict =
  /** The stage is certain to give the serial run's bytes when it is split in this way. */
  | { readonly kind: 'vouched'; readonly splitting: Splitting }
  /** The table found no objection, which is no proof: the stage runs a program, or has a redirection. */
  | { readonly kind: 'passed'; readonly splitting: Splitting }
  | { readonly kind: 'unknown' }
  | { readonly kind: 'vetoed'; readonly veto: Veto };

/** A stage's command, where every word is known and nothing is redirected, so that it can be written anew. */
export interface Call {
  /** The shell text of the assignments and wrappers before the program. */
  readonly prefix: string;
  readonly program: string;
  readonly words: readonly string[];
}

/** One command of a pipeline. A lone command is a pipeline of one stage. */
export interface Stage {
  /** The stage as shell text. */
  readonly text: string;
  /** The base name of its program, for messages. */
  readonly name: string;
  readonly call?: Call;
  /** Unset until the program has been looked up. */
  readonly origin?: Origin;
  /** The stage is a grep of unknown origin, and would stop printing at a NUL byte if it were GNU's. */
  readonly mayStopAtNul?: boolean;
  readonly traits: Traits;
  readonly verdict: StageVerdict;
  /** Why the stage can be split only in works that are held. */
  readonly fileVeto?: Veto;
  /** The stage is given files, and so may not read its stdin at all. */
  readonly namesFiles: boolean;
  /** The stage is known to treat a header like any other line. */
  readonly treatsHeaderAsData: boolean;
}

/** With one of these, a command's program is in a file, which the analyses do not read. */
const PROGRAM_FILE_OPTION = /^(-f|--file|--from-file)$/;
/** These two match words from `wordsOf`, which marks an expansion with a NUL. */
const WHOLE_VARIABLE = /^\$\{?\w+\}?\0$/;
const LEADING_EXPANSION = /^[$`].*\0$/s;

/** A stage that runs no one program, such as a loop or a subshell. */
export function compoundStage(text: string, verdict: StageVerdict = { kind: 'unknown' }): Stage {
  return { text, name: 'a command', traits: {}, verdict, namesFiles: false, treatsHeaderAsData: false };
}

/** Looks a command up in the table, past wrappers such as `env`. */
export function stageOf(argv: readonly string[], text: string = argv.map(shellQuote).join(' ')): Stage {
  const [program = '', ...words] = argv.slice(programIndexOf(argv));
  const name = basename(program);
  const row = rowOf(program);
  const unknown: Stage = { ...compoundStage(text), name, traits: row };
  if (row.split === 'unknown') {
    const objection = row.findObjection?.(words);
    return objection ? vetoed(unknown, objection) : unknown;
  }

  const stage = { ...unknown, treatsHeaderAsData: !row.seesHeader };
  const mayNameFiles = words.some(looksLikeFile);
  if (row.packsOperands && mayNameFiles && !takesOptionsOnly(row, words))
    return vetoed({ ...stage, namesFiles: true }, { kind: 'fileOperand' });
  if (row.split === 'never') return vetoed({ ...stage, namesFiles: mayNameFiles }, { kind: 'everyUse' });
  const args = parseArguments(words, row.options, row.stopsAtOperand);
  if (row.split === 'analysed' && PROGRAM_FILE_OPTION.test(args.unknown ?? '')) return unknown;
  if (args.unknown !== undefined) return vetoed(stage, { kind: 'unlisted', words: args.unknown });
  const judgement = row.judge(args);
  if (!judgement) return unknown;
  const namesFiles = hasFileOperand(row, args);
  if ('kind' in judgement) return vetoed({ ...stage, namesFiles }, judgement);
  const judged: Stage = {
    ...stage,
    namesFiles,
    verdict: { kind: row.split === 'vouched' ? 'vouched' : 'passed', splitting: judgement },
    treatsHeaderAsData: !['table', 'sequences', 'fastq'].includes(judgement.reads ?? ''),
  };
  return namesFiles ? vetoed(judged, { kind: 'fileOperand' }) : judged;
}

/** A veto about files leaves the stage to a trial, unless its outputs would need a merge. */
export function withVeto(stage: Stage, veto: Veto): Stage {
  const splitting = splittingOf(stage);
  const isTriable = isAboutFiles(veto) && (splitting?.merge ?? 'concat') === 'concat';
  if (!isTriable) return { ...stage, verdict: { kind: 'vetoed', veto } };
  if (stage.verdict.kind === 'vetoed') return stage;
  const mayStopAtNul = splitting?.stopsAtNul !== undefined;
  return { ...stage, verdict: { kind: 'unknown' }, fileVeto: veto, treatsHeaderAsData: false, mayStopAtNul };
}

/** `assignments` is the shell text before the command's first word. */
export function callOf(argv: readonly string[], assignments: string = ''): Call {
  const programIndex = programIndexOf(argv);
  const wrappers = argv.slice(0, programIndex);
  const [program = '', ...words] = argv.slice(programIndex);
  return { prefix: assignments + wrappers.map((word) => `${shellQuote(word)} `).join(''), program, words };
}

/** Like `stageOf`, for a script's command, where the shell has yet to expand some of the `words`. */
export function scriptStageOf(words: readonly string[], text: string): Stage {
  const stage = stageOf(words, text);
  const row = rowOf(stage.name);
  if (!isSplittable(row)) return stage;
  const args = parseArguments(words.slice(programIndexOf(words) + 1), row.options, row.stopsAtOperand);
  const programTexts = [...args.operands.slice(0, row.textOperands?.(args) ?? 0), ...valuesOf(args, '-e')];
  const isUnread = programTexts.some((program) => WHOLE_VARIABLE.test(program)) && row.split === 'analysed';
  const hidesProgram = words.some((word) => row.hiddenProgram?.test(word));
  if (hidesProgram && (isUnread || splittingOf(stage)))
    return { ...stage, verdict: { kind: 'unknown' }, treatsHeaderAsData: false };
  // A variable in an operand's place could hold an option.
  const mayHideOption = args.operands.some((operand) => LEADING_EXPANSION.test(operand));
  const hidesValue = valuesOf(args, row.decisiveOptions ?? '').some((value) => value.endsWith('\0'));
  return mayHideOption || hidesValue ? unvouched(stage) : stage;
}

/** The same stage, where something that the table cannot see could make its word wrong. */
export function unvouched(stage: Stage): Stage {
  const { verdict } = stage;
  return verdict.kind === 'vouched' ? { ...stage, verdict: { ...verdict, kind: 'passed' } } : stage;
}

/** What is left of the table's word on a stage, once it is known whose program the stage runs. */
export function withOrigin(stage: Stage, origin: Origin): Stage {
  const found: Stage = { ...stage, origin, call: origin === 'unknown' ? undefined : stage.call };
  const splitting = splittingOf(stage);
  if (!splitting || origin === 'reference') return found;
  // busybox's sort cannot merge, and each maker's grep has its own way with a NUL byte.
  const needsReference = splitting.merge === 'sorted' || splitting.stopsAtNul !== undefined;
  if (origin === 'port' && !needsReference) return found;
  if (splitting.merge === 'concat') {
    const mayStopAtNul = origin === 'unknown' && splitting.stopsAtNul !== undefined;
    return { ...found, verdict: { kind: 'unknown' }, treatsHeaderAsData: origin === 'port', mayStopAtNul };
  }
  const option = splitting.mergeOption;
  return vetoed(found, option === undefined ? { kind: 'everyUse' } : { kind: 'option', option });
}

/** How a stage may be split. Unset for a stage that is unknown or vetoed. */
export function splittingOf({ verdict }: Stage): Splitting | undefined {
  return verdict.kind === 'vouched' || verdict.kind === 'passed' ? verdict.splitting : undefined;
}

/**
 * The indexes in `argv` of a command's operands, and of a `--` before them.
 * Those of a `sort` that can be split only say to read stdin, as in `sort -n -`.
 */
export function operandIndexesOf(argv: readonly string[]): number[] {
  const programIndex = programIndexOf(argv);
  const row = rowOf(argv[programIndex] ?? '');
  const firstArgument = programIndex + 1;
  const args = parseArguments(argv.slice(firstArgument), isSplittable(row) ? row.options : '');
  return args.nonOptionIndexes.map((index) => firstArgument + index);
}

function vetoed(stage: Stage, objection: Objection): Stage {
  const wantsRawBytes = stage.traits.wantsRawBytes === true;
  return withVeto(stage, { kind: 'use', command: stage.name, objection, wantsRawBytes });
}

function takesOptionsOnly(row: Row, words: readonly string[]): boolean {
  if (!isSplittable(row)) return false;
  const { operands, unknown } = parseArguments(words, row.options);
  return operands.length === 0 && unknown === undefined;
}

function hasFileOperand(row: SplittableRow, args: Arguments): boolean {
  const laterOperands = args.operands.slice(row.textOperands?.(args) ?? 0);
  return laterOperands.some((operand) => !isStdin(operand) && !row.settingOperand?.test(operand));
}

/** A guess for a command whose options the table does not list: a word that is no option and no number. */
function looksLikeFile(word: string): boolean {
  return !/^[-+\d]/.test(word) && !isStdin(word);
}
