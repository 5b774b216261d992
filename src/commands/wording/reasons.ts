import type { NoVerdict, Objection as TrialObjection } from '../../model/verdict.js';
import type { RecordKind } from '../splitting.js';
import { adviceOn } from './verdict-advice.js';
import { describeVerdict } from './verdict-text.js';

/** What it is about one use of a command that rules a split out. */
export type Objection =
  | { readonly kind: FixedObjection }
  | { readonly kind: 'everyUse' }
  /** `totalsOfFile` is an awk whose totals could be merged if it read its stdin. */
  | { readonly kind: 'fileOperand' | 'totalsOfFile' }
  | { readonly kind: 'option'; readonly option: string }
  /** An option or a subcommand that the table does not list as safe, as in `mlr sort` or `seqkit seq -z`. */
  | { readonly kind: 'unlisted'; readonly words: string }
  /** A use of seqkit whose effect depends on the alphabet, which no option names. */
  | { readonly kind: 'guessesAlphabet'; readonly words: string }
  | { readonly kind: 'verbExpression'; readonly verb: string }
  /** A word of the command's own language, such as awk's `END`. */
  | { readonly kind: 'keyword'; readonly keyword: string }
  /** A variable that keeps its value from one record to the next. */
  | { readonly kind: 'variable'; readonly name: string };

/** The objections that have no details, with the words that follow the command's name. */
const FIXED_OBJECTIONS = {
  unclosedLiteral: 'with a string or regular expression that is not closed',
  rangePattern: 'with a range pattern',
  printsToFile: 'with output to a file',
  printsBeforeEnd: 'with END, and a rule that prints,',
  loopsOverKeys: "with END, and a rule that loops over an array's keys,",
  endReadsChangedLine: 'with an END that may read a line which a rule has changed',
  spansLines: 'with a line address, a range or a command that spans lines',
  perlState: 'with END, $., a range or a tally',
  squeezesNewlines: '-s with newlines',
} as const;

type FixedObjection = keyof typeof FIXED_OBJECTIONS;

/** Why a command line or script cannot be split, whatever its input. */
export type Veto =
  | {
      readonly kind: 'use';
      readonly command: string;
      readonly objection: Objection;
      readonly wantsRawBytes: boolean;
    }
  /** A stage needs a merge, but it is not the last, or it cannot be run apart from its script. */
  | { readonly kind: 'mergeInsideScript'; readonly command: string; readonly option?: string }
  | { readonly kind: 'mergeInInnerShell' }
  | { readonly kind: 'joinedLines'; readonly command: string; readonly next: string }
  /** One stage's records end in NUL, and its neighbour's in a newline. */
  | { readonly kind: 'mixedTerminators'; readonly command: string; readonly next: string }
  /** It goes by `NR % 4`, after a stage that may drop or add lines. */
  | { readonly kind: 'countsOtherLines'; readonly command: string }
  | { readonly kind: 'tableInPipeline'; readonly command: string }
  | { readonly kind: 'mergeWithPlaceholders' }
  | { readonly kind: 'testsGrepStatus' }
  | { readonly kind: 'overwritesFile'; readonly path: string };

/**
 * Whether a veto holds only for works that see the real files, and so gives way to a trial that holds them.
 */
export function isAboutFiles(veto: Veto): boolean {
  if (veto.kind !== 'use') return veto.kind === 'overwritesFile';
  return veto.objection.kind === 'fileOperand' || veto.objection.kind === 'printsToFile';
}

/** Why a header that is given to every work would make the output wrong. */
export type HeaderHazard =
  { readonly kind: 'headerSorted' } | { readonly kind: 'headerDropped'; readonly command: string };

/** Why a job runs as one work. */
export type OneWorkReason =
  | { readonly kind: 'requested'; readonly by: string }
  | { readonly kind: 'vetoed'; readonly veto: Veto; readonly suggestsRawFormat: boolean }
  | { readonly kind: 'indivisibleInput'; readonly cause: string }
  | { readonly kind: 'cannotStartOver'; readonly cause: string }
  | HeaderHazard
  | { readonly kind: 'headerMerged' }
  | { readonly kind: 'tried'; readonly verdict: TrialObjection | NoVerdict }
  | { readonly kind: 'otherRecords'; readonly expected: RecordKind };

