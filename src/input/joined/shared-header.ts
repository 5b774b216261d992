import { GangsawError } from '../../model/errors.js';
import { excerpt } from '../../model/text.js';
import { withoutBom } from '../../records/scanner.js';
import type { Input } from '../input.js';

export interface NamedInput {
  readonly name: string;
  readonly input: Input;
}

/**
 * What a later one of several joined files must lose: its copy of the first file's header. Throws if it has
 * another header, since its rows would then stand under the wrong names.
 */
export function repeatedHeaderOf(
  { header, format, sample }: Input,
  first: NamedInput,
  allowsOwnTitles: boolean,
): Buffer {
  const shared = first.input.header;
  // A file that was cut from another has no header. Nor does one whose rows make its header look like data.
  if (header.length === 0) return sample.subarray(0, shared.length).equals(shared) ? shared : header;
  const comparedLinesOf = allowsOwnTitles && format.kind === 'csv' ? lastRowOf : linesOf;
  const own = comparedLinesOf(header);
  const expected = comparedLinesOf(shared);
  const indices = (own.length > expected.length ? own : expected).keys();
  const differing = [...indices].find((index) => own[index] !== expected[index]);
  if (differing === undefined) return header;
  const quote = (line: string | undefined): string =>
    line === undefined ? 'nothing' : excerpt(Buffer.from(line, 'latin1').toString(), 100);
  throw new GangsawError(
    `its header has ${quote(own[differing])} ` +
      `where that of ${first.name} has ${quote(expected[differing])}; ` +
      'leave out --as-one, or give --header 0 to join the files as they are',
  );
}

/** The lines of a header's last row, which are several where a quoted name holds a newline. */
function lastRowOf(header: Buffer): string[] {
  const lines = linesOf(header);
  let quotes = 0;
  const start = lines.findLastIndex((line) => {
    quotes += line.split('"').length - 1;
    return quotes % 2 === 0;
  });
  return lines.slice(Math.max(0, start));
}

function linesOf(header: Buffer): string[] {
  return withoutBom(header).toString('latin1').split(/\r?\n/).filter(Boolean);
}
