import assert from 'node:assert/strict';
import { CLUSTER_TRAITS } from '../../../dist/lib/src/cluster/client/cluster-traits.js';
import { LOCAL_TRAITS } from '../../../dist/lib/src/model/runner-traits.js';
import { Plan } from '../../../dist/lib/src/plan/plan.js';
import { committedOf, replay } from '../../../dist/lib/src/protocol/journal-entries.js';
import { Auditor } from './auditor.js';
import { CutChecks } from './cut-checks.js';
import { FailureAuditor, runOf } from './failure-auditor.js';
import { Lead } from './lead.js';
import { recordsOfParts, runModule } from './module.js';
import { PacingAuditor } from './pacing-auditor.js';
import { SerialStage } from './serial-stages.js';
import { SuspectAuditor } from './suspect-auditor.js';
import { Trials } from './trials.js';

const STEPS_MAX = 100_000;
const EXITED = { kind: 'failed', failure: { kind: 'exited', code: 3 }, hasWholeOutput: true };
const KILLED = { kind: 'failed', failure: { kind: 'signalled', signal: 9 } };

/** One life of a manager: the real plan, with fake inputs, workers, output and journal around it, and a fake clock. */
export class World {
  #agenda = [];
  #inbox = [];
  #attempts = new Map();
  /** The records that each output really holds, by the number that the plan knows it by. */
  #outputs = new Map();
  #cancelled = new Set();
  #statuses = new Map();
  /** The jobs whose input is closed. */
  #closed = new Set();
  /** The jobs that the plan has begun to end. */
  #ending = new Set();
  /** The shape that the plan has been given for each open job. */
  #shapes = new Map();
  /** The jobs whose `try` has not been answered. */
  #trying = new Set();
  /** The jobs that have a committed work or a last word. */
  #hasOutput = new Set();
  /** By the job that feeds each. */
  #serialStages = new Map();
  /** These two go by job. */
  #checks;
  #leads;
  /** What trials, checks and serial stages need of the world. */
  #ports;
  #resized = false;
  /** As after a job that fell short, later output is held and not written. */
  #blocked = false;

