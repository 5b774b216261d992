import { describeVerdict } from '../commands/wording/verdict-text.js';
import type { CommandSpec } from '../manager/command/command-spec.js';
import type { JobHost } from '../manager/job-host.js';
import { sampleRunner } from '../manager/trial/sample-jobs.js';
import { reportedTrial } from '../manager/trial/trial-events.js';
import type { JobId } from '../model/events.js';
import { invariant } from '../model/invariant.js';
import type { Source } from '../model/source.js';
import type { KeyGroup } from '../trial/key-groups.js';
import type { RunSample } from '../trial/ports.js';
import { tryCombiner, tryReducer, type KeyFinding } from '../trial/reducer-trial.js';
import { sampleKeyGroups } from './key-sample.js';

type Phase = 'reduce' | 'combine';

const CONSEQUENCE: Record<Phase, string> = {
  reduce: 'the reducer runs as one partition',
  combine: 'the combiner runs once, on all the map output',
};

/** Tries one map/reduce's reducer and combiner on keys from its sorted runs, and says what follows. */
export class ScriptTrials {
  readonly #host: JobHost;
  readonly #id: JobId | undefined;

  constructor(host: JobHost, id: JobId | undefined) {
    this.#host = host;
    this.#id = id;
  }

  /** Whether the runs may be reduced in several partitions. */
  async allowsPartitions(runs: readonly Source[], reducer: CommandSpec): Promise<boolean> {
    const groups = sampleKeyGroups(runs);
    if (groups.length < 2) return false;
    return this.#passes('reduce', groups, () => tryReducer(groups, this.#runner(reducer, 'reduce')));
  }

  /** Whether each run may be combined by itself. */
  allowsRuns(runs: readonly Source[], combiner: CommandSpec, reducer: CommandSpec): Promise<boolean> {
    const groups = sampleKeyGroups(runs);
    return this.#passes('combine', groups, () =>
      tryCombiner(groups, this.#runner(combiner, 'combine'), this.#runner(reducer, 'reduce')),
    );
  }

  async #passes(phase: Phase, groups: readonly KeyGroup[], run: () => Promise<KeyFinding>): Promise<boolean> {
    const id = this.#id === undefined ? phase : `${this.#id}.${phase}`;
    const { verdict } = await reportedTrial(this.#host.emit, id, async () => {
      const finding = await run();
      // The samples of a stopped engine have failed through no fault of the script's.
      if (this.#host.stopped) throw this.#host.stopped.reason;
      return { ...finding, records: groups.length };
    });
    if (verdict.kind === 'splits') return true;
    // The job's own failure says better that its script cannot be run.
    if (verdict.kind === 'none' && verdict.why.kind === 'cannotRun') return false;
    const prefix = this.#id === undefined ? '' : `${this.#id}: `;
    // After an objection, that would give an answer which the trial has seen to be wrong.
    const advice = verdict.kind === 'none' ? '; if it treats each key by itself, give --reducers N' : '';
    this.#host.notice('info', `${prefix}${CONSEQUENCE[phase]}: ${describeVerdict(verdict)}${advice}`);
    return false;
  }

  #runner({ worker }: CommandSpec, phase: Phase): RunSample {
    invariant(worker.kind === 'filter', 'a script is a filter');
    const command = { worker: { ...worker, streaming: { phase, index: 0, reducers: 1 } }, path: phase };
    return sampleRunner(this.#host, { ...command, numbersLines: false }, new AbortController().signal);
  }
}