const OTHER_RECORDS: Record<RecordKind, string> = {
  table: 'the command reads a table, and the input is not known to be one (--format csv says so)',
  sequences:
    'the command reads sequences, and the input is not known to be FASTA or FASTQ (--format says so)',
  fastq: 'the command counts lines by NR, and the input is not known to be FASTQ (--format fastq says so)',
  nuls: 'the command reads records that end in NUL (-0 cuts there)',
  lines: 'the command reads lines, and these records do not end at line ends',
  jsonLines: 'the input is not one JSON value a line',
  jsonElements: 'the input is neither one JSON array nor one JSON value a line',
};

/** The words that follow "running as one work:". */
export function describeReason(reason: OneWorkReason): string {
  switch (reason.kind) {
    case 'requested':
      return needsWholeInput(reason.by);
    case 'vetoed': {
      const advice = reason.suggestsRawFormat
        ? '. It gets the input unpacked; --format bytes leaves it packed'
        : '';
      return describeVeto(reason.veto) + advice;
    }
    case 'indivisibleInput':
      return reason.cause;
    case 'cannotStartOver':
      return `awk's totals are split only where the job could start over, and ${reason.cause}`;
    case 'headerSorted':
      return 'a header in every work would be sorted in among the records';
    case 'headerMerged':
      return 'the header or the trailer that every work prints would be merged in among the records';
    case 'tried':
      return [describeVerdict(reason.verdict), adviceOn(reason.verdict)].filter(Boolean).join('; ');
    case 'headerDropped':
      return `${reason.command} could drop the header that a later command needs`;
    case 'otherRecords':
      return OTHER_RECORDS[reason.expected];
  }
}

function describeVeto(veto: Veto): string {
  return veto.kind === 'use' ? describeUse(veto.command, veto.objection) : needsWholeInput(subjectOf(veto));
}

function needsWholeInput(subject: string): string {
  return `${subject} needs the whole input`;
}

function subjectOf(veto: Exclude<Veto, { kind: 'use' }>): string {
  switch (veto.kind) {
    case 'mergeInsideScript':
      return `${withOption(veto.command, veto.option)} inside a script`;
    case 'mergeInInnerShell':
      return 'a sum or a sort in an inner shell';
    case 'joinedLines':
      return `${veto.command} joining lines for ${veto.next}`;
    case 'mixedTerminators':
      return `${veto.command} piped to ${veto.next}`;
    case 'countsOtherLines':
      return `${veto.command} with NR`;
    case 'tableInPipeline':
      return `${veto.command} in a pipeline`;
    case 'mergeWithPlaceholders':
      return 'a sum or a sort in a script with placeholders';
    case 'testsGrepStatus':
      return 'a test of whether grep found anything';
    case 'overwritesFile':
      return `output to ${veto.path}`;
  }
}

function describeUse(command: string, objection: Objection): string {
  switch (objection.kind) {
    case 'everyUse':
      return needsWholeInput(command);
    case 'fileOperand':
    case 'totalsOfFile':
      return `${command} is given a file to read; if that is the input, leave its name out of the command`;
    case 'option':
      return needsWholeInput(withOption(command, objection.option));
    case 'unlisted':
      return `${command} ${objection.words} is not known to be safe to split`;
    case 'guessesAlphabet':
      return `${command} ${objection.words} guesses the alphabet from its first record, unless -t names it`;
    case 'verbExpression':
      return `${command} ${objection.verb} with that expression is not known to be safe to split`;
    case 'keyword':
      return needsWholeInput(`${command} with ${objection.keyword}`);
    case 'variable':
      return `${command} may carry the variable ${objection.name} from one line to the next`;
    default:
      return needsWholeInput(`${command} ${FIXED_OBJECTIONS[objection.kind]}`);
  }
}

function withOption(command: string, option: string | undefined): string {
  return option === undefined ? command : `${command} ${option}`;
}
