import { LF } from '../../records/scanner.js';
import { has, readArguments, type Arguments } from '../programs/arguments.js';
import type { Splitting } from '../splitting.js';
import type { Objection } from '../wording/reasons.js';
import type { Family } from './row.js';

const OPTIONS = '-c -C -d -s -t --complement --delete --squeeze-repeats --truncate-set1';

export const TR: Family = {
  tr: { split: 'vouched', options: OPTIONS, textOperands: () => 2, judge: judgeTr },
};

const NUL = 0;
const ESCAPES: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };
const CHARACTER = String.raw`\\[0-7]{1,3}|\\?[^]`;
/** A class, an equivalence class, a repeated character, a range, or one character. */
const SET_ITEM = new RegExp(
  String.raw`\[:(?<name>\w+):\]|\[=(?<equal>${CHARACTER})=\]|\[(?<repeated>${CHARACTER})\*\d*\]|` +
    String.raw`(?<first>${CHARACTER})(?:-(?<last>${CHARACTER}))?`,
  'g',
);
/** The classes that hold a newline or a NUL. */
const CLASS_MEMBERS: Record<string, number[]> = { space: [LF], cntrl: [NUL, LF] };

interface CharacterSet {
  /** Of a class, only a newline and a NUL are listed. */
  readonly bytes: readonly number[];
  readonly hasClass: boolean;
  readonly hasRepeat: boolean;
}

/** What one use of tr makes of a byte. */
interface Fate {
  readonly byte: number;
  readonly isSqueezed: boolean;
}

/** The byte that a tr with these arguments makes of a newline, where it also squeezes that byte's runs. */
export function squeezedNewlineOf(words: readonly string[]): number | undefined {
  const args = readArguments(words, OPTIONS, () => 2);
  const newline = args && fateOf(LF, args);
  return newline?.isSqueezed ? newline.byte : undefined;
}

function judgeTr(args: Arguments): Splitting | Objection {
  const squeezes = has(args, '-s --squeeze-repeats');
  const newline = fateOf(LF, args);
  // A run of squeezed characters could lie across a cut, unless a newline always ends it.
  if (squeezes && (!newline || newline.isSqueezed)) return { kind: 'squeezesNewlines' };
  const nul = fateOf(NUL, args);
  return {
    merge: 'concat',
    reads: squeezes ? 'lines' : undefined,
    joinsLines: newline?.byte !== LF,
    joinsNulRecords: nul?.byte !== NUL,
  };
}

/** Unset where the byte is deleted, or its fate is not known. */
function fateOf(byte: number, args: Arguments): Fate | undefined {
  // A NUL marks a word that the shell has yet to expand.
  if (args.operands.some((operand) => operand.includes('\0'))) return undefined;
  const [from, to] = args.operands.map(parseSet);
  if (!from) return undefined;
  const complements = has(args, '-c -C --complement');
  const deletes = has(args, '-d --delete');
  const isChosen = from.bytes.includes(byte) !== complements;
  if (deletes && isChosen) return undefined;
  const isTranslated = isChosen && !deletes && to !== undefined;
  const image = isTranslated ? translate(byte, from, to, args) : byte;
  if (image === undefined) return undefined;
  const isInLastSet = to ? to.bytes.includes(image) : isChosen;
  return { byte: image, isSqueezed: isInLastSet && has(args, '-s --squeeze-repeats') };
}

function translate(byte: number, from: CharacterSet, to: CharacterSet, args: Arguments): number | undefined {
  if (to.hasClass || has(args, '-t --truncate-set1')) return undefined;
  if (new Set(to.bytes).size === 1) return to.bytes[0];
  const hasKnownPlaces =
    !from.hasClass && !from.hasRepeat && !to.hasRepeat && !has(args, '-c -C --complement');
  return hasKnownPlaces ? (to.bytes[from.bytes.lastIndexOf(byte)] ?? to.bytes.at(-1)) : undefined;
}

function parseSet(text: string): CharacterSet {
  const set = { bytes: [] as number[], hasClass: false, hasRepeat: false };
  // tr works on bytes.
  for (const { groups = {} } of Buffer.from(text).toString('latin1').matchAll(SET_ITEM)) {
    const { name, equal, repeated, first, last } = groups;
    set.hasClass ||= name !== undefined;
    set.hasRepeat ||= repeated !== undefined;
    if (name !== undefined) {
      set.bytes.push(...(CLASS_MEMBERS[name] ?? []));
      continue;
    }
    const start = byteOf(equal ?? repeated ?? first ?? '');
    const end = last === undefined ? start : byteOf(last);
    for (let byte = start; byte <= end; byte++) set.bytes.push(byte);
  }
  return set;
}

function byteOf(character: string): number {
  if (character.length === 1) return character.charCodeAt(0);
  const escaped = character.slice(1);
  return /^[0-7]/.test(escaped) ? parseInt(escaped, 8) : (ESCAPES[escaped] ?? escaped.charCodeAt(0));
}
