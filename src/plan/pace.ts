interface Sample {
  readonly bytes: number;
  readonly ms: number;
  readonly outputBytes: number;
}

/** What a command's finished works say about its next one. */
export class Pace {
  last: Sample;
  #smallest: Sample;
  #largest: Sample;
  #quickestMs: number;
  #startupMs: number | undefined;

  constructor(first: Sample) {
    this.last = this.#smallest = this.#largest = first;
    this.#quickestMs = first.ms;
  }

  learn(sample: Sample, startupMs: number | undefined): void {
    this.last = sample;
    if (sample.bytes <= this.#smallest.bytes) this.#smallest = sample;
    if (sample.bytes >= this.#largest.bytes) this.#largest = sample;
    this.#quickestMs = Math.min(this.#quickestMs, sample.ms);
    if (startupMs !== undefined) this.#startupMs = Math.min(this.#startupMs ?? Infinity, startupMs);
  }

  /** Whether works of different enough sizes have run to tell a fixed cost from a cost per byte. */
  get calibrated(): boolean {
    return this.#largest.bytes >= 2 * this.#smallest.bytes;
  }

  /**
   * What a work costs however small it is. The time to the first read shows most of that. A command that loads
   * its model after reading shows it only in a line drawn through the smallest and the largest work.
   */
  get overheadMs(): number {
    const [small, large] = [this.#smallest, this.#largest];
    const msPerByte = Math.max(0, (large.ms - small.ms) / (large.bytes - small.bytes));
    const fixedMs = this.calibrated ? small.ms - msPerByte * small.bytes : 0;
    return Math.min(this.#quickestMs, Math.max(this.#startupMs ?? 0, fixedMs));
  }

  get bytesPerMs(): number {
    const { bytes, ms } = this.last;
    return bytes / Math.max(ms - this.overheadMs, ms / 20, 0.01);
  }
}
