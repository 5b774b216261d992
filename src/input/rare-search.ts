// Where in an input its rare records lie, and the later records on which they may have an effect.
import type { Dialect } from '../model/format.js';
import { KiB, MiB } from '../model/limits.js';
import type { Range } from '../model/range.js';
import { nextTurn } from '../model/time.js';
import { RareRecords } from '../records/rare-records.js';
import { cutsIn } from '../records/units.js';
import type { SampledRecord } from '../trial/ports.js';
import { startTestOf } from './cutting/record-start.js';
import type { Input } from './input.js';
import { readRange } from './read.js';

/** Rare records are sought in so many stretches, each of which ends at the first of these two limits. */
const SEARCHED = { places: 32, bytes: MiB, records: 25_000 };
const RECORD_BYTES_MAX = 64 * KiB;
/**
 * The kin of so many of the rarest records are sought, by so many of their first words, and so far on. A word
 * that comes again at once is in any sample.
 */
const KIN = { records: 12, words: 12, each: 3, bytes: 2 * MiB, commonBytes: 4 * KiB };
/** With the bytes on its two sides, so that it is not found inside a longer one. */
const WORD = /(?<=(.?))[\w.@-]{3,64}(?=([^\w.@-]))/gs;

export class RareSearch {
  readonly #input: Input;
  readonly #range: Range;
  #found: Promise<RareRecords> | undefined;

  /** `range` starts at a record. */
  constructor(input: Input, range: Range) {
    this.#input = input;
    this.#range = range;
  }

  /** At most `count` rare records, and as many of their kin, in the input's order. */
  async records(count: number): Promise<SampledRecord[]> {
    this.#found ??= this.#search();
    const sightings = (await this.#found).find(count).filter(({ length }) => length <= RECORD_BYTES_MAX);
    const rare: SampledRecord[] = [];
    for (const { offset, length } of sightings.toSorted((one, other) => one.count - other.count)) {
      const bytes = await readRange(this.#input.source, { start: offset, end: offset + length });
      rare.push({ offset, bytes, isRare: true });
    }
    const kin: SampledRecord[] = [];
    for (const record of rare.slice(0, KIN.records)) {
      if (kin.length < count) kin.push(...(await this.#kinOf(record)));
    }
    const byOffset = new Map([...rare, ...kin.slice(0, count)].map((record) => [record.offset, record]));
    return [...byOffset.values()].sort((one, other) => one.offset - other.offset);
  }

  async #search(): Promise<RareRecords> {
    const { source, format, cutter } = this.#input;
    const { start: first, end } = this.#range;
    const rare = new RareRecords((format as Partial<Dialect>).separators);
    let from = first;
    for (let place = 0; place < SEARCHED.places && from < end; place++) {
      const target = first + Math.floor((place * (end - first)) / SEARCHED.places);
      const start = target <= from ? from : await cutter.next(from, target, end);
      const bytes = await readRange(source, { start, end: Math.min(end, start + SEARCHED.bytes) });
      let taken = 0;
      let recordsLeft = SEARCHED.records;
      // The input's last record may lack its end, and a sample often has it in any case.
      for (const boundary of this.#boundariesIn(bytes)) {
        if (boundary > taken) rare.add(bytes, taken, boundary, start + taken);
        taken = boundary;
        if (--recordsLeft === 0) break;
      }
      from = start + taken;
      await nextTurn();
    }
    return rare;
  }

  /**
   * A record's kin are the next records that share a word with it, such as a user or an address. What a
   * script remembers under that word shows only in them.
   */
  async #kinOf(record: SampledRecord): Promise<SampledRecord[]> {
    const start = record.offset + record.bytes.length;
    const end = Math.min(this.#range.end, start + KIN.bytes);
    const bytes = await readRange(this.#input.source, { start, end });
    const hits: number[] = [];
    for (const word of wordsOf(record.bytes).slice(0, KIN.words)) {
      const hit = bytes.indexOf(word);
      if (hit >= KIN.commonBytes) hits.push(hit + 1);
      if (hits.length === KIN.each) break;
    }
    const lastHit = Math.max(...hits);
    const kin: SampledRecord[] = [];
    let from = 0;
    for (const to of this.#boundariesIn(bytes)) {
      if (from > lastHit) break;
      const isKin = to - from <= RECORD_BYTES_MAX && hits.some((hit) => hit >= from && hit < to);
      if (isKin)
        kin.push({ offset: start + from, bytes: Buffer.from(bytes.subarray(from, to)), isRare: true });
      from = to;
    }
    await nextTurn();
    return kin;
  }

  #boundariesIn(bytes: Buffer): Iterable<number> {
    const { format } = this.#input;
    return cutsIn({ bytes, isAtStart: false, isAtEnd: false }, format, startTestOf(format));
  }
}

function wordsOf(record: Buffer): Buffer[] {
  const matches = record.toString('latin1', 0, KiB).matchAll(WORD);
  return Array.from(matches, ([word, before, after]) => Buffer.from(`${before}${word}${after}`, 'latin1'));
}
