import { KiB, MiB } from '../model/limits.js';
import { inTime } from '../model/time.js';
import { demandsOrder, descriptorOf, terminatorOf } from '../records/formats.js';
import { cutsIn } from '../records/units.js';
import { leadingSpace } from '../records/white-space.js';
import type { SampledRecord, Sampler } from '../trial/ports.js';
import { startTestOf } from './cutting/record-start.js';
import { windowAtEnd } from './cutting/windows.js';
import type { Input } from './input.js';
import { RareSearch } from './rare-search.js';
import { readRange } from './read.js';
import { PRODUCER_WAIT_MS } from './read-start.js';

/** The most bytes in one draw of records, and so the size of the largest record that can be sampled. */
const DRAW_BYTES_MAX = 4 * MiB;
const FIRST_READ_BYTES = 2 * KiB;
/** How far a format is sampled whose records are found only by a scan from the start. */
const SCANNED_BYTES_MAX = 64 * MiB;
/** Records are drawn in stretches of neighbours, from at most this many places. */
const PLACES_MAX = 34;
const COMMENTS_MAX = 1000;
/** Records after the comments that could be part of a header. */
const LEADING_RECORDS = 3;
/**
 * A stream is waited for until it has brought this many records: with fewer, a sort could pass for a filter.
 */
const STREAM_RECORDS_MIN = 3;
const COMMENT_STARTS = Buffer.from('#@%');
/** Steps of the golden ratio fall into step with no pattern in a file. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** Takes whole records from all over an input. Of a stream it sees only the part that has arrived. */
export class InputSampler implements Sampler {
  readonly header: Buffer;
  leading: SampledRecord[] = [];
  comments = 0;
  readonly isGrouped: boolean;
  readonly isPaired: boolean;
  readonly isSorted: boolean;
  readonly closeFrame: Sampler['closeFrame'];
  readonly #input: Input;
  /** Where the records after the leading ones begin, and where sampling ends. */
  #bodyStart: number;
  #end = 0;
  #rareSearch: RareSearch | undefined;

  private constructor(input: Input) {
    this.#input = input;
    const { frame } = input;
    this.header = input.header;
    this.#bodyStart = input.header.length;
    this.isGrouped = input.format.grouping?.fields !== undefined;
    this.isPaired = input.format.grouping?.isPaired === true;
    this.isSorted = demandsOrder(input.header);
    this.closeFrame = frame && ((start) => frame.close(start));
  }

  static async of(input: Input): Promise<InputSampler> {
    const sampler = new InputSampler(input);
    await sampler.#awaitStream();
    await sampler.#findLeading();
    return sampler;
  }

  get inputBytes(): number {
    return this.#input.source.size;
  }

  async spread(count: number, draw: number): Promise<SampledRecord[]> {
    // Two groups from different places may have the same value, and would become one.
    if (this.isGrouped) return this.stretch(count);
    const places = Math.min(PLACES_MAX, count);
    const span = this.#end - this.#bodyStart;
    const records: SampledRecord[] = [];
    let from = this.#bodyStart;
    let bytesLeft = DRAW_BYTES_MAX;
    for (let place = 0; place < places && from < this.#end && bytesLeft > 0; place++) {
      const jitter = ((draw * places + place + 1) * GOLDEN_RATIO) % 1;
      const target = this.#bodyStart + Math.floor(((place + jitter) * span) / places);
      // A small input is taken whole.
      const isCaughtUp = target <= from || span <= count * this.#meanRecordBytes;
      const start = isCaughtUp ? from : await this.#input.recordCutter.next(from, target, this.#end);
      const wanted = Math.ceil((count - records.length) / (places - place));
      const stretch = await this.#recordsFrom(start, wanted, bytesLeft / (places - place), bytesLeft);
      for (const record of stretch) records.push(record);
      from = endOf(stretch) ?? start;
      bytesLeft -= from - start;
    }
    // With one record alone, a sample could not be out of order.
    return records.length > 1 ? records : [...this.leading.slice(-1), ...records];
  }

