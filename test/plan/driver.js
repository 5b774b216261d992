import { LOCAL_TRAITS } from '../../dist/lib/src/model/runner-traits.js';
import { Plan } from '../../dist/lib/src/plan/plan.js';

export const EXITED = { kind: 'exited', code: 3 };

const RULES = { outputKey: 'out', unordered: false, summarised: false, retries: 2, allowsRejects: false };
const SHAPE = {
  divisible: true,
  headerEnd: 0,
  probesHeader: false,
  workerKey: 'worker',
  style: 'filter',
  runner: LOCAL_TRAITS,
  allowsUnread: false,
  merged: false,
};

/** Drives a plan step by step. It answers `open`, `reshape`, `cut`, `start` and `release`, and a test does the rest. */
export class Driver {
  nowMs = 0;
  effects = [];
  /** The `start` effect of each attempt that has not ended. */
  running = [];
  #plan;
  #recordBytes;
  #shapes = new Map();

  constructor({ workers = 1, bufferBytes = Infinity, recordBytes = 10 } = {}) {
    this.#plan = new Plan(workers, bufferBytes);
    this.#recordBytes = recordBytes;
  }

  /** Submits a job. Jobs are numbered from 1. `shape.openAnswers` are facts that answer its first opens. */
  submit(shape, rules = {}) {
    const job = this.#shapes.size + 1;
    this.#shapes.set(job, { ...SHAPE, ...shape });
    this.tell({ kind: 'submitted', job, rules: { ...RULES, ...rules } });
    return this;
  }

  /** Answers a job's `try`. `changes` are those to its shape, should the plan take the `offer`. */
  tried(job, answer = {}, changes = {}) {
    const later = { divisible: true, mayBeCutLater: undefined, hasLead: undefined, ...changes };
    if (answer.offer) this.#shapes.set(job, { ...this.#shapes.get(job), ...later });
    this.tell({ kind: 'tried', job, foreseesObstacle: false, hasLastingEffect: false, ...answer });
  }

  tell(...facts) {
    const effects = this.#plan.accept(facts, this.nowMs);
    this.effects.push(...effects);
    this.running.push(...effects.filter(({ kind }) => kind === 'start'));
    const answers = effects.flatMap((effect) => this.#answer(effect) ?? []);
    if (answers.length > 0) this.tell(...answers);
  }

  /** Moves the clock on. `progress` is that of every running attempt. */
  tick(atMs, progress = { consumed: 0, produced: 0 }) {
    this.nowMs = atMs;
    this.tell({ kind: 'tick', progress: new Map(this.running.map(({ attempt }) => [attempt, progress])) });
  }

  end(start, outcome, output = {}) {
    this.running = this.running.filter((other) => other !== start);
    this.tell({
      kind: 'ended',
      attempt: start.attempt,
      outcome,
      outputBytes: 10,
      endsMidLine: false,
      ...output,
    });
  }

  succeed(start, output) {
    this.end(start, { kind: 'done' }, output);
  }

  fail(start, failure = EXITED) {
    this.end(start, { kind: 'failed', failure });
  }

  all(kind) {
    return this.effects.filter((effect) => effect.kind === kind);
  }

  /** The running attempts' ranges, as in `0-10 10-20`. */
  get runningRanges() {
    return rangesText(this.running.map(({ range }) => range));
  }

  /** The ranges released so far, in order. */
  get releasedRanges() {
    return rangesText(this.all('release').flatMap(({ works }) => works));
  }

  #answer({ kind, job, request, target, attempt, range }) {
    const shape = this.#shapes.get(job);
    if (kind === 'open') return shape.openAnswers?.shift() ?? { kind: 'opened', job, shape, restored: [] };
    if (kind === 'reshape') return { kind: 'reshaped', job, shape };
    if (kind === 'cut') return { kind: 'cut', job, request, at: this.#boundary(target) };
    if (kind === 'release') return { kind: 'released', job };
    if (kind !== 'start') return undefined;
    const firstRecordEnd = Math.min(range.end, this.#boundary(Math.max(range.start, shape.headerEnd) + 1));
    return { kind: 'started', attempt, atMs: this.nowMs, firstRecordEnd };
  }

  #boundary(target) {
    return Math.ceil(target / this.#recordBytes) * this.#recordBytes;
  }
}

function rangesText(ranges) {
  return ranges.map(({ start, end }) => `${start}-${end}`).join(' ');
}
