import { LINES, type Format, type FormatName, type RecordOptions } from '../model/format.js';
import { HEADER_BYTES_MAX, KiB, MiB } from '../model/limits.js';
import type { Source } from '../model/source.js';
import { inTime, nextTurn } from '../model/time.js';
import { countHeaderRows } from '../records/csv-layout.js';
import { isLocal, isUtf16, scannerFor, settleFormat } from '../records/formats.js';
import { boundariesIn } from '../records/scanner.js';
import { Cutter } from './cutter.js';
import { Lines } from './lines.js';
import { chunksOf, readRange } from './read.js';
import { StreamSource } from './stream-source.js';

export const SAMPLE_BYTES = 64 * KiB;
const STREAM_LOOK_BYTES = 64 * MiB;
/** How long a slow producer is waited for, before making do with what it has written. */
const PATIENCE_MS = 200;

/** A source, and what is known of its records. */
export class Input {
  readonly source: Source;
  readonly format: Format;
  readonly cutter: Cutter;
  readonly lines: Lines;
  /** Its first bytes. */
  readonly sample: Buffer;
  header: Buffer = Buffer.alloc(0);
  /** Why it cannot be cut, if it cannot. */
  indivisible: string | undefined;
  #closed = false;

  constructor(source: Source, format: Format = LINES, sample: Buffer = Buffer.alloc(0)) {
    this.source = source;
    this.format = format;
    this.sample = sample;
    this.cutter = new Cutter(source, format);
    this.lines = new Lines(source);
    if (source instanceof StreamSource)
      source.flow(isLocal(format) ? undefined : (chunk) => this.cutter.follow(chunk));
  }

  /** Settles the format and finds the header. `passesTitles` lets the header run on from a title to the column names. */
  static async read(
    source: Source,
    name: FormatName,
    options: RecordOptions,
    passesTitles: boolean,
  ): Promise<Input> {
    const sample = await sampleWithin(source, name === 'csv' || name === 'tsv' ? SAMPLE_BYTES : 2);
    const format = settleFormat(name, options, sample);
    const input = new Input(source, format, sample);
    if (name !== 'bytes' && options.delimiter === undefined && isUtf16(sample))
      input.indivisible = 'it is UTF-16';
    else
      await input.#findHeader(
        options.header ??
          (format.kind === 'csv' ? countHeaderRows(sample, format.separators, passesTitles) : 0),
      );
    return input;
  }

  /** The first boundary at or past `target`. Unless `exact`, a stream that is slow to get there is cut where it is. */
  async cut(from: number, target: number, exact: boolean): Promise<number> {
    const { source, cutter } = this;
    while (!exact && source.size === Infinity && source.available < target) {
      const before = source.available;
      if (await inTime(PATIENCE_MS, source.reach(target))) break;
      const last = source.available > from ? cutter.lastArrived(Math.max(from, this.header.length)) : from;
      if (last > Math.max(from, this.header.length)) return last;
      if (source.available === before) await source.reach(before + 1);
    }
    const at = await cutter.next(from, target);
    cutter.scanAhead(from, at);
    return at;
  }

  /** How many records follow the header, counting no further than `enough`. A stream is judged by the lines in its start. */
  async countRecords(enough: number): Promise<number> {
    const { source, header } = this;
    if (source instanceof StreamSource) {
      await inTime(5 * PATIENCE_MS, source.reach(STREAM_LOOK_BYTES));
      return source.size === Infinity && source.available >= STREAM_LOOK_BYTES
        ? enough
        : source.newlinesBefore(Infinity);
    }
    const scanner = scannerFor(this.format, header.length === 0);
    let [count, offset, lastEnd] = [0, header.length, header.length];
    for (const chunk of chunksOf(
      source,
      { start: offset, end: source.size },
      Buffer.allocUnsafeSlow(256 * KiB),
    )) {
      for (const end of boundariesIn(scanner, chunk)) [count, lastEnd] = [count + 1, offset + end];
      offset += chunk.length;
      await nextTurn();
      if (this.#closed || count >= enough) break;
    }
    return count + (lastEnd < source.size ? 1 : 0);
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.cutter.close();
    this.lines.close();
    this.source.close();
  }

  async #findHeader(records: number): Promise<void> {
    let end = 0;
    for (let found = 0; found < records && end < Math.min(this.source.size, HEADER_BYTES_MAX); found++) {
      end = await this.cutter.next(end, end + 1, HEADER_BYTES_MAX);
    }
    if (end >= HEADER_BYTES_MAX) this.indivisible = 'its header is over 16 MiB';
    else if (end > 0) this.header = readRange(this.source, { start: 0, end });
  }
}

/** The start of an input. Of a slow stream, `bytes` are waited for a little, and one byte for as long as it takes. */
export async function sampleWithin(source: Source, bytes: number): Promise<Buffer> {
  await source.reach(1);
  if (source.size === Infinity && source.available < bytes) await inTime(PATIENCE_MS, source.reach(bytes));
  return readRange(source, { start: 0, end: Math.max(bytes, 16 * KiB) });
}
