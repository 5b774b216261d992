import { BGZF_END, storeBgzf } from '../../containers/bgzf.js';
import type { Piece } from '../../containers/format.js';
import { KiB, MiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { BamScanner } from '../../records/bam-records.js';
import { boundariesIn } from '../../records/scanner.js';
import { cutShortError } from '../archives/bgzf-blocks.js';
import { BgzfSource } from '../archives/bgzf-source.js';
import { readRange } from '../read.js';
import { SourceReader } from '../sources/source-reader.js';
import type { SourceResources } from '../sources/stored-input.js';
import { StreamSource } from '../sources/stream-source.js';
import type { Container } from './container.js';

/** The serial run waits for this much, which takes about 10 ms. */
const INDEXED_AT_OPEN_BYTES = 128 * MiB;
/** Only a little is read around each cut. */
const SEGMENT_BYTES = 96 * KiB;

/** A work gets the file's own blocks, still packed. Only those around its two cuts are unpacked here. */
export class BamInput implements Container {
  readonly name = 'bam';
  readonly file: Source;
  readonly records: BgzfSource;

  static async open(given: Source, { spill }: SourceResources): Promise<BamInput> {
    const isWhole = given.size === Infinity || (await endOf(given)).equals(BGZF_END);
    if (!isWhole) throw cutShortError();
    const file = given.locate ? given : downloaded(given, spill);
    return new BamInput(file, await BgzfSource.over(file, INDEXED_AT_OPEN_BYTES, SEGMENT_BYTES));
  }

  private constructor(file: Source, records: BgzfSource) {
    this.file = file;
    this.records = records;
  }

  async piecesOf(range: Range, header: Buffer): Promise<Piece[]> {
    const { records } = this;
    const start = Math.max(range.start, header.length);
    const end = Math.max(start, range.end);
    const stored = async (part: Range): Promise<Buffer> =>
      Buffer.concat(storeBgzf(await readRange(records, part)));
    const inner = records.wholeBlocksIn({ start, end });
    const body = inner
      ? [await stored({ start, end: inner.start }), inner.packed, await stored({ start: inner.end, end })]
      : [await stored({ start, end })];
    return [Buffer.concat(storeBgzf(header)), ...body, BGZF_END];
  }

  fileOf(records: Buffer): Promise<Buffer> {
    const [headerEnd = 0, ...ends] = boundariesIn(new BamScanner(true), records);
    const body = records.subarray(headerEnd, ends.at(-1) ?? headerEnd);
    const blocks = [...storeBgzf(records.subarray(0, headerEnd)), ...storeBgzf(body), BGZF_END];
    return Promise.resolve(Buffer.concat(blocks));
  }

  expansion(): number {
    return this.records.expansion;
  }
}

function endOf(source: Source): Promise<Buffer> {
  return readRange(source, { start: Math.max(0, source.size - BGZF_END.length), end: source.size });
}

/** Finding the blocks takes a small read for each, so a URL is read once, in order. */
function downloaded(source: Source, spill: SourceResources['spill']): Source {
  const reader = new SourceReader(source);
  const producer = { chunks: reader.chunks(), close: () => reader.close() };
  const { identity, contentName } = source;
  return new StreamSource(producer, spill, { identity, contentName, estimateSize: () => source.size });
}
