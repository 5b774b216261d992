/** Half-open offsets in a script's text. */
export interface Span {
  readonly pos: number;
  readonly end: number;
}

/** Puts `text` in place of a span, which is empty for an insertion. */
export interface Edit extends Span {
  readonly text: string;
}

export function replacing({ pos, end }: Span, text: string): Edit {
  return { pos, end, text };
}

export function inserting(pos: number, text: string): Edit {
  return { pos, end: pos, text };
}

/** The edits must not overlap. Those at one offset are applied in the order given. */
export function applyEdits(text: string, edits: readonly Edit[]): string {
  const parts: string[] = [];
  let copiedTo = 0;
  for (const edit of edits.toSorted((one, other) => one.pos - other.pos)) {
    parts.push(text.slice(copiedTo, edit.pos), edit.text);
    copiedTo = edit.end;
  }
  parts.push(text.slice(copiedTo));
  return parts.join('');
}
