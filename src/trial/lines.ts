import { textOfBytes } from '../model/text.js';
import type { Difference } from '../model/verdict.js';

/** An output's lines with their newlines, as text with a character for each byte. */
export function linesOf(output: Buffer): string[] {
  return output.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Such a line as it is shown in a message. */
export function shownLine(line: string | undefined): string | undefined {
  return line && decoded(line.replace(/\n$/, ''));
}

/** For two such lines at `index` of their outputs. A newline is shown only where nothing else differs. */
export function differenceAt(
  index: number,
  whole: string | undefined,
  parts: string | undefined,
): Difference {
  const shown = { line: index + 1, whole: shownLine(whole), parts: shownLine(parts) };
  if (shown.whole !== shown.parts) return shown;
  return { ...shown, whole: whole && decoded(whole), parts: parts && decoded(parts) };
}

/** The one that starts and ends most like `line`, and so is probably for the same record. */
export function likestLine(line: string, others: Iterable<string>): string | undefined {
  let likest: string | undefined;
  let bestMatch = -1;
  for (const other of others) {
    if (other === line) return other;
    const shorter = Math.min(line.length, other.length);
    let start = 0;
    while (start < shorter && line[start] === other[start]) start++;
    let end = 0;
    while (start + end < shorter && line.at(-1 - end) === other.at(-1 - end)) end++;
    if (start + end <= bestMatch) continue;
    likest = other;
    bestMatch = start + end;
  }
  return likest;
}

function decoded(line: string): string {
  return textOfBytes(Buffer.from(line, 'latin1'));
}
