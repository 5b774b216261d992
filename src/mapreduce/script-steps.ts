/** `cat FILE… | MAP | LC_ALL=C sort | REDUCE`, as steps of many jobs. */
import type { JobHost } from '../manager/job-host.js';
import type { CommandSpec } from '../manager/command-spec.js';
import { repeatsHeader } from '../manager/shape.js';
import { MiB } from '../model/limits.js';
import type { Source } from '../model/source.js';
import type { StreamingTask } from '../model/worker.js';
import { MAPPER_TERMS, SCRIPT_PARTITION } from '../protocol/journal-migration.js';
import { SORT_LINES } from '../protocol/pairs.js';
import { Counters } from './counters.js';
import { KeyOrderMerge } from './key-order-merge.js';
import { withPlainLineEnds } from './line-ends.js';
import { BY_LINE, chooseSplitters, partition, regroup, sizeOf } from './shuffle.js';
import type { ScriptStages } from './stages.js';
import type { Part, Setting, Steps } from './steps.js';

const RUN_BYTES_MIN = MiB;
const RUN_BYTES_MAX = 64 * MiB;

const SORT: Part = {
  spec: {
    worker: { kind: 'filter', argv: SORT_LINES, env: { LC_ALL: 'C' }, scratch: 'TMPDIR', okExit: [] },
    header: 'first',
    identity: {},
  },
};

export class ScriptSteps {
  readonly #steps: Steps;
  readonly #stages: ScriptStages;
  readonly #setting: Setting;
  readonly #host: JobHost;
  readonly #counters = new Counters();
  /** The user asked for one reducer, or the reducer is known to give one answer, as `sort` and `wc` do. */
  readonly #isOneReducer: boolean;
  readonly #partitionsMax: number;

  constructor(steps: Steps, stages: ScriptStages, setting: Setting, host: JobHost) {
    this.#steps = steps;
    this.#stages = stages;
    this.#setting = setting;
    this.#host = host;
    const reducers = setting.reducers ?? (stages.reduce.merge ? 1 : undefined);
    this.#isOneReducer = reducers === 1;
    this.#partitionsMax = reducers ?? steps.width;
  }

  async run(): Promise<void> {
    try {
      const mapped = await this.#steps.map((index) => this.#mapper(index));
      await this.#reduce(await this.#sortedRuns(mapped));
    } finally {
      const { id } = this.#setting;
      for (const line of this.#counters.lines())
        this.#host.notice('info', id === undefined ? line : `${id}: ${line}`);
    }
  }

  #mapper(index: number): Part {
    const { map, combine } = this.#stages;
    const { delimiter, format } = this.#setting.options;
    // The combiner's jobs are in no journal, so the mapper's answer for its text and its files.
    const identity = { ...combine?.identity, ...map.identity };
    const spec = { ...map, identity, runs: { ...map.runs, merge: combine?.runs?.script } };
    let isRewritten = false;
    return {
      ...this.#streaming(spec, { stage: 'map', index, reducers: this.#setting.reducers }),
      adaptSource: async (source) => {
        if (delimiter !== undefined || format === 'bytes') return source;
        const adapted = await withPlainLineEnds(source, this.#host.store.spill);
        isRewritten = adapted !== source;
        return adapted;
      },
      extraIdentity: (input, { divisible }) => {
        const isBare = divisible && !isRewritten && !repeatsHeader(map, input) && !map.merge && !combine;
        return isBare ? {} : MAPPER_TERMS;
      },
    };
  }

  async #sortedRuns(mapped: readonly Source[]): Promise<Source[]> {
    const steps = this.#steps;
    const { combine } = this.#stages;
    const share = Math.ceil(sizeOf(mapped) / steps.width);
    const runBytes = await steps.remember('run bytes', () =>
      Math.min(Math.max(share, RUN_BYTES_MIN), RUN_BYTES_MAX),
    );
    const runs = await steps.filter('sort', 'the sort of map output', regroup(mapped, runBytes), () => SORT);
    // Many a combiner prints a line of nothing when it is given nothing.
    if (!combine || sizeOf(runs) === 0) return runs;
    const combined = await steps.filter('combine', 'the combiner of run', runs, (index) =>
      this.#streaming(ofOneWork(combine), { stage: 'combine', index, reducers: this.#setting.reducers }),
    );
    return steps.filter('resort', 'the sort of combined run', combined, () => SORT);
  }

  async #reduce(runs: readonly Source[]): Promise<void> {
    const steps = this.#steps;
    const choose = (): string[] => chooseSplitters(runs, BY_LINE, this.#partitionsMax);
    const splitters = this.#isOneReducer ? [] : await steps.remember('line splitters', choose);
    const slices = await partition(runs, BY_LINE, splitters);
    const partitions =
      runs.length === 1 ? slices : await steps.filter('merge', 'the sort of partition', slices, () => SORT);
    await steps.reduce(
      partitions,
      (index) => SCRIPT_PARTITION + JSON.stringify([splitters[index - 1], splitters[index]]),
      (index, source) => {
        const merge: CommandSpec['merge'] = (context) => new KeyOrderMerge(source, context);
        const spec = { ...ofOneWork(this.#stages.reduce), merge: this.#isOneReducer ? undefined : merge };
        return this.#streaming(spec, { stage: 'reduce', index, reducers: partitions.length });
      },
    );
  }

  #streaming(spec: CommandSpec, streaming: StreamingTask): Part {
    const worker = spec.worker.kind === 'filter' ? { ...spec.worker, streaming } : spec.worker;
    return { spec: { ...spec, worker }, onReport: this.#counters.listener() };
  }
}

/** For a script that reads all its input in one work, so that there is nothing to merge and no header to repeat. */
function ofOneWork(spec: CommandSpec): CommandSpec {
  return { ...spec, merge: undefined, style: undefined, header: 'first' };
}
