import { listInputs } from '../manager/listing.js';
import { withManager, type Listeners } from '../manager/with-manager.js';
import { outcomeOf } from '../manager/job.js';
import { checkJobOptions, type RunOptions, type WorkOptions } from '../manager/options.js';
import { usageError } from '../model/errors.js';
import type { Summary } from '../model/events.js';
import { collecting } from '../output/collecting.js';
import { writeModule } from './functions.js';
import { checkReducers, runMapReduce } from './run.js';
import { checkCommandChoice, moduleCommands } from './commands.js';

export type Pair<Value> = readonly [key: string | number, value: Value];
type Pairs<Value> = Iterable<Pair<Value>> | AsyncIterable<Pair<Value>> | undefined;

export interface MapReduceOptions<Value = unknown>
  extends WorkOptions, Omit<RunOptions, 'unordered'>, Listeners {
  input: string | readonly string[];
  /** A module that exports `map`, `reduce` and perhaps `combine`; or `word-count`, or `inverted-index`. */
  module?: string;
  /**
   * Each function runs in a worker, from its source text, so it can use no variable outside itself.
   * A string is a module's path.
   */
  map?:
    | string
    | ((
        record: string,
        context: { path: string; header: string | undefined },
      ) => Pairs<Value> | Promise<Pairs<Value>>);
  /**
   * `values` can be iterated once. Returning undefined leaves the key out.
   * With no reducer, each pair is a line.
   */
  reduce?: string | ((key: string, values: Iterable<Value>) => unknown);
  /**
   * Makes one value of several, before the shuffle.
   * It may be called any number of times, on its own results too.
   */
  combine?: string | ((key: string, values: Iterable<Value>) => Value);
  /** Default: the worker count. */
  reducers?: number;
}

export interface MapReduceResult {
  /** The output, where no `output` was given for it. */
  text?: string;
  /** One for each input, and then one for each partition. */
  jobs: Summary[];
}

/** Rejects if any of its jobs fails. */
export async function mapReduce<Value = unknown>({
  input,
  module,
  map,
  reduce,
  combine,
  reducers,
  ...options
}: MapReduceOptions<Value>): Promise<MapReduceResult> {
  const paths = [input].flat();
  // One module's path may stand for the mapper, the reducer and the combiner.
  const onePath =
    typeof map === 'string' && [reduce, combine].every((part) => part === undefined || part === map)
      ? map
      : undefined;
  if (paths.length === 0 || paths.some((path) => typeof path !== 'string'))
    throw usageError('input must be a path, or a list of paths');
  checkCommandChoice({ module, map, reduce, combine }, (name) => name);
  checkReducers(reducers);
  const { files: inputs } = await listInputs(paths, options);
  checkJobOptions(options);
  return withManager(options, async ({ host }) => {
    const path = module ?? onePath;
    const modulePath = path ?? (await writeModule(host.temp.tempDirectory(), { map, reduce, combine }));
    const commands = await moduleCommands(modulePath, {
      isDetached: path === undefined,
      isReduceOptional: module === undefined && reduce === undefined,
    });
    const collected = collecting();
    const jobs = await runMapReduce(host, {
      inputs,
      commands,
      reducers,
      options,
      destination: host.sharedOutput ?? collected.destination,
    });
    const { summaries, failure } = await outcomeOf(jobs);
    if (failure) throw failure;
    return { jobs: summaries, ...(host.sharedOutput ? {} : { text: collected.text() }) };
  });
}
