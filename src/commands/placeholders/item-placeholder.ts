// The placeholders of --each, which stand for a record or a part of it.
import { posix } from 'node:path';

/** In GNU parallel's words: less the extension, the base name, the directory, and the base name less that. */
const PATH_PARTS = ['.', '/', '//', '/.'] as const;

export interface ItemPlaceholder {
  /** As it was typed. */
  readonly text: string;
  /** A column's name or number, or `#` for the record's number. Empty for the whole record. */
  readonly subject: string;
  readonly pathPart?: (typeof PATH_PARTS)[number];
  /** The shell would evaluate it there, so it must be a whole number. */
  readonly isArithmetic?: boolean;
}

export interface Occurrence extends ItemPlaceholder {
  readonly pos: number;
  readonly end: number;
}

export const WHOLE_RECORD: ItemPlaceholder = { text: '{}', subject: '' };

/** A name does not end in a dot or a blank, nor has it the `..` of `{1..9}`. */
const NAME = String.raw`[\p{L}\p{N}_](?:[ .-]?[\p{L}\p{M}\p{N}_])*`;
/** `${name}` is the shell's, `%{name}` is curl's, and `{{name}}` is a template's. */
const PLACEHOLDER = new RegExp(String.raw`(?<![$\\])\{(?:(#)|((?<![%{]\{)${NAME})?(\.|//|/\.|/)?)\}`, 'gu');

export function placeholdersIn(text: string): Occurrence[] {
  return [...text.matchAll(PLACEHOLDER)].map(({ 0: whole, 1: hash, 2: name, 3: part, index }) => ({
    text: whole,
    subject: hash ?? name ?? '',
    pathPart: PATH_PARTS.find((each) => each === part),
    pos: index,
    end: index + whole.length,
  }));
}

export function namesColumn({ subject }: ItemPlaceholder): boolean {
  return subject !== '' && subject !== '#';
}

export function pathPartOf(path: string, part: ItemPlaceholder['pathPart']): string {
  if (part === undefined) return path;
  if (part === '//') return posix.dirname(path).replace(/(?<=[^/])\/+$/, '');
  const kept = part === '.' ? path : path.slice(path.lastIndexOf('/') + 1);
  return part === '/' ? kept : kept.replace(/\.[^./]*$/, '');
}
