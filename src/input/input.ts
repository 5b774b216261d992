import type { Format } from '../model/format.js';
import { HEADER_BYTES_MAX, MiB } from '../model/limits.js';
import type { LineIndex, Source } from '../model/source.js';
import { inTime } from '../model/time.js';
import { scannerFor, type FormatName } from '../records/formats.js';
import { PLAIN_LINES } from '../records/formats/lines.js';
import type { Frame } from '../records/frame.js';
import type { Container } from './containers/container.js';
import { countUntil, endOfRecords, type CountedCut } from './cutting/count-records.js';
import { Cutter } from './cutting/cutter.js';
import { GroupCutter } from './cutting/group-cutter.js';
import { RowGroupCutter } from './cutting/row-group-cutter.js';
import { readRange } from './read.js';
import { PRODUCER_WAIT_MS } from './read-start.js';
import { settleInput, type ReadSettings, type Settled } from './settle.js';

const NO_BYTES: Buffer = Buffer.alloc(0);
const UNSEEN_LINES: Settled = { format: PLAIN_LINES, sample: NO_BYTES, header: NO_BYTES };
/** How much of a stream is waited for, and for how long, to judge how many records it has. */
const STREAM_COUNT_BYTES = 64 * MiB;
const STREAM_COUNT_MS = 1000;

/** A source, and what is known of its records. */
export class Input {
  readonly source: Source;
  readonly format: Format;
  /** Finds where a work may end, and where a sample's records do. They differ only for row groups. */
  readonly cutter: Cutter;
  readonly recordCutter: Cutter;
  readonly lines: LineIndex;
  /** The source's first bytes. */
  readonly sample: Buffer;
  header: Buffer;
  readonly frame: Frame | undefined;
  /** Set where `source` is a container's records. */
  readonly container: Container | undefined;
  /** Why the input cannot be cut, if it cannot. */
  indivisible: string | undefined;
  #closed = false;

  constructor(source: Source, settled: Settled = UNSEEN_LINES, container?: Container) {
    const { format, sample, header, frame, indivisible } = settled;
    const CutterClass = format.grouping ? GroupCutter : Cutter;
    this.source = source;
    this.format = format;
    this.sample = sample;
    this.header = header;
    this.frame = frame;
    this.container = container;
    this.indivisible = indivisible;
    this.recordCutter = new CutterClass(source, format, header.length);
    this.cutter = container?.groupEndAt
      ? new RowGroupCutter(container, format, header.length)
      : this.recordCutter;
    this.lines = source.lines;
  }

  /**
   * Settles the format and finds the header.
   * With `includesTitles`, a header runs from a title to the column names.
   */
  static async read(
    source: Source,
    name: FormatName,
    settings: ReadSettings,
    includesTitles: boolean,
  ): Promise<Input> {
    return new Input(source, await settleInput(source, name, settings, includesTitles));
  }

  static async ofContainer(container: Container): Promise<Input> {
    const { records, name } = container;
    return new Input(records, await settleInput(records, name, {}, false), container);
  }

  /**
   * The first boundary at or past `target`.
   * Unless `exact`, a stream that is slow to get there is cut earlier.
   */
  async cut(from: number, target: number, exact: boolean): Promise<number> {
    const { source, cutter } = this;
    const recordsStart = Math.max(from, this.header.length);
    while (!exact && source.size === Infinity && source.available < target) {
      const availableBefore = source.available;
      const hasArrived = await inTime(PRODUCER_WAIT_MS, source.reach(target));
      if (hasArrived) break;
      const last = source.available > from ? await cutter.lastArrived(recordsStart) : from;
      if (last > recordsStart) return last;
      if (source.available === availableBefore) await source.reach(availableBefore + 1);
    }
    const boundary = await cutter.next(from, target);
    cutter.scanAhead(from, boundary);
    return boundary;
  }

  /** The boundary that comes so many records after `from`. The header is not counted. */
  cutAfter(from: number, records: number): Promise<number> {
    const start = Math.max(from, this.header.length);
    if (this.cutter instanceof GroupCutter) return this.cutter.afterRecords(start, records);
    return endOfRecords(this.source, scannerFor(this.format, start === 0), { start, end: Infinity }, records);
  }

  /**
   * How many records follow the header. The count may stop once it reaches `enough`.
   * For a stream it is an estimate.
   */
  async countRecords(enough: number): Promise<number> {
    const { source, header } = this;
    if (source.arrivesGradually) return this.#guessRecords(enough);
    const scanner = scannerFor(this.format, header.length === 0);
    const isFinal = ({ records }: CountedCut): boolean => this.#closed || records >= enough;
    const last = await countUntil(source, scanner, { start: header.length, end: source.size }, isFinal);
    const hasUnendedRecord = last.at < source.size;
    return hasUnendedRecord ? last.records + 1 : last.records;
  }

  /** Takes this many further records into the header. */
  async extendHeader(records: number): Promise<void> {
    if (records === 0) return;
    let end = this.header.length;
    for (let found = 0; found < records && end < Math.min(this.source.size, HEADER_BYTES_MAX); found++) {
      end = await this.cutter.next(end, end + 1, HEADER_BYTES_MAX);
    }
    if (end >= HEADER_BYTES_MAX) this.indivisible = 'its header is over 16 MiB';
    else if (end > 0) this.header = await readRange(this.source, { start: 0, end });
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.cutter.close();
    this.recordCutter.close();
    this.lines.close();
    this.source.close();
  }

  /** The lines of a stream that arrive soon, or `enough` if it is long. */
  async #guessRecords(enough: number): Promise<number> {
    const { source } = this;
    await inTime(STREAM_COUNT_MS, source.reach(STREAM_COUNT_BYTES));
    if (source.size === Infinity && source.available >= STREAM_COUNT_BYTES) return enough;
    const nextLine = await source.lines.at(source.available);
    return nextLine - 1;
  }
}
