import assert from 'node:assert/strict';

const indexes = (records) => records.map(({ index }) => index);

/** Knows what really happened, and holds each of the plan's effects against the promises. */
export class Auditor {
  /** For each job: what its records have been through, in this run of the manager. */
  #jobs;
  #slots = new Map();
  /** Those of the serial stages that run beside the works. */
  #spareSlots = new Set();
  #heldBytes = 0;

  /** `written` is the output so far: a `[job, record, isWrong]` for each record. */
  constructor(scenario, written, rejected) {
    this.scenario = scenario;
    this.written = written;
    this.rejected = rejected;
    this.#jobs = scenario.jobs.map(({ records }) => ({
      seen: records.map(() => ({ tries: 0, excused: true, committed: false })),
      running: 0,
      troubled: false,
      finished: false,
      headerKnown: false,
    }));
  }

  restored(job, records, outputBytes) {
    for (const { index } of records) this.#jobs[job].seen[index].committed = true;
    this.#heldBytes += outputBytes;
  }

  takeSlot({ job, slot }, workers) {
    assert(
      slot < workers && this.#slots.size < workers && !this.#slots.has(slot),
      'more attempts than slots',
    );
    assert(!this.#spareSlots.has(slot), "a work in a serial stage's slot");
    this.#slots.set(slot, job);
  }

  takeSpareSlot({ slot }) {
    assert(!this.#slots.has(slot) && !this.#spareSlots.has(slot), 'a serial stage in a slot that is taken');
    this.#spareSlots.add(slot);
  }

  /** A serial stage has all its input, and counts as a work does. */
  countSlot({ job, slot }) {
    this.#spareSlots.delete(slot);
    this.#slots.set(slot, job);
  }

  freeSlot(slot) {
    this.#spareSlots.delete(slot);
    this.#slots.delete(slot);
  }

  /** `divisible` is what the plan has been told of the job so far. */
  started({ job, slot, range, probe, isLastRun }, records, workers, divisible) {
    const { size, records: all } = this.scenario.jobs[job];
    this.takeSlot({ job, slot }, workers);
    assert(probe || size === 0 || records.length > 0, 'an empty work');
    assert(
      [range.start, range.end].every(
        (offset) => [0, Infinity].includes(offset) || all.some(({ end }) => end === offset),
      ),
      'a cut inside a record',
    );
    assert(divisible || records.length === all.length, 'an indivisible work was cut');
    assert(
      isLastRun || records.every(({ index }) => !this.#jobs[job].seen[index].committed),
      'a committed record was started again',
    );
    assert(!this.#jobs[job].satisfied, 'a work started for a job that was satisfied');
    this.#jobs[job].hadLastRun ||= isLastRun;
    for (const { index } of isLastRun ? records : [])
      Object.assign(this.#jobs[job].seen[index], { excused: true, tries: 0 });
    this.#jobs[job].running++;
  }

  /** A worker has been given these records. */
  given(job, records) {
    const { retries, allowsRejects } = this.scenario.rules;
    for (const { index } of records) {
      const seen = this.#jobs[job].seen[index];
      assert(seen.excused, 'a record ran again with no failure or resize to excuse it');
      assert(retries > 0 || allowsRejects || seen.tries === 0, 'a record ran twice under --retries 0');
      seen.excused = false;
      seen.tries++;
    }
  }

  /** `excuse` is `failure` or `resize` where the attempt's records may run again. */
  ended({ job, slot }, records, excuse) {
    this.freeSlot(slot);
    this.#jobs[job].running--;
    this.excused(job, records, excuse);
  }

  excused(job, records, excuse) {
    this.#jobs[job].troubled ||= excuse === 'failure';
    for (const { index } of excuse ? records : []) {
      const seen = this.#jobs[job].seen[index];
      seen.excused = true;
      if (excuse === 'resize') seen.tries--;
      const excusedKills = this.scenario.faults.kill > 0 ? 10 : 0;
      assert(
        seen.tries <=
          this.scenario.rules.retries + 1 + excusedKills + 2 * Math.log2(this.scenario.jobs[job].size) + 2,
        'attempts without bound',
      );
    }
  }

  /** `output` is the records whose output the attempt really holds. */
  committed(job, work, records, output) {
    if (work.rejected) assert.equal(records.length, 1, 'more than one record was set aside');
    else assert.deepEqual(output, records, "a committed output is not its range's");
    for (const { index } of records)
      assert(!this.#jobs[job].seen[index].committed, 'a record was committed twice');
    this.restored(job, records, work.outputBytes);
    // Past the bound, only what was running and the earliest work can add to it, and a search for a record that works.
    const { bufferBytes, jobs, rules } = this.scenario;
    const workBytesMax = Math.max(
      ...jobs.map(({ records: all, divisible }) =>
        divisible && rules.rangeBytes === 1
          ? 2 * Math.max(0, ...all.map(({ start, end }) => end - start))
          : Infinity,
      ),
    );
    assert(
      rules.allowsRejects ||
        this.#jobs.some(({ resumed, hadLastRun }) => resumed || hadLastRun) ||
        this.#heldBytes <= bufferBytes + 9 * workBytesMax,
      'output held past --buffer',
    );
  }

  /** A last run takes the place of a committed work. */
  superseded(job, work, records) {
    for (const { index } of records) this.#jobs[job].seen[index].committed = false;
    this.#heldBytes -= work.outputBytes;
  }

  settled(job, records) {
    assert(
      records.every(({ index }) => this.#jobs[job].seen[index].committed),
      'a range was settled before it was committed',
    );
  }

  /** The plan is being told that the job's merge needs nothing more. */
  satisfied(job) {
    this.#jobs[job].satisfied = true;
  }

  isSatisfied(job) {
    return this.#jobs[job].satisfied === true;
  }

  /** The indexes of the job's records in the output. */
  writtenOf(job) {
    return this.written.filter(([owner]) => owner === job).map(([, index]) => index);
  }

  resumed(job) {
    this.#jobs[job].resumed = true;
  }

  /** The job runs again as one work, which takes every record once more and is not bound by --buffer. */
  fellBack(job) {
    const state = this.#jobs[job];
    assert.equal(state.running, 0, 'a job fell back with a worker still on it');
    for (const seen of state.seen) Object.assign(seen, { tries: 0, excused: true, committed: false });
    Object.assign(state, { satisfied: false, troubled: false, resumed: true });
  }

  /** Something other than a worker has given the job a reason to fail. */
  troubled(job) {
    this.#jobs[job].troubled = true;
  }

  learntHeader(job) {
    this.#jobs[job].headerKnown = true;
  }

  /** `probes` is whether the job's later works need the header's output stripped. */
  released(job, work, records, probes) {
    this.#heldBytes -= work.outputBytes;
    if (work.output === undefined) return;
    if (work.rejected) return void this.rejected.add(`${job} ${records[0].index}`);
    assert(
      !probes || work.start === 0 || this.#jobs[job].headerKnown,
      'a work was released before its header could be stripped',
    );
    assert(
      this.scenario.rules.unordered || this.#jobs.slice(0, job).every(({ finished }) => finished),
      'a job wrote out of turn',
    );
  }

  /** The output must be a clean prefix after every write. */
  wrote(job) {
    const have = this.writtenOf(job);
    assert.equal(new Set(have).size, have.length, 'a record was written twice');
    if (this.scenario.rules.unordered) return;
    assert.deepEqual(
      have,
      this.#expected(job).slice(0, have.length),
      'the output is not a prefix of the serial run',
    );
    assert(
      this.written.every(([owner], place) => place === 0 || this.written[place - 1][0] <= owner),
      'jobs are out of order',
    );
  }

  /** A cancel has kept the last of the job's output from being written. */
  interrupted(job) {
    this.#jobs[job].incomplete = true;
  }

  writeFailed(job) {
    this.#jobs[job].incomplete = true;
    this.#jobs[job].troubled = true;
  }

  concluded(job, { status, bytes }, { cancelled, blocked }) {
    const { running, troubled, incomplete, satisfied } = this.#jobs[job];
    const { size, records, onBadRecord, pipeline } = this.scenario.jobs[job];
    this.#jobs[job].finished = true;
    assert.equal(running, 0, 'a job ended with a worker still on it');
    assert(status !== 'cancelled' || cancelled, 'a job was cancelled unasked');
    assert(status !== 'failed' || troubled, 'a job failed with no fault');
    if (status !== 'done') return void (this.#heldBytes = 0);
    assert(!incomplete, 'a job is done though its last write failed or was interrupted');
    if (satisfied) {
      this.#heldBytes = 0;
      const wanted = Math.min(pipeline.recordsWanted, records.length);
      assert(this.writtenOf(job).length >= wanted, 'a job is done before its merge had enough');
      return;
    }
    assert.equal(bytes, size, 'a byte lies in no committed work');
    assert(
      onBadRecord === 'failsIfLast' ||
        records.every(({ index, bad }) => !bad || this.rejected.has(`${job} ${index}`)),
      'a bad record was neither set aside nor reported',
    );
    if (blocked) return;
    assert.deepEqual(
      this.writtenOf(job).sort((one, other) => one - other),
      this.#expected(job),
      'a job is done with output missing',
    );
  }

  #expected(job) {
    return indexes(this.scenario.jobs[job].records).filter((index) => !this.rejected.has(`${job} ${index}`));
  }
}
