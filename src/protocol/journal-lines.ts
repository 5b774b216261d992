import { crc32 } from 'node:zlib';
import { LF } from '../records/scanner.js';

export const JOURNAL_VERSION = 1;

/** What the first line of a journal says it is. */
export type JournalKind = 'gangsaw-journal' | 'gangsaw-flow-journal' | 'gangsaw-watch-journal';

export type ReadJournal<Entry> =
  /** `bytes` is where the last whole line ends. */
  | { kind: 'read'; entries: Entry[]; bytes: number }
  | { kind: 'empty' | 'foreign' }
  | { kind: 'unknownVersion'; version: string };

export function firstLine(kind: JournalKind): Buffer {
  return Buffer.from(`${kind} ${JOURNAL_VERSION}\n`);
}

/** Eight hex digits of CRC-32, a space, and the JSON that they cover. */
export function entryLine(entry: object): Buffer {
  const json = JSON.stringify(entry);
  return Buffer.from(`${checksum(json)} ${json}\n`);
}

/** Reads up to the first line that is torn or damaged. */
export function readJournal<Entry>(kind: JournalKind, bytes: Buffer): ReadJournal<Entry> {
  const first = firstLine(kind);
  if (!bytes.subarray(0, first.length).equals(first)) {
    if (first.subarray(0, bytes.length).equals(bytes)) return { kind: 'empty' };
    const [, said, version] = /^(\S+) (\w+)\n/.exec(bytes.toString('latin1', 0, 64)) ?? [];
    return said === kind ? { kind: 'unknownVersion', version: version! } : { kind: 'foreign' };
  }
  const entries: Entry[] = [];
  let start = first.length;
  for (let end = bytes.indexOf(LF, start); end >= 0; start = end + 1, end = bytes.indexOf(LF, start)) {
    const json = bytes.toString('utf8', start + 9, end);
    if (bytes.toString('latin1', start, start + 9) !== `${checksum(json)} `) break;
    entries.push(JSON.parse(json) as Entry);
  }
  return { kind: 'read', entries, bytes: start };
}

function checksum(json: string): string {
  return crc32(json).toString(16).padStart(8, '0');
}
