// Whole BAM files, as commands write them.
import { gunzipSync } from 'node:zlib';
import type { Edges } from '../model/edges.js';
import { GangsawError, reasonOf } from '../model/errors.js';
import type { Range } from '../model/range.js';
import { readableOf, type Readable } from '../protocol/output-parts.js';
import { BamScanner, findRecordStart, lineOfRecord } from '../records/bam-records.js';
import { boundariesIn } from '../records/scanner.js';
import { BGZF_END, HEADER_BYTES, blockLengthAt, storeBgzf } from './bgzf.js';
import type { ContainerFormat, Join, Piece } from './format.js';

/** After the magic number comes the length of the header's text, and then that. */
const TEXT_START = 8;
/** A program's line holds its arguments, which may name a file of one work. */
const PROGRAM_LINE = /^@PG\t.*\n/gm;

export const BAM: ContainerFormat = {
  edgesOf,
  filesIn: (files) => [...filesIn(files)],
  startJoin: () => new BamJoin(),
};

interface Opening {
  readonly header: Buffer;
  /** The records' bytes that share the header's last block, and where that block ends. */
  readonly firstBytes: Buffer;
  readonly end: number;
}

/** Keeps the first file's header, and every file's blocks of records as they are. */
class BamJoin implements Join {
  #header: string | undefined;

  add(file: Readable): Piece[] {
    const { header, firstBytes, end: start } = openingOf(file);
    const end = file.size - BGZF_END.length;
    const compared = comparedPartOf(header);
    if (this.#header === undefined) {
      this.#header = compared;
      return [{ start: 0, end }];
    }
    if (compared !== this.#header) throw new GangsawError('their BAM headers differ');
    return [...storeBgzf(firstBytes), { start, end }];
  }

  end(): Buffer {
    return BGZF_END;
  }
}

function* filesIn(files: Readable): Generator<Range> {
  let start = 0;
  let followsEndMark = false;
  for (const block of blocksOf(files, 0)) {
    if (followsEndMark && unpacked(files, block).toString('latin1', 0, 4) === 'BAM\x01') {
      yield { start, end: block.start };
      start = block.start;
    }
    followsEndMark = block.end - block.start === BGZF_END.length;
  }
  yield { start, end: files.size };
}

function comparedPartOf(header: Buffer): string {
  const textEnd = TEXT_START + header.readInt32LE(TEXT_START - 4);
  const text = header.toString('latin1', TEXT_START, textEnd).replace(PROGRAM_LINE, '');
  return text + header.toString('latin1', textEnd);
}

function edgesOf(bytes: Buffer, edgeBytes: number): Edges {
  const file = readableOf(bytes);
  const opening = openingOf(file);
  const blocks = [...blocksOf(file, opening.end)];
  const first = [opening.firstBytes];
  let plainBytes = opening.firstBytes.length;
  for (const block of blocks) {
    if (plainBytes >= edgeBytes) break;
    first.push(unpacked(file, block));
    plainBytes += first.at(-1)!.length;
  }
  const headEnd = blocks[first.length - 1]?.start;
  const head = linesOf(Buffer.concat(first), headEnd === undefined);
  if (headEnd === undefined) return { head, tail: head, size: head.length };
  const size = Math.ceil(
    (Math.max(1, head.length) * (file.size - opening.end)) / (headEnd - opening.end + 1),
  );
  const tail = linesOf(lastRecordsOf(file, opening, blocks, first.length), true);
  return { head, tail, size: Math.max(size, head.length + 1, tail.length + 1) };
}

/** Those of the last `count` blocks or, where no record's start can be told in them, of more. */
function lastRecordsOf(file: Readable, opening: Opening, blocks: readonly Range[], count: number): Buffer {
  const plain = unpacked(file, { start: blocks.at(-count)?.start ?? opening.end, end: file.size });
  if (count >= blocks.length) return Buffer.concat([opening.firstBytes, plain]);
  const start = findRecordStart(plain);
  return start < 0 ? lastRecordsOf(file, opening, blocks, 4 * count) : plain.subarray(start);
}

/** Unless the bytes end the file, their last record may be cut short. */
function linesOf(records: Buffer, endsFile: boolean): string {
  const lines: string[] = [];
  let start = 0;
  for (const end of boundariesIn(new BamScanner(false), records)) {
    lines.push(lineOfRecord(records.subarray(start, end)));
    start = end;
  }
  if (endsFile && start < records.length) throw damaged('its last record is cut short');
  return lines.join('');
}

/** Throws for a file that is not whole. */
function openingOf(file: Readable): Opening {
  const ending = file.read(Math.max(0, file.size - BGZF_END.length), BGZF_END.length);
  if (!ending.equals(BGZF_END)) throw damaged('it lacks the block that marks its end');
  const scanner = new BamScanner(true);
  const earlier: Buffer[] = [];
  for (const block of blocksOf(file, 0)) {
    const plain = unpacked(file, block);
    const headerEnd = scanner.next(plain, 0, 0);
    earlier.push(headerEnd < 0 ? plain : plain.subarray(0, headerEnd));
    if (headerEnd >= 0)
      return { header: Buffer.concat(earlier), firstBytes: plain.subarray(headerEnd), end: block.end };
  }
  throw damaged('it ends inside its header');
}

function* blocksOf(file: Readable, from: number): Generator<Range> {
  for (let start = from; start < file.size;) {
    const end = start + (blockLengthAt(file.read(start, HEADER_BYTES), 0) ?? Infinity);
    if (end > file.size) throw damaged('it was cut short, or is not all BGZF');
    yield { start, end };
    start = end;
  }
}

function unpacked(file: Readable, { start, end }: Range): Buffer {
  try {
    return gunzipSync(file.read(start, end - start));
  } catch (error) {
    throw damaged(reasonOf(error));
  }
}

function damaged(reason: string): GangsawError {
  return new GangsawError(`a BAM file is damaged: ${reason}`);
}
