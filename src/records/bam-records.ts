// Where the records of an unpacked BAM end. See section 4.2 of the SAM specification.
import { GangsawError } from '../model/errors.js';
import type { Scanner } from './scanner.js';

const INT_BYTES = 4;
/** Where each fixed field lies in a record, which starts with the length of its rest. */
const AT = {
  reference: 4,
  position: 8,
  nameBytes: 12,
  cigarOperations: 16,
  flag: 18,
  bases: 20,
  mateReference: 24,
  matePosition: 28,
  name: 36,
};
const CIGAR_OPERATION_MAX = 8;
const VALUE_BYTES: Readonly<Record<string, number>> = {
  A: 1,
  c: 1,
  C: 1,
  s: 2,
  S: 2,
  i: 4,
  I: 4,
  f: 4,
  d: 8,
};
/** So many whole records in a row are taken to show a boundary. */
const TELLING_RECORDS = 2;

/** The next length in the data, or a count of the references that follow. */
type Expected = 'textBytes' | 'references' | 'nameBytes' | 'recordBytes';

/** At the file's start, the header is the first record. */
export class BamScanner implements Scanner {
  #expected: Expected;
  #bytesToSkip: number;
  /** Whether a record ends once those are skipped. */
  #endsRecord = false;
  #referencesLeft = 0;
  /** The bytes so far of a number that lies across two chunks. */
  readonly #number = Buffer.alloc(INT_BYTES);
  #numberBytes = 0;

  constructor(atFileStart: boolean) {
    this.#expected = atFileStart ? 'textBytes' : 'recordBytes';
    this.#bytesToSkip = atFileStart ? 'BAM\x01'.length : 0;
  }

  next(bytes: Buffer, from: number, target: number): number {
    for (let index = from; ;) {
      const skipped = Math.min(this.#bytesToSkip, bytes.length - index);
      index += skipped;
      this.#bytesToSkip -= skipped;
      if (this.#bytesToSkip > 0) return -1;
      const isBoundary = this.#endsRecord;
      this.#endsRecord = false;
      if (isBoundary && index >= target) return index;
      if (this.#numberBytes === 0 && index + INT_BYTES <= bytes.length) {
        this.#take(bytes.readInt32LE(index));
        index += INT_BYTES;
        continue;
      }
      const copied = bytes.copy(this.#number, this.#numberBytes, index);
      index += copied;
      this.#numberBytes = (this.#numberBytes + copied) % INT_BYTES;
      if (copied === 0 || this.#numberBytes > 0) return -1;
      this.#take(this.#number.readInt32LE());
    }
  }

  #take(number: number): void {
    const expected = this.#expected;
    if (number < (expected === 'recordBytes' ? AT.name - INT_BYTES : 0))
      throw new GangsawError('the BAM file is damaged: a record has an impossible length');
    if (expected === 'references') this.#referencesLeft = number;
    else this.#bytesToSkip = number;
    if (expected === 'nameBytes') {
      // The reference's length follows its name.
      this.#bytesToSkip += INT_BYTES;
      this.#referencesLeft--;
    }
    if (expected === 'textBytes') this.#expected = 'references';
    else this.#expected = this.#referencesLeft > 0 ? 'nameBytes' : 'recordBytes';
    this.#endsRecord = this.#expected === 'recordBytes';
  }
}

/**
 * The first index from which all of `bytes` are well-formed records, the last maybe cut short; or else -1.
 */
export function findRecordStart(bytes: Buffer): number {
  for (let start = 0; start + AT.name < bytes.length; start++) {
    let records = 0;
    let at = start;
    for (; isWholeRecordAt(bytes, at); at = recordEndOf(bytes, at)) records++;
    const isRestCutShort = at + INT_BYTES > bytes.length || recordEndOf(bytes, at) > bytes.length;
    if (records >= TELLING_RECORDS && isRestCutShort) return start;
  }
  return -1;
}

function recordEndOf(bytes: Buffer, start: number): number {
  return start + INT_BYTES + bytes.readInt32LE(start);
}

/** Unset where it is `*`, which stands for a name that is not known. */
export function readNameOf(bytes: Buffer, start: number): string | undefined {
  const nameStart = start + AT.name;
  const name = bytes.toString('latin1', nameStart, nameStart + (bytes[start + AT.nameBytes] ?? 1) - 1);
  return name === '*' ? undefined : name;
}

/** A line that is equal for equal records, and that starts with what a person would know the record by. */
export function lineOfRecord(record: Buffer): string {
  const name = JSON.stringify(readNameOf(record, 0) ?? '*').slice(1, -1);
  const place = [record.readInt32LE(AT.reference), record.readInt32LE(AT.position) + 1];
  return `${[name, record.readUInt16LE(AT.flag), ...place, record.toString('base64')].join('\t')}\n`;
}

function isWholeRecordAt(bytes: Buffer, start: number): boolean {
  if (start + AT.name >= bytes.length) return false;
  const end = recordEndOf(bytes, start);
  const bases = bytes.readInt32LE(start + AT.bases);
  const cigarStart = start + AT.name + bytes[start + AT.nameBytes]!;
  const cigarEnd = cigarStart + INT_BYTES * bytes.readUInt16LE(start + AT.cigarOperations);
  const tagsStart = cigarEnd + Math.ceil(bases / 2) + bases;
  if (end > bytes.length || bases < 0 || tagsStart > end) return false;
  const places = [AT.reference, AT.position, AT.mateReference, AT.matePosition];
  if (places.some((field) => bytes.readInt32LE(start + field) < -1)) return false;
  // oxlint-disable-next-line no-control-regex
  if (!/^[!-~]+\x00+$/.test(bytes.toString('latin1', start + AT.name, cigarStart))) return false;
  for (let at = cigarStart; at < cigarEnd; at += INT_BYTES)
    if ((bytes[at]! & 0xf) > CIGAR_OPERATION_MAX) return false;
  return areTags(bytes.subarray(tagsStart, end));
}

/** Each is two characters, a type and a value. */
function areTags(tags: Buffer): boolean {
  let at = 0;
  while (at < tags.length) {
    const type = /^[A-Za-z][A-Za-z\d](\w)/.exec(tags.toString('latin1', at, at + 3))?.[1];
    if (type === undefined) return false;
    at += 3 + valueBytesOf(type, tags.subarray(at + 3));
  }
  return at === tags.length;
}

/** Infinity where `value` cannot be of that type. */
function valueBytesOf(type: string, value: Buffer): number {
  if (type === 'Z' || type === 'H') return value.indexOf(0) + 1 || Infinity;
  if (type !== 'B') return VALUE_BYTES[type] ?? Infinity;
  const itemBytes = VALUE_BYTES[value.toString('latin1', 0, 1)];
  return itemBytes && value.length > INT_BYTES ? 1 + INT_BYTES + itemBytes * value.readUInt32LE(1) : Infinity;
}
