import type { Format } from '../model/format.js';
import { RecordAssembler, type Records } from '../records/assembler.js';
import { descriptorOf, scannerFor, terminatorOf } from '../records/formats.js';
import type { StartTest } from '../records/grouper.js';
import { CR, LF, UTF8_BOM, boundariesIn, withoutBom, type Scanner } from '../records/scanner.js';

/** Whole records: each ends in the ASCII `delimiter`, or has its text's start and end in `spans`. */
export type Frame =
  | { readonly bytes: Buffer; readonly delimiter: string }
  | { readonly bytes: Buffer; readonly spans: Uint32Array };

/** Makes frames of a work's bytes, which it is shown in order. The first frame is always the header's. */
export class RecordSplitter {
  readonly #format: Format;
  readonly #terminator: Buffer;
  /** Whether records end in one ASCII byte, at which a worker can split decoded text by itself. */
  readonly #isDelimited: boolean;
  readonly #scanner: Scanner;
  readonly #assembler: RecordAssembler;
  /** Unset once the header's frame is made. */
  #headerBytesLeft: number | undefined;
  #mayHaveBom: boolean;
  /** The bytes that are in no frame yet. */
  #unframed: Buffer[] = [];
  #unframedBytes = 0;

  constructor(format: Format, headerBytes: number, atFileStart: boolean, startsRecord?: StartTest) {
    const descriptor = descriptorOf(format);
    const terminator = terminatorOf(format);
    const endsAtOneByte = descriptor.content === 'text' && descriptor.isSelfSynchronizing(format);
    this.#format = format;
    this.#terminator = Buffer.from(terminator, 'latin1');
    this.#isDelimited = endsAtOneByte && terminator.length === 1 && terminator < '\x80' && !startsRecord;
    this.#headerBytesLeft = headerBytes;
    this.#mayHaveBom = atFileStart || headerBytes > 0;
    this.#scanner = scannerFor(format, atFileStart && headerBytes === 0);
    this.#assembler = new RecordAssembler(format, atFileStart && headerBytes === 0, startsRecord);
  }

  /** The frames that `chunk` completes. They share no memory with it. */
  push(chunk: Buffer): Frame[] {
    if (this.#headerBytesLeft === undefined) return this.#frameRecords(chunk);
    const headerPart = chunk.subarray(0, this.#headerBytesLeft);
    this.#keep(Buffer.from(headerPart));
    this.#headerBytesLeft -= headerPart.length;
    if (this.#headerBytesLeft > 0) return [];
    return [this.#frameHeader(), ...this.#frameRecords(chunk.subarray(headerPart.length))];
  }

  end(): Frame[] {
    if (this.#headerBytesLeft !== undefined) return [this.#frameHeader()];
    const bytes = this.#takeUnframed();
    const last = this.#assembler.assemble({ bytes, ends: bytes.length > 0 ? [bytes.length] : [] }, true);
    return last.ends.length > 0 ? [this.#spansFrame(last)] : [];
  }

  #frameHeader(): Frame {
    this.#headerBytesLeft = undefined;
    const header = this.#takeUnframed();
    const ends = [...boundariesIn(scannerFor(this.#format, true), header)].filter((end) => end > 0);
    if (header.length > (ends.at(-1) ?? 0)) ends.push(header.length);
    return this.#spansFrame(new RecordAssembler(this.#format, true).assemble({ bytes: header, ends }, true));
  }

  #frameRecords(chunk: Buffer): Frame[] {
    const endsInChunk = this.#endsIn(chunk);
    const ends = endsInChunk.map((end) => this.#unframedBytes + end).filter((end) => end > 0);
    const wholeBytes = endsInChunk.at(-1) ?? 0;
    this.#keep(chunk.subarray(0, wholeBytes));
    const records = ends.length > 0 ? this.#takeUnframed() : undefined;
    this.#keep(Buffer.from(chunk.subarray(wholeBytes)));
    if (!records) return [];
    if (this.#isDelimited) return [this.#delimitedFrame(records)];
    const assembled = this.#assembler.assemble({ bytes: records, ends }, false);
    return assembled.ends.length > 0 ? [this.#spansFrame(assembled)] : [];
  }

  /** Of delimited records, only the last one's end is needed. */
  #endsIn(chunk: Buffer): number[] {
    if (chunk.length === 0) return [];
    if (!this.#isDelimited) return [...boundariesIn(this.#scanner, chunk)];
    const index = chunk.lastIndexOf(this.#terminator);
    return index < 0 ? [] : [index + 1];
  }

  #delimitedFrame(records: Buffer): Frame {
    const bytes = records.subarray(this.#bomBytesOf(records));
    return { bytes, delimiter: this.#terminator.toString() };
  }

  #spansFrame({ bytes: records, ends }: Records): Frame {
    const spans = new Uint32Array(2 * ends.length);
    // Where each byte is a record, those of a byte order mark are records too.
    let start = this.#bomBytesOf(records.subarray(0, ends[0]));
    ends.forEach((end, index) => {
      spans[2 * index] = start;
      spans[2 * index + 1] = this.#textEnd(records, start, end);
      start = end;
    });
    return { bytes: records, spans };
  }

  /** Where a record ends without its terminator. A CR counts as part of a newline. */
  #textEnd(records: Buffer, start: number, end: number): number {
    const terminator = this.#terminator;
    if (terminator.length === 1 && terminator[0] === LF) {
      const lineEnd = end > start && records[end - 1] === LF ? end - 1 : end;
      return lineEnd > start && records[lineEnd - 1] === CR ? lineEnd - 1 : lineEnd;
    }
    const textEnd = end - terminator.length;
    return textEnd >= start && terminator.compare(records, textEnd, end) === 0 ? textEnd : end;
  }

  #bomBytesOf(records: Buffer): number {
    if (!this.#mayHaveBom || records.length === 0) return 0;
    this.#mayHaveBom = false;
    return withoutBom(records).length < records.length ? UTF8_BOM.length : 0;
  }

  #keep(bytes: Buffer): void {
    if (bytes.length === 0) return;
    this.#unframed.push(bytes);
    this.#unframedBytes += bytes.length;
  }

  #takeUnframed(): Buffer {
    const bytes = Buffer.concat(this.#unframed);
    this.#unframed = [];
    this.#unframedBytes = 0;
    return bytes;
  }
}
