import { has, type Arguments } from '../programs/arguments.js';
import type { RecordKind, Splitting } from '../splitting.js';
import type { Objection } from '../wording/reasons.js';

/** What holds for every use of a command, whether or not that use can be split. */
export interface Traits {
  /** The command can tell its first line from the others, so under --merge every work needs the header. */
  readonly seesHeader?: boolean;
  /** The command selects lines, and so could drop a header that a later stage needs. */
  readonly selectsLines?: boolean;
  /** Exit status 1 is an answer, such as "no match", and not a failure. */
  readonly answersWithExitOne?: boolean;
  /** The command never reads its stdin. */
  readonly ignoresInput?: boolean;
  /** Whoever gives this command a compressed file probably means it to get the compressed bytes. */
  readonly wantsRawBytes?: boolean;
  /** Given a file, the command packs or unpacks that, and a trial can tell how it may be split. */
  readonly packsOperands?: boolean;
  /** The command creates, changes or removes the files that its operands name. */
  readonly writesOperands?: boolean;
  /** How the command is given a file of patterns or code: as the value of `-f`, or in jq's ways. */
  readonly programFile?: 'option' | 'jq';
  /** The command runs the script that its first operand names. The value says whose options it takes. */
  readonly interpreter?: 'shell' | 'python' | 'other';
}

/** A command that needs the whole input in every use. */
export interface UnsplittableRow extends Traits {
  readonly split: 'never';
}

/** A command that is split like one that the table lacks, except in a use that `findObjection` catches. */
export interface UnknownRow extends Traits {
  readonly split: 'unknown';
  readonly findObjection?: (words: readonly string[]) => Objection | undefined;
}

/** A command that can be split in the uses that `judge` accepts. */
export interface SplittableRow extends Traits {
  /**
   * `vouched`: the options alone decide, so the answer is certain.
   * `analysed`: the command runs a program, and the analysis of that can only rule a split out.
   */
  readonly split: 'vouched' | 'analysed';
  /** The options that are safe to split, as `parseArguments` takes them. Any other is an objection. */
  readonly options: string;
  /** The options end at the first operand. */
  readonly stopsAtOperand?: boolean;
  /** How many leading operands are patterns or code, and not files. `Infinity` leaves them all to `judge`. */
  readonly textOperands?: (args: Arguments) => number;
  /** Matches a later operand that sets a variable, and so names no file. */
  readonly settingOperand?: RegExp;
  /** Matches a script's word in which a shell expansion could hide code. See `wordsOf` for the NUL. */
  readonly hiddenProgram?: RegExp;
  /** The options whose values `judge` must know, so that a variable in one leaves the use to a trial. */
  readonly decisiveOptions?: string;
  /** Gives nothing for a use of which the table cannot tell, and which is tried as any unknown command is. */
  readonly judge: (args: Arguments) => Splitting | Objection | undefined;
}

export type Row = UnsplittableRow | UnknownRow | SplittableRow;

/** Rows by their commands' base names. Several names in one key, between spaces, share the row. */
export type Family = Readonly<Record<string, Row>>;

/** For `hiddenProgram`: a word that is one variable, or that has an expansion after a brace or a space. */
export const EXPANSION_IN_CODE = /^\$\{?\w+\}?\0$|^[^{ ]*[{ ].*\0/s;

export function isSplittable(row: Row): row is SplittableRow {
  return row.split === 'vouched' || row.split === 'analysed';
}

export function linesOrNuls(args: Arguments): RecordKind {
  return has(args, '-z --null-data --zero-terminated') ? 'nuls' : 'lines';
}

/** The splitting of a command that treats each line by itself. */
export function lineByLine(args: Arguments): Splitting {
  return { merge: 'concat', reads: linesOrNuls(args) };
}
