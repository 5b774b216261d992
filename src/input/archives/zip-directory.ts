import { GangsawError } from '../../model/errors.js';
import { KiB, MiB } from '../../model/limits.js';
import type { Source } from '../../model/source.js';
import { readRange } from '../read.js';
import { damaged } from './damaged.js';
import { isDataMember } from './members.js';

// The records and their offsets are those of PKWARE's APPNOTE.TXT. The library yauzl would read only the
// first of two joined archives, trust a count of files that has overflowed, and refuse a padded archive.

const END = { signature: 'PK\x05\x06', bytes: 22 };
const ZIP64_LOCATOR = { signature: 'PK\x06\x07', bytes: 20 };
const ZIP64_END = { signature: 'PK\x06\x06', bytes: 56 };
const ENTRY = { signature: 'PK\x01\x02', bytes: 46 };
const LOCAL_HEADER = { signature: 'PK\x03\x04', bytes: 30 };
const SPLIT_MARKER = 'PK\x07\x08';
const COMMENT_BYTES_MAX = 64 * KiB;
/** Enough for two million files. */
const DIRECTORY_BYTES_MAX = 256 * MiB;
const ZIP64_FIELD_ID = 1;
/** Stands for a number that is in the zip64 field. */
const IN_ZIP64_FIELD = 0xffffffff;
/** Stands for a number that is in the zip64 end record. */
const IN_ZIP64_END = 0xffff;
const ENCRYPTED_FLAG = 1;

/** One file in a zip archive. */
export interface ZipMember {
  readonly name: string;
  readonly method: number;
  readonly isEncrypted: boolean;
  readonly crc: number;
  readonly size: number;
  readonly packedSize: number;
  readonly headerOffset: number;
}

/** The files of a zip archive, in the order of its directory. */
export async function membersOf(archive: Source): Promise<ZipMember[]> {
  const directory = await readDirectory(archive);
  const members: ZipMember[] = [];
  for (let offset = 0; offset < directory.length;) {
    const entry = checked(directory.subarray(offset), ENTRY);
    const nameEnd = ENTRY.bytes + entry.readUInt16LE(28);
    const extraEnd = nameEnd + entry.readUInt16LE(30);
    const nextNumber = numberReader(entry.subarray(nameEnd, extraEnd));
    members.push({
      name: entry.toString('utf8', ENTRY.bytes, nameEnd),
      method: entry.readUInt16LE(10),
      isEncrypted: (entry.readUInt16LE(8) & ENCRYPTED_FLAG) !== 0,
      crc: entry.readUInt32LE(16),
      size: nextNumber(entry.readUInt32LE(24)),
      packedSize: nextNumber(entry.readUInt32LE(20)),
      headerOffset: nextNumber(entry.readUInt32LE(42)),
    });
    offset += extraEnd + entry.readUInt16LE(32);
  }
  return members.filter(({ name }) => isDataMember(name));
}

/** Where a member's packed bytes start in its archive. */
export async function dataOffsetOf(archive: Source, { headerOffset }: ZipMember): Promise<number> {
  const header = await readRecord(archive, headerOffset, LOCAL_HEADER);
  return headerOffset + LOCAL_HEADER.bytes + header.readUInt16LE(26) + header.readUInt16LE(28);
}

/** Whether a file ends as a zip does. A last part, or a zip behind a program, does not start as one. */
export async function endsAsZip(file: Source): Promise<boolean> {
  const { endOffset } = await readTail(file);
  return endOffset >= 0;
}

/** `endOffset` is that of the end record in `tail`, or -1. */
async function readTail(archive: Source): Promise<{ tail: Buffer; tailStart: number; endOffset: number }> {
  const tailStart = Math.max(0, archive.size - COMMENT_BYTES_MAX - END.bytes - ZIP64_LOCATOR.bytes);
  const tail = await readRange(archive, { start: tailStart, end: archive.size });
  return { tail, tailStart, endOffset: tail.lastIndexOf(END.signature, -END.bytes, 'latin1') };
}

async function readDirectory(archive: Source): Promise<Buffer> {
  const { tail, tailStart, endOffset } = await readTail(archive);
  if (endOffset < 0) {
    const start = await readRange(archive, { start: 0, end: SPLIT_MARKER.length });
    if (start.toString('latin1') !== SPLIT_MARKER)
      throw damaged('zip', 'it was cut short, and lacks its directory');
    throw splitError('the first part of a split zip archive, or one that was cut short');
  }
  const end = checked(tail.subarray(endOffset), END);
  const partNumber = end.readUInt16LE(4);
  if (partNumber !== 0 && partNumber !== IN_ZIP64_END)
    throw splitError('the last part of a split zip archive');
  let length = end.readUInt32LE(12);
  let start = end.readUInt32LE(16);
  let recordsStart = tailStart + endOffset;
  const locator = tail.subarray(Math.max(0, endOffset - ZIP64_LOCATOR.bytes), endOffset);
  if (isRecord(locator, ZIP64_LOCATOR)) {
    recordsStart = Number(locator.readBigUInt64LE(8));
    const zip64End = await readRecord(archive, recordsStart, ZIP64_END);
    length = Number(zip64End.readBigUInt64LE(40));
    start = Number(zip64End.readBigUInt64LE(48));
    // The record's size leaves out its signature and the size itself.
    const zip64EndBytes = 12 + Number(zip64End.readBigUInt64LE(4));
    if (recordsStart + zip64EndBytes + locator.length !== tailStart + endOffset) throw misplacedError();
  }
  if (start + length !== recordsStart) throw misplacedError();
  if (length > DIRECTORY_BYTES_MAX) throw damaged('zip', 'its directory is over 256 MiB');
  return readRange(archive, { start, end: start + length });
}

/** As in two archives joined by `cat`, of which the first would otherwise be read alone. */
function misplacedError(): GangsawError {
  return damaged('zip', 'its directory is not where it says');
}

function splitError(what: string): GangsawError {
  return new GangsawError(`it is ${what}; gangsaw reads only a zip of one part, so unpack it first`);
}

/** Gives a function that widens an entry's size, packed size and offset. It must be called in that order. */
function numberReader(extraFields: Buffer): (narrow: number) => number {
  let fields = extraFields;
  while (fields.length >= 4 && fields.readUInt16LE(0) !== ZIP64_FIELD_ID)
    fields = fields.subarray(4 + fields.readUInt16LE(2));
  let offset = 4;
  return (narrow) => {
    if (narrow !== IN_ZIP64_FIELD || offset + 8 > fields.length) return narrow;
    const wide = Number(fields.readBigUInt64LE(offset));
    offset += 8;
    return wide;
  };
}

interface RecordType {
  readonly signature: string;
  /** The length of its fixed part. */
  readonly bytes: number;
}

async function readRecord(archive: Source, offset: number, type: RecordType): Promise<Buffer> {
  const start = Math.min(offset, archive.size);
  return checked(await readRange(archive, { start, end: start + type.bytes }), type);
}

function isRecord(bytes: Buffer, type: RecordType): boolean {
  return bytes.length >= type.bytes && bytes.toString('latin1', 0, 4) === type.signature;
}

function checked(bytes: Buffer, type: RecordType): Buffer {
  if (!isRecord(bytes, type)) throw damaged('zip', 'one of its headers is missing');
  return bytes;
}
