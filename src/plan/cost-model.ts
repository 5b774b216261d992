/** What one finished work took. */
interface Measurement {
  readonly bytes: number;
  readonly ms: number;
  readonly outputBytes: number;
  readonly isOneRecord?: boolean;
}

/** Works that differ this much in size show a fixed cost that the records' own differences cannot explain. */
const PROVING_SIZE_RATIO = 8;

/** A command's fixed cost and its cost per byte, as estimated from its finished works. */
export class CostModel {
  last: Measurement;
  #smallest: Measurement;
  #largest: Measurement;
  #quickestMs: number;
  #startupMs: number | undefined;
  readonly #singleRecords = { count: 0, bytes: 0 };

  constructor(first: Measurement) {
    this.last = first;
    this.#smallest = first;
    this.#largest = first;
    this.#quickestMs = first.ms;
  }

  learn(given: Measurement, startupMs: number | undefined): void {
    const measurement = given.isOneRecord ? this.#asAverageRecord(given) : given;
    this.last = measurement;
    if (measurement.isOneRecord) this.#smallest = measurement;
    if (this.#largest.isOneRecord) this.#largest = measurement;
    if (measurement.bytes <= this.#smallest.bytes) this.#smallest = measurement;
    if (measurement.bytes >= this.#largest.bytes) this.#largest = measurement;
    this.#quickestMs = Math.min(this.#quickestMs, measurement.ms);
    if (startupMs !== undefined) this.#startupMs = Math.min(this.#startupMs ?? Infinity, startupMs);
  }

  /** Whether works of different enough sizes have run to tell a fixed cost from a cost per byte. */
  get calibrated(): boolean {
    return this.#largest.bytes >= 2 * this.#smallest.bytes;
  }

  /**
   * What a work costs however small it is. The time to the first read shows most of that. A command that
   * loads its data after reading shows it only in a line drawn through the smallest and the largest work.
   */
  get overheadMs(): number {
    const small = this.#smallest;
    const large = this.#largest;
    const msPerByte = Math.max(0, (large.ms - small.ms) / (large.bytes - small.bytes));
    const fixedMs = this.calibrated ? small.ms - msPerByte * small.bytes : 0;
    return Math.min(this.#quickestMs, Math.max(this.#startupMs ?? 0, fixedMs));
  }

  /** The part of `overheadMs` that cannot be a slow record's cost. */
  get provenOverheadMs(): number {
    const isProven = this.#largest.bytes >= PROVING_SIZE_RATIO * this.#smallest.bytes;
    return Math.min(this.overheadMs, isProven ? Infinity : (this.#startupMs ?? 0));
  }

  /** The last work's speed without its fixed cost. At least a twentieth of its time counts as reading. */
  get bytesPerMs(): number {
    const { bytes, ms } = this.last;
    return bytes / Math.max(ms - this.overheadMs, ms / 20, 0.01);
  }

  /** A short record and a long one often take the same time, which must not be taken for a fixed cost. */
  #asAverageRecord(measurement: Measurement): Measurement {
    const records = this.#singleRecords;
    records.count++;
    records.bytes += measurement.bytes;
    return { ...measurement, bytes: records.bytes / records.count };
  }
}
