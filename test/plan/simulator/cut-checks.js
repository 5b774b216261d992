import assert from 'node:assert/strict';

const CUT_FAILED = { kind: 'error', message: 'the command carries state across a cut', status: 125 };
const CANNOT_JOIN = { kind: 'error', message: 'a file cannot be joined', status: 125 };
const CHECK_DIED = { kind: 'error', message: 'no space left on device', status: 125 };
const CANNOT_START_OVER = { kind: 'error', message: 'the job cannot start over as one work', status: 125 };

/**
 * The checks at one job's cuts in one life of the manager, and the fall-back that follows a failed one. A command
 * with a `latch` prints differently from that record on, which shows only at the end of the work that holds it.
 */
export class CutChecks {
  #world;
  #job;
  #subject;
  /** `serial` begins with the opening that follows a failed check, and `startedOver` with the works' end. */
  #phase = 'split';
  #hasFailed = false;
  #hasObstacle = false;
  #isChecking = false;
  #hasSeenLastingEffect = false;
  #hasRejected = false;
  #checked = new Set();
  #passed = new Set();
  /** The starts of the ranges that have failed for good, other than by an exit. */
  #waived = new Set();
  #latestCutFrom;
  #droppedTo = 0;
  #keptFrom = 0;
  #passedEarlier;

