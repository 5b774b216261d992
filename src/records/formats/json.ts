import { startMatches, type FormatDescriptor } from '../descriptor.js';
import { JsonScanner } from '../json-scanner.js';
import { withoutBom } from '../scanner.js';

const OPENING = 0x5b;
const CLOSING = 0x5d;
const COMMA = 0x2c;
const SPACES = [0x20, 0x09, 0x0a, 0x0d];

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
  framing: { closingByte: CLOSING, close, unframe },
};

/** Whether a sample starts an array, and has nothing but spaces after its end, as JSON Lines would. */
export function startsOneArray(sample: Buffer): boolean {
  const text = trimmed(withoutBom(sample));
  if (text[0] !== OPENING) return false;
  const scanner = new JsonScanner(false);
  scanner.next(text.subarray(0, -1), 1, Infinity);
  return !scanner.isClosed;
}

function close(start: Buffer): Buffer {
  const elements = start.at(-1) === COMMA ? start.subarray(0, -1) : start;
  return Buffer.concat([elements, Buffer.of(CLOSING)]);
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

function trimmed(bytes: Buffer): Buffer {
  const isText = (byte: number): boolean => !SPACES.includes(byte);
  return bytes.subarray(Math.max(0, bytes.findIndex(isText)), bytes.findLastIndex(isText) + 1);
}
