import { crc32 } from '../model/crc.js';
import { LF } from '../records/scanner.js';

export const JOURNAL_VERSION = 2;

/** Eight hex digits and a space. */
const CHECKSUM_BYTES = 9;

/** What the first line of a journal says it is. */
export type JournalKind = 'gangsaw-journal' | 'gangsaw-flow-journal' | 'gangsaw-watch-journal';

export type ReadJournal<Entry> =
  /** `bytes` is the offset at which the last intact line ends. */
  | { kind: 'read'; entries: Entry[]; bytes: number }
  /** Not even the first line was written whole. */
  | { kind: 'empty' }
  /** The file is not a journal of this kind. */
  | { kind: 'foreign' }
  | { kind: 'unknownVersion'; version: string };

export function firstLine(kind: JournalKind, version: number = JOURNAL_VERSION): Buffer {
  return Buffer.from(`${kind} ${version}\n`);
}

/** Eight hex digits of CRC-32, a space, and the JSON that they cover. */
export function entryLine(entry: object): Buffer {
  const json = JSON.stringify(entry);
  return Buffer.from(`${checksum(json)} ${json}\n`);
}

/** Reads up to the first line that is torn or damaged. */
export function readJournal<Entry>(kind: JournalKind, bytes: Buffer, version?: number): ReadJournal<Entry> {
  const first = firstLine(kind, version);
  if (!bytes.subarray(0, first.length).equals(first)) {
    if (first.subarray(0, bytes.length).equals(bytes)) return { kind: 'empty' };
    const [, statedKind, stated] = /^(\S+) (\w+)\n/.exec(bytes.toString('latin1', 0, 64)) ?? [];
    if (statedKind !== kind || stated === undefined) return { kind: 'foreign' };
    return { kind: 'unknownVersion', version: stated };
  }
  const entries: Entry[] = [];
  let start = first.length;
  for (let end = bytes.indexOf(LF, start); end >= 0; end = bytes.indexOf(LF, start)) {
    const json = bytes.toString('utf8', start + CHECKSUM_BYTES, end);
    if (bytes.toString('latin1', start, start + CHECKSUM_BYTES) !== `${checksum(json)} `) break;
    entries.push(JSON.parse(json) as Entry);
    start = end + 1;
  }
  return { kind: 'read', entries, bytes: start };
}

function checksum(json: string): string {
  return crc32(json).toString(16).padStart(8, '0');
}
