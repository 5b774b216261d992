/** `cat FILE… | MAP | LC_ALL=C sort | REDUCE`, as phases of many jobs. */
import { planSplit } from '../commands/split-plan.js';
import { splitRequestOf, type CommandSpec } from '../manager/command/command-spec.js';
import type { JobHost } from '../manager/job-host.js';
import { MiB } from '../model/limits.js';
import type { Source } from '../model/source.js';
import type { StreamingTask } from '../model/worker.js';
import { SORT_LINES } from '../protocol/pairs.js';
import { DEFAULT_REDUCER, type ScriptCommands } from './commands.js';
import { Counters } from './counters.js';
import { KeyOrderMerge } from './key-order-merge.js';
import { withPlainLineEnds } from './line-ends.js';
import type { JobTemplate, MapReduceConfig, PhaseRunner } from './phases.js';
import type { ScriptTrials } from './script-trials.js';
import { BY_LINE, chooseSplitters, partition, regroup, sizeOf } from './shuffle.js';
import { joined } from './sorted-lines.js';

const RUN_BYTES_MIN = MiB;
const RUN_BYTES_MAX = 64 * MiB;

const SORT: JobTemplate = {
  spec: {
    worker: { kind: 'filter', argv: SORT_LINES, env: { LC_ALL: 'C' }, scratch: 'TMPDIR', okExit: [] },
    header: 'first',
    identity: {},
  },
};

export class ScriptPhases {
  readonly #phases: PhaseRunner;
  readonly #commands: ScriptCommands;
  readonly #config: MapReduceConfig;
  readonly #host: JobHost;
  readonly #counters = new Counters();

  constructor(phases: PhaseRunner, commands: ScriptCommands, config: MapReduceConfig, host: JobHost) {
    this.#phases = phases;
    this.#commands = commands;
    this.#config = config;
    this.#host = host;
  }

  async run(): Promise<void> {
    try {
      const mapped = await this.#phases.map((index) => this.#mapper(index));
      await this.#reduce(await this.#sortedRuns(mapped));
    } finally {
      const { id } = this.#config;
      for (const line of this.#counters.lines())
        this.#host.notice('info', id === undefined ? line : `${id}: ${line}`);
    }
  }

  #mapper(index: number): JobTemplate {
    const { map, combine } = this.#commands;
    const { delimiter, format } = this.#config.options;
    // The combiner's jobs are in no journal, so the map jobs' identity covers the combiner too.
    const identity = { ...combine?.identity, ...map.identity };
    const spec = { ...map, identity, runs: { ...map.runs, merge: combine?.runs?.script } };
    const keepsLineEnds = delimiter !== undefined || format === 'bytes';
    return {
      ...this.#streamingJob(spec, { phase: 'map', index, reducers: this.#config.reducers }),
      adaptSource: keepsLineEnds ? undefined : (source) => withPlainLineEnds(source, this.#host.store.spill),
    };
  }

  /** Sorts the map output into runs, and passes those through the combiner if there is one. */
  async #sortedRuns(mapped: readonly Source[]): Promise<Source[]> {
    const phases = this.#phases;
    const { combine } = this.#commands;
    const share = Math.ceil(sizeOf(mapped) / phases.width);
    const runBytes = await phases.remember('run bytes', () =>
      Math.min(Math.max(share, RUN_BYTES_MIN), RUN_BYTES_MAX),
    );
    const runs = await phases.filter('sort', 'the sort of map output', regroup(mapped, runBytes), () => SORT);
    // Many combiners print a line with an empty key when their input is empty.
    if (!combine || sizeOf(runs) === 0) return runs;
    const combinesEachRun = runs.length === 1 || (await this.#allowsRuns(runs, combine));
    const pieces = combinesEachRun
      ? runs
      : await phases.filter('join', 'the sort of run', [joined(runs)], () => SORT);
    const combined = await phases.filter('combine', 'the combiner of run', pieces, (index) =>
      this.#streamingJob(combine, { phase: 'combine', index, reducers: this.#config.reducers }),
    );
    return phases.filter('resort', 'the sort of combined run', combined, () => SORT);
  }

  async #reduce(runs: readonly Source[]): Promise<void> {
    const phases = this.#phases;
    const isOneReducer = !(await this.#allowsPartitions(runs));
    const choose = (): string[] => chooseSplitters(runs, BY_LINE, this.#config.reducers ?? phases.width);
    const splitters = isOneReducer ? [] : await phases.remember('line splitters', choose);
    const slices = await partition(runs, BY_LINE, splitters);
    const partitions =
      runs.length === 1 ? slices : await phases.filter('merge', 'the sort of partition', slices, () => SORT);
    await phases.reduce(partitions, splitters, (index, source) => {
      const merge: CommandSpec['ownMerge'] = (context) => new KeyOrderMerge(source, context);
      const spec = { ...this.#commands.reduce, ownMerge: isOneReducer ? undefined : merge };
      return this.#streamingJob(spec, { phase: 'reduce', index, reducers: partitions.length });
    });
  }

  /** Whether the reducer treats each key by itself: by the user's word, the table's, or a trial's. */
  async #allowsPartitions(runs: readonly Source[]): Promise<boolean> {
    const { reducers, options } = this.#config;
    const { reduce } = this.#commands;
    if (reducers !== undefined) return reducers > 1;
    // A command whose outputs gangsaw would merge gives one answer, as `sort` and `wc` do.
    if (planSplit(splitRequestOf(reduce)).merge.kind !== 'concat') return false;
    if (options.split || reduce.runs?.script === DEFAULT_REDUCER) return true;
    return this.#phases.remember('reducer passed', async () =>
      (await this.#trials()).allowsPartitions(runs, reduce),
    );
  }

  async #allowsRuns(runs: readonly Source[], combine: CommandSpec): Promise<boolean> {
    const { reducers, options } = this.#config;
    if (reducers !== undefined || options.split) return true;
    return this.#phases.remember('combiner passed', async () =>
      (await this.#trials()).allowsRuns(runs, combine, this.#commands.reduce),
    );
  }

  async #trials(): Promise<ScriptTrials> {
    const { ScriptTrials } = await import('./script-trials.js');
    return new ScriptTrials(this.#host, this.#config.id);
  }

  /** Gives the script Hadoop Streaming's variables, and counts its `reporter:` lines. */
  #streamingJob(spec: CommandSpec, streaming: StreamingTask): JobTemplate {
    const worker = spec.worker.kind === 'filter' ? { ...spec.worker, streaming } : spec.worker;
    return { spec: { ...spec, worker }, ...this.#counters.listeners() };
  }
}
