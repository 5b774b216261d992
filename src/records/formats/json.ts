import { startMatches, type FormatDescriptor, type FrameLayout } from '../descriptor.js';
import { JsonScanner } from '../json-scanner.js';
import { boundariesIn, withoutBom } from '../scanner.js';
import { leadingSpace, trailingSpace, trimmed } from '../white-space.js';

const OPENING = 0x5b;
const CLOSING = 0x5d;
const COMMA = 0x2c;

/** One top-level array, whose elements are the records. */
export const json: FormatDescriptor<'json'> = {
  name: 'json',
  kind: 'json',
  extensions: ['json'],
  recognition: {
    isPossible: (start) => startMatches(start, /^\s*\[/),
    // Many a log line starts with a bracket too.
    isCertain: (sample) => startMatches(sample, /^\s*\[\s*\{\s*"/) && startsOneArray(sample),
  },
  needsSample: true,
  settle: () => ({ kind: 'json' }),
  content: 'elements',
  createScanner: (_, atFileStart) => new JsonScanner(atFileStart),
  isSelfSynchronizing: () => false,
  terminator: () => ',',
  framing: {
    layoutOf,
    unframe,
    damageText: 'the JSON array is cut short, or more follows it (--format lines reads JSON Lines)',
  },
};

/** Whether a sample starts an array, and has nothing but spaces after its end, as JSON Lines would. */
export function startsOneArray(sample: Buffer): boolean {
  const text = trimmed(withoutBom(sample));
  if (text[0] !== OPENING) return false;
  const scanner = new JsonScanner(false);
  scanner.next(text.subarray(0, -1), 1, Infinity);
  return !scanner.isClosed;
}

function layoutOf(start: Buffer, end: Buffer | undefined): FrameLayout {
  const [opening = start.length, firstEnd] = boundariesIn(new JsonScanner(true), start);
  const indent = leadingSpace(start.subarray(opening));
  const gap = trailingSpace(start.subarray(0, firstEnd === undefined ? 0 : firstEnd - 1));
  // The closing bracket mostly starts a line where the first element does, or where the commas do.
  const beforeBracket = lineBreakIn(indent) || gap.toString('latin1');
  const likelyEnding = Buffer.from(`${beforeBracket}]${lineBreakIn(start)}`, 'latin1');
  const ending = (end && endingIn(end)) ?? likelyEnding;
  return { separatorBytes: 1, indent, gap, ending };
}

/** The closing bracket that these bytes end in, with the white space around it. */
function endingIn(end: Buffer): Buffer | undefined {
  const bracket = end.length - trailingSpace(end).length - 1;
  if (end[bracket] !== CLOSING) return undefined;
  return end.subarray(bracket - trailingSpace(end.subarray(0, bracket)).length);
}

function lineBreakIn(bytes: Buffer): string {
  return /\r?\n/.exec(bytes.toString('latin1'))?.[0] ?? '';
}

function unframe(record: Buffer): Buffer | undefined {
  if (record.at(-1) === COMMA && record.length > 1) return trimmed(record.subarray(0, -1));
  const text = trimmed(record);
  const scanner = new JsonScanner(false);
  scanner.next(text.subarray(0, -1), 0, Infinity);
  if (scanner.isClosed) return undefined;
  scanner.next(text.subarray(-1), 0, Infinity);
  return scanner.isClosed ? trimmed(text.subarray(0, -1)) : undefined;
}
