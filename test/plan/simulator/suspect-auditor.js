import assert from 'node:assert/strict';

/** With no other record left, fewer than this many side by side may be rejected with no witness. */
const NEIGHBOURS_MAX = 12;

/** Holds each record that is rejected for a module against what has succeeded between its failures. */
export class SuspectAuditor {
  #scenario;
  #covered;
  #jobs;
  /** Counts the events, since many have the same time. */
  #step = 0;

  constructor(scenario, covered) {
    this.#scenario = scenario;
    this.#covered = covered;
    this.#jobs = scenario.jobs.map(({ records }) => ({
      /** For each record: the step of its first failure, and whether it has had a witness by its last start. */
      seen: records.map(() => ({})),
      /** The latest step at which an attempt has started that has since succeeded. */
      witnessStep: 0,
    }));
  }

  started(attempt) {
    const { seen, witnessStep } = this.#jobs[attempt.job];
    attempt.step = ++this.#step;
    for (const { index } of attempt.records) seen[index].hadWitness = witnessStep > seen[index].failedStep;
  }

  /** `records` are those past the header, here and below. */
  discarded({ job, failures }, records) {
    if (failures !== undefined && records.length === 1)
      this.#jobs[job].seen[records[0].index].failedStep ??= ++this.#step;
  }

  committed(job, work, records, attempt) {
    const state = this.#jobs[job];
    if (work.rejected) this.#rejected(job, records[0]);
    else if (records.length > 0) state.witnessStep = Math.max(state.witnessStep, attempt.step);
    this.restored(job, records);
  }

  restored(job, records) {
    for (const { index } of records) this.#jobs[job].seen[index].isCommitted = true;
  }

  #rejected(job, { index }) {
    const { rules, jobs } = this.#scenario;
    const { isModule, records, headerEnd } = jobs[job];
    const { seen } = this.#jobs[job];
    if (!isModule || rules.retries === 0) return;
    this.#covered[seen[index].hadWitness ? 'witnessedRejects' : 'lastRejects']++;
    if (seen[index].hadWitness) return;
    const body = records.filter(({ start }) => start >= headerEnd).map((record) => seen[record.index]);
    const isUntried = ({ isCommitted, failedStep }) => !isCommitted && failedStep === undefined;
    assert(
      !body.some(isUntried),
      'a record was rejected with no witness, though another could have been one',
    );
    seen[index].isUnwitnessed = true;
    const marks = body.map(({ isUnwitnessed }) => (isUnwitnessed ? 'x' : ' ')).join('');
    assert(!marks.includes('x'.repeat(NEIGHBOURS_MAX)), 'an outage at the end of the input was rejected');
  }
}