  /** `world` is as for `Trials`, and has the `scenario`, the `disk`, its journal's `past` and the `trials`. */
  constructor(world, job) {
    const { scenario, past } = world;
    this.#world = world;
    this.#job = job;
    this.#subject = scenario.jobs[job];
    if (scenario.journalled) this.#passedEarlier = past.jobs.get(job)?.passedCuts ?? new Set();
    if (past.jobs.get(job)?.plan?.isFallBack) this.#phase = 'startedOver';
    else if (past.notes.has(`fall-back ${job}`)) this.#phase = 'serial';
    if (this.#phase === 'serial') world.disk.covered.resumedFallBacks++;
  }

  /** Whether the job is one work, as its fall-back. */
  get isSerial() {
    return this.#phase !== 'split';
  }

  /** Whether a cut has failed, and the serial run has not ended yet. */
  get isFallingBack() {
    return (this.#hasFailed && !this.isSerial) || this.replacesWorks;
  }

  /** Whether the journal and the output may still hold works that the serial run is to replace. */
  get replacesWorks() {
    return this.#phase === 'serial';
  }

  /** The `cutChecks` of the job's shape, once it is divisible. */
  get shape() {
    if (!this.#subject.hasCutChecks || this.isSerial) return undefined;
    return {
      passedEarlier: this.#passedEarlier,
      mayLagBehind: this.#subject.stream && !this.#passedEarlier,
      lookBackBytes: 60,
    };
  }

  /** The `holding` of the job's shape, once it is divisible. */
  get holding() {
    return this.shape && { isJudgedOnRelease: this.#subject.obstacleShowsAt === 'release' };
  }

  /** Whether the work's output differs from the serial run's, since it began after the latch. */
  isWrong({ start }) {
    return start > (this.#subject.latch?.start ?? Infinity);
  }

  restored(works) {
    this.#hasRejected ||= works.some(({ rejected }) => rejected);
    for (const { end } of works) if (this.#passedEarlier.has(end)) this.#passed.add(end);
  }

  cutAsked({ from }) {
    this.#latestCutFrom = from;
  }

  sawLastingEffect() {
    this.#hasSeenLastingEffect = true;
  }

  started({ range, probe }) {
    assert(probe || range.start >= this.#droppedTo, 'a work started on input that was dropped');
  }

  /** A work tells what it has shown just before its end. */
  succeeded(work) {
    this.#observe('end', work);
  }

  committed({ rejected }) {
    this.#hasRejected ||= rejected === true;
    this.startOver();
  }

  discarded({ range, next, isLastWord }) {
    if (next === 'fail' && !isLastWord && !this.#passedEarlier) this.#waived.add(range.start);
  }

  dropInput({ end }) {
    assert(end > this.#droppedTo, 'input was dropped twice');
    assert(!this.#isChecking || end <= this.#keptFrom, 'input was dropped under a check');
    this.#droppedTo = end;
  }

  /** `isClosed` says whether the job's input has been closed by now. */
  check({ cuts, keptFrom, budgetMs }, isClosed) {
    const { trials, after, disk } = this.#world;
    assert(this.shape && (!this.#hasFailed || this.#hasObstacle), 'a needless check');
    assert(!this.#isChecking, 'two checks of a job at once');
    assert(keptFrom >= this.#droppedTo, 'a check may read input that was dropped');
    this.#keptFrom = keptFrom;
    assert(cuts.length > 0 && budgetMs >= 0, 'a check with no cuts or no budget');
    for (const { left, right } of cuts) {
      assert.equal(left.end, right.start, "a check's works are not side by side");
      assert(!this.#checked.has(left.end) && !this.#hasPassed(left.end), 'a cut was checked twice');
      this.#checked.add(left.end);
    }
    this.#isChecking = true;
    if (cuts.length > 1) disk.covered.sharedChecks++;
    after(0, () => {
      if (!isClosed()) trials.run(this.#job, () => this.#answer(cuts));
    });
  }

  released(works) {
    if (!this.shape) return;
    const { disk } = this.#world;
    for (const work of works) {
      const { start, end, output } = work;
      if (output === undefined) continue;
      this.#observe('release', work);
      assert(this.#hasPassed(start), 'a work was released before the cut at its start had passed');
      if (this.#hasPassed(end) || this.#waived.has(end)) continue;
      const awaitsInput = this.shape.mayLagBehind && this.#latestCutFrom === end;
      assert(awaitsInput, 'a work was released before the cut at its end had passed');
      disk.covered.earlyReleases++;
    }
  }

  /** The plan has opened the job again. Returns whether the serial run can take the works' place. */
  fallBack() {
    const { scenario, disk } = this.#world;
    const { retries, rate, asksForRetries, allowsRejects } = scenario.rules;
    const hasLastingEffect = this.#hasSeenLastingEffect || this.#subject.lastingEffect === 'seenByTrial';
    assert(this.#hasFailed, 'a fall-back with no failed check');
    assert(!this.isSerial, 'a job fell back twice');
    assert(retries > 0, 'a fall-back under --retries 0');
    assert(!rate, 'a fall-back under a rate');
    assert(!hasLastingEffect || asksForRetries || allowsRejects, 'a fall-back repeats a lasting effect');
    this.#phase = 'serial';
    this.#droppedTo = 0;
    disk.covered.fallBacks++;
    return this.takeBack();
  }

  /** Returns whether the works' output can be replaced, in this life or a later one. If not, the job fails. */
  takeBack() {
    const { scenario, past, after, tell } = this.#world;
    const hasCompany = scenario.jobs.length > 1 || past.written.bytes > 0;
    const isMixed = scenario.journalled && scenario.rules.unordered && hasCompany && this.#outputStart >= 0;
    if (!this.#hasRejected && !isMixed) return true;
    this.#world.troubled(this.#job);
    after(0, () => tell({ kind: 'ioFailed', job: this.#job, failure: CANNOT_START_OVER }));
    return false;
  }

  /** The serial run has ended. The works are dropped from the journal, and their output is cut off. */
  startOver() {
    if (!this.replacesWorks) return;
    const { disk } = this.#world;
    const bytes = this.#outputStart;
    this.#phase = 'startedOver';
    disk.journal.push({ kind: 'startedOver', job: this.#job, start: bytes < 0 ? undefined : { bytes } });
    if (bytes < 0) return;
    disk.syncedEntries = disk.journal.length;
    disk.written.splice(0, Infinity, ...disk.written.filter(([owner]) => owner !== this.#job));
    disk.covered.cutBacks++;
  }

  concluded(status) {
    const { disk } = this.#world;
    if (status === 'cancelled' && this.#hasFailed) disk.covered.cancelledFallBacks++;
    if (status !== 'done' || this.#world.auditor.isSatisfied(this.#job)) return;
    assert(!this.#hasFailed || this.isSerial, 'a job is done though a cut has failed');
    assert(
      !disk.written.some(([owner, , isWrong]) => owner === this.#job && isWrong),
      "a job is done with output that is not the serial run's",
    );
  }

  /** Where the job's output begins, or -1 if it has none. */
  get #outputStart() {
    return this.#world.disk.written.findIndex(([owner]) => owner === this.#job);
  }

  #hasPassed(at) {
    return at === 0 || at === this.#subject.size || this.#passed.has(at);
  }

  #answer(cuts) {
    const { disk, random, tell, faulty, troubled } = this.#world;
    const { latch, lastingEffect } = this.#subject;
    const job = this.#job;
    const isWaived = ({ left }) => this.#waived.has(left.end);
    assert(
      cuts.every((cut) => cut.left.start >= this.#droppedTo || isWaived(cut)),
      'a check reads input that was dropped',
    );
    this.#isChecking = false;
    if (faulty('checkDies')) {
      disk.covered.deadChecks++;
      troubled(job);
      return tell({ kind: 'ioFailed', job, failure: CHECK_DIED });
    }
    const hasLastingEffect = lastingEffect !== undefined && random.chance(0.3);
    this.#hasSeenLastingEffect ||= hasLastingEffect;
    const hasFailed = cuts.some(({ left }) => left.start <= latch?.start && latch.end <= left.end);
    tell({ kind: 'checked', job, failure: hasFailed ? CUT_FAILED : undefined, hasLastingEffect });
    disk.covered[hasFailed ? 'failedChecks' : 'passedChecks']++;
    if (!hasFailed) {
      const offsets = cuts.map(({ left }) => left.end);
      for (const at of offsets) this.#passed.add(at);
      return disk.journal.push({ kind: 'checked', job, cuts: offsets });
    }
    this.#fail();
  }

  #observe(moment, { start, end, rejected }) {
    const { obstacle, obstacleShowsAt, size } = this.#subject;
    const holdsObstacle = !rejected && start <= obstacle?.start && obstacle.end <= end && end - start < size;
    if (!this.shape || !holdsObstacle || moment !== obstacleShowsAt) return;
    this.#hasObstacle = true;
    this.#world.disk.covered.obstacles++;
    this.#world.tell({ kind: 'observed', job: this.#job, failure: CANNOT_JOIN, hasLastingEffect: false });
    this.#fail();
  }

  #fail() {
    const { scenario, troubled } = this.#world;
    this.#hasFailed = true;
    troubled(this.#job);
    // The plan is given no job of one work under a rate.
    if (!scenario.rules.rate) this.#note('fall-back', true);
  }

  #note(name, value) {
    this.#world.disk.journal.push({ kind: 'note', name: `${name} ${this.#job}`, value });
  }
}
