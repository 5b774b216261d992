import assert from 'node:assert/strict';

const indexes = (records) => records.map(({ index }) => index);

/** What the job's command does with these records, left alone: those that it answers, and whether it fails. */
export function runOf({ onBadRecord }, records) {
  const bad = records.findIndex((record) => record.bad);
  if (onBadRecord === 'failsIfLast') return { answered: records, fails: records.at(-1)?.bad === true };
  const stops = onBadRecord === 'stops' && bad >= 0;
  return { answered: stops ? records.slice(0, bad + 1) : records, fails: bad >= 0 };
}

/** Holds what follows a failure against the serial run, and against the rule for repeats. */
export class FailureAuditor {
  #scenario;
  #jobs;

  constructor(scenario) {
    this.#scenario = scenario;
    this.#jobs = scenario.jobs.map(() => ({
      /** The records that must not be given to a worker again. */
      spent: new Set(),
      settledTo: 0,
      isDisturbed: false,
    }));
  }

  /** Returns whether the attempt is the job's last run. */
  started({ job, range, probe }, records) {
    const state = this.#jobs[job];
    const { rules, jobs } = this.#scenario;
    assert(!records.some(({ index }) => state.spent.has(index)), 'a lasting effect was repeated unasked');
    assert(probe || range.start >= state.settledTo, 'a work started on bytes that a stream has dropped');
    assert(probe || range.start <= (state.faultAt ?? Infinity), 'a work started past a fault');
    if (probe || range.start !== state.lastRunFrom) return false;
    assert(range.end >= jobs[job].size, 'a last run ends before the input');
    assert(
      rules.retries > 0 && !rules.unordered && !rules.allowsRejects && !rules.rate,
      'a forbidden last run',
    );
    assert(!jobs[job].lastingEffect, 'a last run of a command with a lasting effect');
    return true;
  }

  /** A worker has ended, having taken these records. `isDivisible` is what the plan knew at its start. */
  ran(job, records, outcome, isDivisible) {
    const { rules, jobs } = this.#scenario;
    const { lastingEffect } = jobs[job];
    if (rules.asksForRetries || (rules.allowsRejects && isDivisible)) return;
    // A rehearsal follows an exit, and any failure of a job that is one work.
    const isRehearsed = outcome.failure?.kind === 'exited' || (outcome.failure && !jobs[job].divisible);
    if (lastingEffect === 'seenByTrial' || (lastingEffect === 'seenByRehearsal' && isRehearsed))
      for (const { index } of records) this.#jobs[job].spent.add(index);
  }

  /** Something has happened to the job that would not happen to the serial run. */
  disturbed(job) {
    this.#jobs[job].isDisturbed = true;
  }

  /** What the job's works have done no longer counts, but for their lasting effects. */
  fellBack(job) {
    this.#jobs[job] = { spent: this.#jobs[job].spent, settledTo: 0, isDisturbed: false };
  }

  settled({ job, range }) {
    const state = this.#jobs[job];
    assert.equal(range.start, state.settledTo, 'a gap or an overlap between settled ranges');
    state.settledTo = range.end;
  }

  /** `attempt` is the world's, and `output` the records that it answered. */
  discarded({ job, range, next, isLastWord, runsToEnd }, attempt, output) {
    const state = this.#jobs[job];
    if (!attempt.probe && (next === 'fail' || runsToEnd)) state.faultAt = range.start;
    if (runsToEnd) state.lastRunFrom = range.start;
    if (!isLastWord) return;
    assert(attempt.hasExited && !attempt.excuse, "a killed attempt's output was kept");
    state.lastWord = { start: range.start, output };
  }

  failed({ job, mayHaveReadOn, why }) {
    Object.assign(this.#jobs[job], { mayHaveReadOn, isCommandsFault: why !== undefined });
  }

  /** `written` are the indexes of the job's records in the output, which `range`'s last word now follows. */
  spoke(job, range, written) {
    const state = this.#jobs[job];
    const { rules, jobs } = this.#scenario;
    assert.equal(state.lastWord?.start, range.start, "the last word is another range's");
    state.hasSpoken = true;
    if (rules.allowsRejects) return;
    const before = rules.unordered
      ? written.filter((index) => jobs[job].records[index].start < range.start)
      : written;
    const output = [...before, ...indexes(state.lastWord.output)].sort((one, other) => one - other);
    assert.deepEqual(
      output,
      indexes(jobs[job].records).slice(0, output.length),
      'a hole before the last word',
    );
    if (state.isDisturbed || state.mayHaveReadOn) return;
    const serial = runOf(jobs[job], jobs[job].records);
    assert(serial.fails, 'a job failed where the serial run does not');
    assert.deepEqual(output, indexes(serial.answered), "a failed job's output is not the serial run's");
  }

  /** `isWhole`: the job's merge wanted all of its input. */
  concluded(job, status, isWhole) {
    const { isDisturbed, hasSpoken, mayHaveReadOn, isCommandsFault } = this.#jobs[job];
    const { rules, jobs } = this.#scenario;
    const { lastWord, lastingEffect, records } = jobs[job];
    if (status === 'done' && isWhole && !rules.allowsRejects)
      assert(!runOf(jobs[job], records).fails, 'a job is done where the serial run fails');
    if (status !== 'failed' || isDisturbed || isCommandsFault || !lastWord) return;
    assert(hasSpoken, 'a command exited, and its output was thrown away');
    const forbidsLastRun = rules.retries === 0 || rules.unordered || rules.allowsRejects || rules.rate;
    assert(
      !mayHaveReadOn || forbidsLastRun || lastingEffect || lastWord === 'ofRange',
      'no last run was made',
    );
  }
}
