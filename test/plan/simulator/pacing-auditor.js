import assert from 'node:assert/strict';

/** Holds the times at which works start against the rate and the retries' delays. */
export class PacingAuditor {
  #rules;
  /** When each record that waits for a retry may run, by `job index`. */
  #retryAtMs = new Map();
  #takes = [];

  constructor(rules) {
    this.#rules = rules;
  }

  discarded({ job, next, failures, delayMs = 0, runsToEnd }, records, { divisible, isModule }, nowMs) {
    const { retryDelayMs, allowsRejects } = this.#rules;
    const isSearch = allowsRejects && divisible && !isModule;
    const waits = next === 'retry' && !runsToEnd && failures >= 2 && !isSearch;
    const leastMs = waits ? Math.min(300_000, retryDelayMs * 2 ** (failures - 2)) : 0;
    assert(delayMs >= leastMs && delayMs <= 1.5 * leastMs, 'a wrong delay before a retry');
    for (const { index } of records) this.#retryAtMs.set(`${job} ${index}`, nowMs + leastMs);
  }

  started(job, records, nowMs) {
    for (const { index } of records)
      assert(nowMs >= (this.#retryAtMs.get(`${job} ${index}`) ?? 0), 'a retry came before its time');
  }

  fellBack(job) {
    for (const key of this.#retryAtMs.keys()) if (key.startsWith(`${job} `)) this.#retryAtMs.delete(key);
  }

  /** A worker took so many records then. Calls need not come in the order of their times. */
  taken(count, atMs) {
    const { rate } = this.#rules;
    if (!rate) return;
    this.#takes.push({ count, atMs });
    // A hair short, for the rounding of the sums.
    const periodMs = rate.perMs - 1e-6;
    const near = this.#takes.filter((take) => Math.abs(take.atMs - atMs) < periodMs);
    for (const first of near) {
      const inPeriod = near.filter((take) => take.atMs >= first.atMs && take.atMs < first.atMs + periodMs);
      const records = inPeriod.reduce((sum, take) => sum + take.count, 0);
      assert(records <= rate.records, 'more records were taken than the rate allows');
    }
  }
}