  /** `disk` outlives it: the clock, the journal's entries, the output, and counts of what the run has covered. */
  constructor(scenario, random, disk) {
    Object.assign(this, { scenario, random, disk });
    this.workers = disk.lives++ === 0 ? scenario.workers : random.int(1, 6);
    this.plan = new Plan(this.workers, scenario.bufferBytes);
    this.past = replay(disk.journal);
    disk.written.length = this.past.written.bytes;
    this.auditor = new Auditor(scenario, disk.written, new Set());
    this.pacing = new PacingAuditor(scenario.rules);
    this.failures = new FailureAuditor(scenario);
    this.suspects = new SuspectAuditor(scenario, disk.covered);
    this.#ports = {
      random,
      rules: scenario.rules,
      faults: scenario.faults,
      auditor: this.auditor,
      nowMs: () => disk.nowMs,
      tell: (fact) => this.#tell(fact),
      after: (ms, action) => this.#after(ms, action),
      faulty: (kind) => this.#faulty(kind),
    };
    this.trials = new Trials(this.#ports);
    const troubled = (job) => {
      this.auditor.troubled(job);
      this.failures.disturbed(job);
    };
    const checkPorts = { ...this.#ports, scenario, disk, past: this.past, trials: this.trials, troubled };
    this.#checks = scenario.jobs.map((_, job) => new CutChecks(checkPorts, job));
    this.#leads = scenario.jobs.map((_, job) => new Lead(checkPorts, job));
    this.streams = scenario.jobs.map(({ stream }) => ({
      endsAtMs: disk.nowMs + (stream ? random.int(1, 800) : 0),
      beganMs: disk.nowMs,
      sized: !stream,
    }));
    scenario.jobs.forEach((_, job) =>
      this.#after(job * 7, () => this.#tell({ kind: 'submitted', job, rules: scenario.rules })),
    );
  }

  /** Gives the jobs' statuses, or nothing if the manager was killed. */
  run() {
    const { disk, plan, scenario } = this;
    let tickMs = Infinity;
    for (let step = 0; this.#statuses.size < scenario.jobs.length || !this.trials.isIdle; step++) {
      const nextMs = Math.min(tickMs, this.#agenda[0]?.atMs ?? Infinity);
      assert(nextMs < Infinity, 'the plan is stuck');
      assert(step < STEPS_MAX, 'the run does not end after the faults have stopped');
      disk.nowMs = nextMs;
      while (this.#agenda[0]?.atMs <= nextMs) this.#agenda.shift().action();
      if (nextMs === tickMs)
        this.#tell({
          kind: 'tick',
          progress: new Map([...this.#attempts].map(([id, attempt]) => [id, this.#progress(attempt)])),
        });
      if (scenario.journalled && this.#isKilled()) return undefined;
      this.#meddle();
      for (const effect of plan.accept(this.#inbox.splice(0), nextMs)) {
        if (effect.job < 0) this.#serialStages.get(-1 - effect.job).perform(effect, this.workers);
        else if (!this.trials.perform(effect, this.workers)) this[effect.kind]?.(effect);
      }
      tickMs =
        plan.tickMs === undefined
          ? Infinity
          : Math.min(tickMs > nextMs ? tickMs : Infinity, nextMs + plan.tickMs);
    }
    return [...this.#statuses.values()];
  }

  // The effects, by their names.

  open({ job, mayLead }) {
    if (this.#shapes.has(job)) return this.#fallBack(job);
    const checks = this.#checks[job];
    const { size } = this.scenario.jobs[job];
    const { divisible, trial } = checks.isSerial ? { divisible: false } : this.scenario.jobs[job];
    if (this.#faulty('deferred'))
      return this.#after(0, () => this.#tell({ kind: 'openDeferred', job, shortage: 'too many open files' }));
    if (checks.replacesWorks && !checks.takeBack()) return;
    const past = this.past.jobs.get(job);
    if (!past) this.disk.journal.push({ kind: 'job', job, identity: { inputs: [], recipe: {}, files: {} } });
    if (checks.isSerial) this.auditor.resumed(job);
    const restored = (
      past && !checks.replacesWorks
        ? committedOf(past, (work) => work.rejected || this.random.chance(0.9))
        : []
    ).map((work, index) => {
      const output = 'blocks' in work ? -1 - index - 1000 * job : undefined;
      this.auditor.restored(job, this.#recordsIn(job, work), 0);
      this.auditor.resumed(job);
      this.suspects.restored(job, this.#recordsIn(job, work));
      this.#outputs.set(output, work.blocks);
      if (work.rejected) this.auditor.rejected.add(`${job} ${work.blocks[0].index}`);
      return { start: work.start, end: work.end, rejected: work.rejected, output, outputBytes: 0 };
    });
    checks.restored(restored);
    const stream = this.streams[job];
    stream.sized ||= restored.length > 0 && (!divisible || size === 0);
    const isPutOff = restored.length === 0 && (trial === 'whenSlotsAreIdle' || trial === 'whenResized');
    if (trial === 'besideLead' && mayLead && restored.length === 0) {
      const ofLead = { mayBeCutLater: 'whenSlotsAreIdle', hasLead: true, hasLastingEffect: false };
      return this.#after(0, () => this.#opened(job, { ...this.#shapeOf(job, false), ...ofLead }, []));
    }
    const shape = isPutOff
      ? { ...this.#shapeOf(job, false), mayBeCutLater: trial }
      : this.#shapeOf(job, divisible);
    const answer = () => this.#opened(job, shape, restored);
    if (trial !== 'whileOpening' && trial !== 'besideLead') return this.#after(0, answer);
    this.#after(0, () => {
      if (this.#closed.has(job)) return;
      this.#tell({ kind: 'awaitingInput', job });
      this.trials.run(job, answer);
    });
  }

  try({ job, isForLead }) {
    const { mayBeCutLater } = this.#shapes.get(job);
    const { divisible, lastingEffect, size, records, startupMs } = this.scenario.jobs[job];
    assert(mayBeCutLater && !this.#trying.has(job), 'a job was tried twice');
    assert(mayBeCutLater !== 'whenResized' || this.#resized, 'a job was tried with no resize');
    this.#trying.add(job);
    const answer = () => {
      const costMs = records.reduce((sum, record) => sum + record.costMs, 0);
      const pace = this.random.pick([undefined, { startMs: startupMs, msPerByte: costMs / size }]);
      const offer = divisible ? { keepsLead: this.random.chance(0.6), pace } : undefined;
      const hasLastingEffect = lastingEffect === 'seenByTrial';
      this.#trying.delete(job);
      this.#shapes.set(job, { ...this.#shapes.get(job), mayBeCutLater: undefined, isForLead });
      this.#tell({ kind: 'tried', job, offer, hasLastingEffect, foreseesObstacle: this.random.chance(0.3) });
    };
    this.#after(0, () => {
      if (!this.#closed.has(job)) this.trials.run(job, answer);
    });
  }

  reshape({ job }) {
    assert(this.scenario.jobs[job].divisible, 'a split was taken that was not offered');
    if (this.#shapes.get(job).isForLead) this.#leads[job].reshapes();
    this.#after(this.random.pick([0, 0, 30]), () => {
      if (this.#hasOutput.has(job) || this.#leads[job].isKept) return this.#tell({ kind: 'reshaped', job });
      const shape = this.#shapeOf(job, true);
      this.#shapes.set(job, shape);
      this.#tell({ kind: 'reshaped', job, shape });
      this.disk.covered.lateCuts++;
    });
  }

  rehearse({ job, attempt }) {
    const subject = this.scenario.jobs[job];
    const succeeded = !runOf(subject, this.#attempts.get(attempt).records).fails;
    const hasLastingEffect = subject.lastingEffect !== undefined;
    const answer = () => {
      if (hasLastingEffect) this.#checks[job].sawLastingEffect();
      this.#tell({ kind: 'rehearsed', job, hasLastingEffect, succeeded });
    };
    assert(subject.style === 'filter' && !subject.isVouchedFor, 'a needless rehearsal');
    this.disk.covered.rehearsals++;
    this.#after(0, () => {
      if (!this.#closed.has(job)) this.trials.run(job, answer, 1);
    });
  }

  check(effect) {
    this.#checks[effect.job].check(effect, () => this.#closed.has(effect.job));
  }

  dropInput(effect) {
    this.#checks[effect.job].dropInput(effect);
  }

  closeInput({ job }) {
    this.#closed.add(job);
    this.trials.abort(job);
  }

  cut({ job, request, from, target, recordsMax }) {
    const { size } = this.scenario.jobs[job];
    const { beganMs, endsAtMs } = this.streams[job];
    const end = this.#boundary(job, target);
    this.#checks[job].cutAsked({ from });
    const counted =
      recordsMax && this.#bodyOf(job, this.#recordsIn(job, { start: from, end })).slice(0, recordsMax);
    const at = counted?.at(-1)?.end ?? end;
    const waitMs = Math.max(
      0,
      (target > size && at === size ? endsAtMs : beganMs + ((endsAtMs - beganMs) * at) / (size + 1)) -
        this.disk.nowMs,
    );
    if (waitMs > 50) this.#after(50, () => this.#tell({ kind: 'awaitingInput', job }));
    this.#after(waitMs, () => this.#tell({ kind: 'cut', job, request, at, records: counted?.length }));
  }

  start(effect) {
    const { job, attempt: id, range, probe } = effect;
    const { startupMs } = this.scenario.jobs[job];
    const { headerEnd, divisible } = this.#shapes.get(job);
    assert(!this.trials.awaitsSlot, 'a work started before a sample that was waiting');
    const attempt = {
      ...effect,
      id,
      records: this.#recordsIn(job, range),
      assignedMs: this.disk.nowMs,
      beganMs: this.disk.nowMs + startupMs,
      version: 0,
      divisible,
    };
    this.#checks[job].started(effect);
    this.#leads[job].started(effect, divisible);
    attempt.isLastRun = this.failures.started(effect, attempt.records);
    if (attempt.isLastRun) this.disk.covered.lastRuns++;
    this.auditor.started(attempt, attempt.records, this.workers, divisible);
    if (!attempt.isLastRun) this.pacing.started(job, attempt.records, this.disk.nowMs);
    this.suspects.started(attempt);
    this.#attempts.set(id, attempt);
    if (this.#faulty('deferred'))
      return this.#endLater(attempt, 0, { kind: 'deferred', shortage: 'too many processes' });
    if (this.#faulty('diedOnStart')) {
      this.failures.disturbed(job);
      return this.#endLater(attempt, 5, { kind: 'diedOnStart', failure: { kind: 'exited', code: 1 } });
    }
    attempt.live = true;
    const firstRecordEnd =
      divisible && !probe ? this.#boundary(job, Math.max(range.start, headerEnd) + 1) : range.end;
    this.#after(0, () => this.#tell({ kind: 'started', attempt: id, atMs: this.disk.nowMs, firstRecordEnd }));
    attempt.crashMs = this.#faulty('crash') ? this.random.int(0, 50) : Infinity;
    attempt.cutOffMs = effect.isLead && this.#leads[job].isCutOff ? this.random.int(0, 1500) : Infinity;
    attempt.hangs = this.#faulty('hang');
    this.#foresee(attempt);
  }

  trim({ attempt: id, keepShare }) {
    const attempt = this.#attempts.get(id);
    const { job, range } = attempt;
    assert(this.#shapes.get(job).divisible, 'a work was trimmed before its job was found divisible');
    if (attempt.over || attempt.records.length === 0) return;
    const readTo = range.start + this.#progress(attempt).consumed;
    const end = attempt.records.at(-1).end;
    const at = this.#boundary(
      job,
      Math.max(
        Math.ceil(readTo + keepShare * (end - readTo)),
        Math.max(range.start, this.scenario.jobs[job].headerEnd) + 1,
      ),
    );
    attempt.records = attempt.records.filter((record) => record.end <= at);
    this.#after(0, () => this.#tell({ kind: 'trimmed', attempt: id, end: attempt.records.at(-1).end }));
    this.#foresee(attempt);
  }

  stop({ attempt: id, how }) {
    const attempt = this.#attempts.get(id);
    if (how === 'force') this.#leads[attempt.job].replaced(attempt, this.#resized);
    attempt.excuse = how === 'ask' ? 'failure' : 'resize';
    assert(how === 'ask' || this.scenario.rules.retries > 0, 'an attempt was invalidated under --retries 0');
    // Its end was in the same batch of facts as the reason to stop it.
    if (attempt.over) return this.auditor.excused(attempt.job, this.#outputs.get(id), attempt.excuse);
    attempt.output = this.#readBy(attempt);
    // A worker that traps the signal exits by itself, with part of its output.
    const outcome = this.random.chance(this.scenario.faults.lateReply)
      ? this.random.pick([{ kind: 'done' }, EXITED])
      : { kind: 'failed', failure: { kind: 'signalled', signal: 15 } };
    this.#endLater(attempt, this.random.int(0, 60), outcome);
  }

  commit({ job, attempt, work }) {
    this.#hasOutput.add(job);
    const records = this.#recordsIn(job, work);
    const parts = this.#attempts.get(attempt)?.parts;
    if (work.rejected) this.#outputs.set(work.output, records);
    else if (parts) this.#outputs.set(work.output, recordsOfParts(parts, records, false));
    this.suspects.committed(job, work, this.#bodyOf(job, records), this.#attempts.get(attempt));
    this.#settleAttempt(attempt, work);
    this.auditor.committed(job, work, records, this.#outputs.get(work.output));
    this.#checks[job].committed(work);
    if (work.rejected || this.random.chance(0.5))
      this.disk.journal.push({ kind: 'held', job, ...work, blocks: records });
  }

  supersede({ job, works }) {
    for (const work of works) this.auditor.superseded(job, work, this.#recordsIn(job, work));
    this.disk.covered.supersedes++;
  }

  settle(effect) {
    this.failures.settled(effect);
    this.auditor.settled(effect.job, this.#recordsIn(effect.job, effect.range));
  }

  fail(effect) {
    this.failures.failed(effect);
  }

  learnHeader({ job }) {
    this.auditor.learntHeader(job);
  }

  discard(effect) {
    const { job, attempt, range } = effect;
    if (effect.isLastWord) this.#hasOutput.add(job);
    this.pacing.discarded(effect, this.#recordsIn(job, range), this.#shapes.get(job), this.disk.nowMs);
    if (effect.failure?.kind === 'timedOut') this.failures.disturbed(job);
    this.#checks[job].discarded(effect);
    if (effect.next !== 'resplit')
      this.suspects.discarded(effect, this.#bodyOf(job, this.#recordsIn(job, range)));
    this.failures.discarded(effect, this.#attempts.get(attempt), this.#outputs.get(attempt));
    this.#settleAttempt(attempt, range);
    this.#outputs.delete(attempt);
  }

  release({ job, works }) {
    const { divisible, headerEnd, isModule } = this.scenario.jobs[job];
    this.#checks[job].released(works);
    for (const work of works) {
      const records = this.#outputs.get(work.output);
      this.auditor.released(job, work, records, divisible && headerEnd > 0 && !isModule);
      if (work.output === undefined || work.rejected || this.#blocked) continue;
      this.disk.written.push(...records.map(({ index }) => [job, index, this.#checks[job].isWrong(work)]));
      this.disk.journal.push({
        kind: 'written',
        bytes: this.disk.written.length,
        released: [{ job, ranges: [{ start: work.start, end: work.end }] }],
      });
      this.auditor.wrote(job);
    }
    this.#after(this.random.pick([0, 0, 30]), () => {
      this.#feedPipeline(job);
      this.#tell({ kind: 'released', job });
    });
  }

  finish({ job, lastWord }) {
    this.#ending.add(job);
    if (lastWord && !this.#blocked) {
      this.#checks[job].startOver();
      this.failures.spoke(job, lastWord, this.auditor.writtenOf(job));
      this.disk.covered.lastWords++;
    }
    const answer = () => {
      const failed =
        this.#serialStages.get(job)?.status === 'failed' ? this.#failWrite(job) : this.#failsToWrite(job);
      const interrupted = this.#cancelled.has(job) && this.random.chance(0.5);
      if (interrupted) this.auditor.interrupted(job);
      this.#tell({ kind: 'finished', job, complete: !failed && !interrupted });
    };
    this.#after(this.random.pick([0, 0, 30]), () => {
      const stage = this.#serialStageOf(job);
      if (!stage) return answer();
      if (!stage.status) stage.endInput();
      stage.whenEnded(answer);
    });
  }

  closeOutput({ job }) {
    this.#ending.add(job);
    const answer = () => {
      this.#failsToWrite(job);
      this.#tell({ kind: 'outputClosed', job });
    };
    this.#after(0, () => {
      const stage = this.#serialStages.get(job);
      if (!stage) return answer();
      stage.cancel();
      stage.whenEnded(answer);
    });
  }

  conclude({ job, tally }) {
    if (!this.#blocked) this.failures.concluded(job, tally.status, !this.auditor.isSatisfied(job));
    if (!this.#blocked) this.#checks[job].concluded(tally.status);
    this.#blocked ||= this.scenario.journalled && tally.status !== 'done';
    this.auditor.concluded(job, tally, { cancelled: this.#cancelled.has(job), blocked: this.#blocked });
    this.#after(0, () => {
      this.#statuses.set(job, tally.status);
      this.#tell({ kind: 'concluded', job });
    });
  }

  /** The attempt is over, unless it has a part after this range. */
  #settleAttempt(id, { end }) {
    const parts = this.#attempts.get(id)?.parts;
    if (parts && end < parts.at(-1).end) this.disk.covered.parts++;
    else this.#attempts.delete(id);
  }

  #opened(job, shape, restored) {
    const { sized, endsAtMs } = this.streams[job];
    this.#shapes.set(job, shape);
    this.#tell({ kind: 'opened', job, shape, restored });
    if (sized) return;
    this.#after(Math.max(0, endsAtMs - this.disk.nowMs), () =>
      this.#tell({ kind: 'sized', job, size: this.scenario.jobs[job].size }),
    );
  }

  /** Ends the serial stages that the works have fed, and opens the job as one work. */
  #fallBack(job) {
    const stage = this.#serialStages.get(job);
    const answer = () => {
      if (this.#closed.has(job)) return;
      this.#serialStages.delete(job);
      for (const auditor of [this.auditor, this.failures, this.pacing]) auditor.fellBack(job);
      this.#opened(job, this.#shapeOf(job, false), []);
    };
    if (!this.#checks[job].fallBack()) return;
    this.#after(this.random.pick([0, 30]), () => {
      if (!stage) return answer();
      stage.cancel();
      stage.whenEnded(answer);
    });
  }

  /** Gives what has been released to the job's merge or serial stages, which may then have enough. */
  #feedPipeline(job) {
    const stage = this.#serialStageOf(job);
    const recordsWanted = this.scenario.jobs[job].pipeline?.recordsWanted ?? Infinity;
    if (this.auditor.writtenOf(job).length < recordsWanted) return;
    if (stage) stage.haveEnough();
    else this.#satisfy(job);
  }

  /** Starts the job's serial stages, if it has any, at their first use. */
  #serialStageOf(job) {
    if (!this.scenario.jobs[job].pipeline?.hasSerialStage) return undefined;
    if (!this.#serialStages.has(job)) {
      this.#serialStages.set(job, new SerialStage(this.#ports, job, () => this.#satisfy(job)));
      this.disk.covered.serialStages++;
    }
    return this.#serialStages.get(job);
  }

  #satisfy(job) {
    this.#tell({ kind: 'satisfied', job });
    if (this.#ending.has(job)) return;
    this.auditor.satisfied(job);
    this.disk.covered.satisfied++;
  }

  #shapeOf(job, divisible) {
    const { size, headerEnd, style, isRemote, isVouchedFor, lastingEffect, lastWord, pipeline, isModule } =
      this.scenario.jobs[job];
    return {
      size: this.streams[job].sized ? size : Infinity,
      divisible,
      headerEnd: divisible ? headerEnd : 0,
      probesHeader: divisible && headerEnd > 0 && !isModule,
      savesSlowWork: divisible && this.scenario.journalled && job % 2 === 0,
      workerKey: style,
      style,
      runner: isRemote ? CLUSTER_TRAITS : LOCAL_TRAITS,
      isModule,
      allowsUnread: false,
      merged: pipeline !== undefined,
      mayHaveLastingEffect: style === 'filter' && !isVouchedFor,
      hasLastingEffect: lastingEffect === 'seenByTrial',
      cutChecks: divisible ? this.#checks[job].shape : undefined,
      holding: divisible ? this.#checks[job].holding : undefined,
      lastWord,
    };
  }

  /** Now and then fails one of a job's last writes, and tells the plan. */
  #failsToWrite(job) {
    return this.#faulty('lastWrite') && this.#failWrite(job);
  }

  #failWrite(job) {
    this.auditor.writeFailed(job);
    this.failures.disturbed(job);
    const failure = { kind: 'error', message: 'no space left on device', status: 125 };
    this.#tell({ kind: 'ioFailed', job, failure, destinationFailed: this.random.chance(0.5) });
    return true;
  }

  #isKilled() {
    return this.#faulty('restart') || this.#strikesFallBack() !== undefined;
  }

  /** Now and then gives a job that is falling back. That is brief, and other faults would seldom hit it. */
  #strikesFallBack() {
    const job = this.#checks.findIndex((checks, key) => checks.isFallingBack && !this.#statuses.has(key));
    return job >= 0 && this.#faulty('inFallBack') ? job : undefined;
  }

  #meddle() {
    const { random, scenario } = this;
    if (this.#faulty('resize')) {
      this.#resized = true;
      this.#tell({ kind: 'resized', workers: (this.workers = random.int(1, 8)) });
    }
    if (this.#faulty('idleDeath'))
      this.#tell({ kind: 'idleWorkerDied', slot: random.int(0, this.workers - 1) });
    const job = this.#faulty('cancel') ? random.int(0, scenario.jobs.length - 1) : this.#strikesFallBack();
    if (job === undefined) return;
    this.#cancelled.add(job);
    this.#tell({ kind: 'cancelled', job });
  }

  /** Books the attempt's end, in place of any booked before. */
  #foresee(attempt) {
    const { nowMs } = this.disk;
    const subject = this.scenario.jobs[attempt.job];
    const { answered, fails, outcome } = (subject.isModule ? runModule : runOf)(
      subject,
      attempt.records,
      nowMs,
    );
    const costMs = answered.reduce((sum, record) => sum + record.costMs, 0);
    const waitsForMs = attempt.range.end === Infinity ? this.streams[attempt.job].endsAtMs + 1 : 0;
    const hangsToMs = attempt.hangs ? this.scenario.calmAtMs + 3000 : 0;
    const inMs = Math.max(attempt.beganMs + costMs, waitsForMs, hangsToMs, nowMs) - nowMs;
    // A command that stops may have read the rest of its range into a buffer.
    const leavesInput = answered.length < attempt.records.length && this.random.chance(0.5);
    const exit = { ...EXITED, unreadFrom: leavesInput ? answered.at(-1).end : undefined };
    if (attempt.crashMs < inMs) {
      this.failures.disturbed(attempt.job);
      this.#endLater(attempt, attempt.crashMs, this.#faulty('kill') ? KILLED : exit);
    } else if (attempt.cutOffMs < Infinity) {
      this.#endLater(attempt, Math.min(inMs, attempt.cutOffMs), { kind: 'cutOff' });
    } else {
      this.#endLater(attempt, inMs, fails ? (outcome ?? exit) : { kind: 'done' }, answered);
    }
  }

  /** `answered` are the records that it will have printed for. By default, those that it has had time for. */
  #endLater(attempt, inMs, ownOutcome, answered) {
    const version = ++attempt.version;
    this.#after(inMs, () => {
      if (version !== attempt.version) return;
      const { id, job, live, records, isLead } = attempt;
      const isSplit = this.#shapes.get(job).divisible;
      const outcome = isLead ? this.#leads[job].ends(attempt, ownOutcome, isSplit) : ownOutcome;
      if (outcome.kind === 'cutOff') attempt.excuse = 'resize';
      const output = attempt.output ?? answered ?? this.#readBy(attempt);
      if (live) this.auditor.given(job, output);
      // How an attempt that was told to stop has ended says nothing of its command.
      if (live && !isLead) this.failures.ran(job, output, attempt.excuse ? {} : outcome, attempt.divisible);
      attempt.hasExited = outcome.hasWholeOutput === true;
      const takenMs = this.scenario.jobs[job].style === 'persistent' ? attempt.assignedMs : attempt.beganMs;
      if (live && takenMs <= this.disk.nowMs) this.pacing.taken(this.#bodyOf(job, records).length, takenMs);
      attempt.parts = outcome.parts;
      // Where a host has reported, only the failed records may run again.
      const repeatable = outcome.parts ? recordsOfParts(outcome.parts, output, true) : output;
      this.auditor.ended(
        attempt,
        live ? repeatable : [],
        attempt.excuse ?? (['failed', 'diedOnStart'].includes(outcome.kind) ? 'failure' : undefined),
      );
      attempt.over = true;
      this.#outputs.set(id, output);
      const ended = {
        kind: 'ended',
        attempt: id,
        outcome,
        outputBytes: output.reduce((sum, { start, end }) => sum + end - start, 0),
        endsMidLine: this.random.chance(0.5),
        parts: outcome.parts,
      };
      if (outcome.kind === 'done' && !attempt.probe && !attempt.excuse && output.length > 0)
        this.#checks[job].succeeded({ start: attempt.range.start, end: output.at(-1).end });
      this.#tell(ended);
      // An agent that was given up on answers after all.
      if (this.#faulty('lateReply'))
        this.#after(this.random.int(0, 300), () =>
          this.#tell({ ...ended, outcome: { kind: 'done' }, parts: undefined }),
        );
    });
  }

  #readBy({ records, beganMs, hangs, live }) {
    let leftMs = this.disk.nowMs - beganMs;
    return hangs || !live ? [] : records.filter(({ costMs }) => (leftMs -= costMs) + costMs >= 0);
  }

  #progress(attempt) {
    const consumed = (this.#readBy(attempt).at(-1)?.end ?? attempt.range.start) - attempt.range.start;
    return {
      consumed,
      produced: consumed,
      holdsFiles: attempt.isLead && consumed > 0 && this.#leads[attempt.job].holdsFiles,
      startupMs: consumed > 0 ? this.scenario.jobs[attempt.job].startupMs : undefined,
    };
  }

  #recordsIn(job, { start, end }) {
    return this.scenario.jobs[job].records.filter((record) => record.start >= start && record.end <= end);
  }

  /** Those of the records that are not the header. */
  #bodyOf(job, records) {
    return records.filter(({ start }) => start >= this.scenario.jobs[job].headerEnd);
  }

  #boundary(job, target) {
    const { records, size } = this.scenario.jobs[job];
    return records.find(({ end }) => end >= target)?.end ?? size;
  }

  #faulty(kind) {
    return this.disk.nowMs < this.scenario.calmAtMs && this.random.chance(this.scenario.faults[kind]);
  }

  #tell(fact) {
    this.#inbox.push(fact);
  }

  #after(ms, action) {
    const atMs = this.disk.nowMs + ms;
    this.#agenda.splice(this.#agenda.findLastIndex((entry) => entry.atMs <= atMs) + 1, 0, { atMs, action });
  }
}
