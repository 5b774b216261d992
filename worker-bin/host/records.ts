import { startTestOf } from '../../src/input/cutting/record-start.js';
import type { Format } from '../../src/model/format.js';
import { RecordAssembler, type Records } from '../../src/records/assembler.js';
import { descriptorOf, scannerFor, terminatorOf } from '../../src/records/formats.js';
import type { StartTest } from '../../src/records/grouper.js';
import { boundariesIn } from '../../src/records/scanner.js';
import type { Work } from './serve.js';
import { decode, forgetStrayBytes } from './text.js';

/** A work's records as text without their terminators, some at a time. */
export function* recordsOf(
  chunks: Iterable<Buffer>,
  format: Format,
  atFileStart: boolean,
  startsRecord?: StartTest,
): Generator<string[]> {
  const terminator = decode(Buffer.from(terminatorOf(format), 'latin1'));
  const scanner = scannerFor(format, atFileStart);
  const assembler = new RecordAssembler(format, atFileStart, startsRecord);
  const descriptor = descriptorOf(format);
  const endsAtOneByte = descriptor.content === 'text' && descriptor.isSelfSynchronizing(format);
  // Lines are decoded a chunk at a time and then split, which is several times as fast as one by one.
  const decodesWholeChunks = endsAtOneByte && terminatorOf(format) < '\x80' && !startsRecord;
  let mayHaveBom = atFileStart;
  /** The start of a record that earlier chunks left unfinished. */
  let partial: Buffer[] = [];
  const withoutBomAndCrs = (records: string[]): string[] => {
    if (mayHaveBom && records[0] !== undefined) {
      records[0] = records[0].replace(/^\uFEFF/, '');
      mayHaveBom = false;
    }
    return terminator === '\n'
      ? records.map((record) => (record.endsWith('\r') ? record.slice(0, -1) : record))
      : records;
  };
  const textsOf = ({ bytes, ends }: Records): string[] =>
    ends.map((end, index) => {
      const text = decode(bytes.subarray(ends[index - 1] ?? 0, end));
      return terminator !== '' && text.endsWith(terminator) ? text.slice(0, -terminator.length) : text;
    });
  for (const chunk of chunks) {
    const found = decodesWholeChunks ? lastBoundaryIn(chunk, terminator) : [...boundariesIn(scanner, chunk)];
    const wholeBytes = found.at(-1);
    if (wholeBytes !== undefined) {
      const whole = chunk.subarray(0, wholeBytes);
      const bytes = partial.length > 0 ? Buffer.concat([...partial, whole]) : whole;
      const ends = found.map((end) => end + bytes.length - wholeBytes).filter((end) => end > 0);
      const texts = textsOf(assembler.assemble({ bytes, ends }, false));
      partial = [];
      yield withoutBomAndCrs(decodesWholeChunks ? (texts[0]?.split(terminator) ?? []) : texts);
    }
    if (wholeBytes !== chunk.length) partial.push(Buffer.from(chunk.subarray(wholeBytes)));
  }
  const bytes = Buffer.concat(partial);
  const last = assembler.assemble({ bytes, ends: bytes.length > 0 ? [bytes.length] : [] }, true);
  yield withoutBomAndCrs(textsOf(last));
}

/** The end of the chunk's last one-byte terminator, as a list that is empty if there is none. */
function lastBoundaryIn(chunk: Buffer, terminator: string): number[] {
  const index = chunk.lastIndexOf(terminator);
  return index < 0 ? [] : [index + 1];
}

export interface RecordContext {
  readonly path: string;
  readonly header: string | undefined;
}

/**
 * What a user's function is called with. The header is a record of the job's first work, and context for all.
 */
export function recordsAndContext(work: Work): { batches: Iterable<string[]>; context: RecordContext } {
  const { path, start } = work;
  const { format } = work.layout;
  forgetStrayBytes();
  const { header, rest } = splitHeader(work);
  const headerRecords = [...recordsOf([header], format, true)].flat();
  function* batches(): Generator<string[]> {
    if (start === 0) yield headerRecords;
    yield* recordsOf(rest, format, start === 0 && header.length === 0, startTestOf(format));
  }
  return { batches: batches(), context: { path, header: headerRecords.at(-1) } };
}

/**
 * Takes the header off the front of a work. A job's first work begins with it, and the later ones repeat it.
 */
function splitHeader({ chunks, start, headerBytes, layout }: Work): {
  header: Buffer;
  rest: Iterable<Buffer>;
} {
  const length = start === 0 ? layout.headerEnd : headerBytes;
  const iterator = chunks[Symbol.iterator]();
  const copies: Buffer[] = [];
  for (let copiedBytes = 0; copiedBytes < length;) {
    const next = iterator.next();
    if (next.done) break;
    copies.push(Buffer.from(next.value));
    copiedBytes += next.value.length;
  }
  const taken = Buffer.concat(copies);
  function* rest(): Generator<Buffer> {
    if (taken.length > length) yield taken.subarray(length);
    yield* { [Symbol.iterator]: () => iterator };
  }
  return { header: taken.subarray(0, length), rest: rest() };
}