  async rare(count: number): Promise<SampledRecord[]> {
    // The traits that make a record rare are those of text.
    if (this.isGrouped || this.#input.container) return [];
    this.#rareSearch ??= new RareSearch(this.#input, { start: this.#bodyStart, end: this.#end });
    return this.#rareSearch.records(count);
  }

  async last(): Promise<SampledRecord | undefined> {
    if (this.#end < this.inputBytes) return undefined;
    const { start } = await windowAtEnd(this.#input, { start: this.#bodyStart, end: this.#end }, 1);
    return (await this.#recordsFrom(start, 1, DRAW_BYTES_MAX, DRAW_BYTES_MAX))[0];
  }

  stretch(count: number): Promise<SampledRecord[]> {
    return this.#recordsFrom(this.#bodyStart, count, DRAW_BYTES_MAX, DRAW_BYTES_MAX);
  }

  get #meanRecordBytes(): number {
    return (this.#bodyStart - this.header.length) / Math.max(1, this.leading.length);
  }

  async #awaitStream(): Promise<void> {
    const { source, cutter, format, container } = this.#input;
    if (source.size === Infinity) {
      await inTime(PRODUCER_WAIT_MS, source.reach(DRAW_BYTES_MAX));
      let offset = this.header.length;
      for (let record = 0; record < STREAM_RECORDS_MIN; record++)
        offset = await cutter.next(offset, offset + 1, DRAW_BYTES_MAX);
    }
    const { fields, recordStart, isPaired } = format.grouping ?? {};
    const hasLongGroups = fields !== undefined || recordStart !== undefined || isPaired === true;
    const isSelfSynchronizing = descriptorOf(format).isSelfSynchronizing(format) && !hasLongGroups;
    // To read one of a row group's records is to read it all.
    const isFoundAtOnce = container ? !container.groupEndAt : isSelfSynchronizing;
    this.#end = Math.min(source.available, isFoundAtOnce ? Infinity : SCANNED_BYTES_MAX);
  }

  async #findLeading(): Promise<void> {
    const isComment = ({ bytes }: SampledRecord): boolean => COMMENT_STARTS.includes(bytes.subarray(0, 1));
    const enough = 4 * LEADING_RECORDS;
    let start = await this.#recordsFrom(this.header.length, enough, DRAW_BYTES_MAX / 4, DRAW_BYTES_MAX);
    if (start[0] && isComment(start[0]))
      start = await this.#recordsFrom(this.header.length, COMMENTS_MAX, DRAW_BYTES_MAX / 4, DRAW_BYTES_MAX);
    // Where every record starts like a comment, none is one.
    this.comments = Math.max(
      0,
      start.findIndex((record) => !isComment(record)),
    );
    const hasPlenty = start.length - this.comments >= enough;
    this.leading = start.slice(0, this.comments + (hasPlenty ? LEADING_RECORDS : 1));
    this.#bodyStart = endOf(this.leading) ?? this.header.length;
  }

  /**
   * Up to `count` records from a boundary on. It stops after `bytesWanted`, and reads no more than
   * `bytesMax`.
   */
  async #recordsFrom(
    start: number,
    count: number,
    bytesWanted: number,
    bytesMax: number,
  ): Promise<SampledRecord[]> {
    const { source, format } = this.#input;
    const limit = Math.min(this.#end, start + bytesMax);
    for (let length = FIRST_READ_BYTES + Math.ceil(count * this.#meanRecordBytes); ; length *= 4) {
      const end = Math.min(limit, start + length);
      const bytes = await readRange(source, { start, end });
      const records: SampledRecord[] = [];
      let taken = 0;
      const take = (record: Buffer): void => void records.push({ offset: start + taken, bytes: record });
      const stretch = { bytes, isAtStart: start === 0, isAtEnd: end === source.size };
      for (const boundary of cutsIn(stretch, format, startTestOf(format))) {
        if (boundary > taken) take(bytes.subarray(taken, boundary));
        taken = boundary;
        if (records.length === count || taken >= bytesWanted) return records;
      }
      if (end === source.size && taken < bytes.length)
        records.push(this.#lastRecord(bytes.subarray(taken), start + taken));
      if (end === limit) return records;
    }
  }

  /** An input's last record may lack its terminator, which it needs where others follow it in a sample. */
  #lastRecord(bytes: Buffer, offset: number): SampledRecord {
    const terminator = Buffer.from(terminatorOf(this.#input.format), 'latin1');
    const { format, frame } = this.#input;
    const element = descriptorOf(format).framing?.unframe(bytes);
    if (element && frame) {
      const laidOut = [leadingSpace(bytes), element, frame.gap, terminator];
      return { offset, bytes: Buffer.concat(laidOut) };
    }
    if (bytes.subarray(bytes.length - terminator.length).equals(terminator)) return { offset, bytes };
    return { offset, bytes: Buffer.concat([bytes, terminator]) };
  }
}

function endOf(records: readonly SampledRecord[]): number | undefined {
  const last = records.at(-1);
  return last && last.offset + last.bytes.length;
}
