import * as v from 'valibot';
import { FORMAT_NAMES } from '../records/formats.js';
import { parseDelay, parseDuration } from '../model/units.js';
import { Text } from '../protocol/schema.js';

const Count = v.pipe(
  v.number('must be a number'),
  v.integer('must be a whole number'),
  v.minValue(0, 'must not be negative'),
);
const Flag = v.boolean('must be true or false');
const List = v.pipe(v.array(Text), v.nonEmpty('must not be empty'));
const Command = v.union(
  [
    Text,
    v.pipe(
      v.array(v.pipe(v.string(), v.excludes('\0'))),
      v.check((words) => Boolean(words[0]), 'must name a program'),
    ),
  ],
  'must be a shell command, or a list of arguments',
);
const Paths = v.union([Text, List], 'must be a path, or a list of paths');
const Inputs = v.union([Text, v.array(Text)], 'must be a path, or a list of paths');
const Timeout = durationBy(parseDuration);
const Delay = durationBy(parseDelay);
const Size = v.union([v.number(), Text], 'must be a size');
const Rate = v.union([v.number(), Text], 'must be a rate such as "40/s"');

/** A number or a string, which `parse` turns into milliseconds. */
function durationBy(parse: (text: string) => number): v.GenericSchema<number | string, number> {
  const message = 'must be seconds, or a duration such as "2m"';
  return v.pipe(
    v.union([v.number(), v.string()], message),
    v.rawTransform(({ dataset, addIssue, NEVER }) => {
      try {
        return parse(String(dataset.value));
      } catch {
        addIssue({ message });
        return NEVER;
      }
    }),
  );
}

const COMMON = {
  after: v.optional(v.union([Text, v.array(Text)], 'must be a list of messages')),
  inputs: v.optional(Inputs),
  retries: v.optional(Count),
  retryDelay: v.optional(Delay),
  timeout: v.optional(Timeout),
  local: v.optional(Flag),
};

/** For the classes that cut files. `input` is another name for `path`. */
const CUTTING = {
  ...COMMON,
  path: v.optional(Paths),
  input: v.optional(Paths),
  output: v.optional(Text),
  module: v.optional(Text),
  format: v.optional(v.picklist(FORMAT_NAMES, `must be one of ${FORMAT_NAMES.join(', ')}`)),
  as: v.optional(v.literal('jsonl', 'must be "jsonl"')),
  delimiter: v.optional(v.string('must be a string')),
  linesPerRecord: v.optional(Count),
  separator: v.optional(Text),
  escape: v.optional(Text),
  recordStart: v.optional(Text),
  groupBy: v.optional(v.union([Count, Text], "must be a field's number or a column's name")),
  paired: v.optional(Flag),
  header: v.optional(Count),
  asOne: v.optional(Flag),
  batch: v.optional(Count),
  rate: v.optional(Rate),
  split: v.optional(Flag),
  rangeSize: v.optional(Size),
  cache: v.optional(Text),
  cacheSize: v.optional(Size),
};

const OBJECT = 'the settings must be a JSON object';

export const SETTINGS = {
  exec: v.strictObject({ ...COMMON, command: Command, output: v.optional(Text) }, OBJECT),
  sleep: v.strictObject(
    { ...COMMON, seconds: v.pipe(v.number('must be a number'), v.minValue(0, 'must not be negative')) },
    OBJECT,
  ),
  split: v.strictObject(
    {
      ...CUTTING,
      command: v.optional(Command),
      outputDir: v.optional(Text),
      persistent: v.optional(Flag),
      each: v.optional(Flag),
      merge: v.optional(Text),
      okExit: v.optional(v.array(Count, 'must be a list of statuses')),
      outputHeader: v.optional(Count),
      lineNumbers: v.optional(Flag),
    },
    OBJECT,
  ),
  mapreduce: v.strictObject(
    {
      ...CUTTING,
      map: v.optional(Text),
      reduce: v.optional(Text),
      combine: v.optional(Text),
      reducers: v.optional(Count),
    },
    OBJECT,
  ),
  /** The rest of its JSON is the module's own business, and so is an `inputs` or `local` of another type. */
  module: v.looseObject(
    {
      ...COMMON,
      inputs: v.fallback(COMMON.inputs, undefined),
      local: v.fallback(COMMON.local, undefined),
      retryDelay: v.fallback(COMMON.retryDelay, undefined),
    },
    OBJECT,
  ),
};

export type ClassName = keyof typeof SETTINGS;
export type SettingsOf<Name extends ClassName> = v.InferOutput<(typeof SETTINGS)[Name]>;

/** A wait that no `after` asks for: the job reads `path`, which the job with the id `writer` writes. */
export interface FileWait {
  readonly writer: string;
  readonly path: string;
}

/** One line of a flow file. */
export type FlowJob = {
  readonly id: string;
  readonly line: number;
  /** The messages that it waits for. A job's end goes by the job's id alone. */
  readonly after: readonly string[];
  readonly fileWaits?: readonly FileWait[];
  /** Its JSON, with no needless space. */
  readonly json: string;
  /** The module that is its class, or that its `module` names. */
  readonly modulePath?: string;
} & { [Name in ClassName]: { readonly class: Name; readonly settings: SettingsOf<Name> } }[ClassName];

export function pathsOf({ path, input }: SettingsOf<'split' | 'mapreduce'>): string[] {
  return [path ?? input ?? []].flat();
}

/** The files that a job cuts into works. */
export function cutFilesOf(job: FlowJob): string[] {
  return job.class === 'split' || job.class === 'mapreduce' ? pathsOf(job.settings) : [];
}

/** A job's `path` and its `inputs`. */
export function filesReadBy(job: FlowJob): string[] {
  return cutFilesOf(job).concat(job.settings.inputs ?? []);
}

/** Every message that a job waits for, each once. */
export function awaitedBy({ after, fileWaits }: FlowJob): readonly string[] {
  return fileWaits ? [...new Set([...after, ...fileWaits.map(({ writer }) => writer)])] : after;
}

export function outputDirOf(job: FlowJob): string | undefined {
  return job.class === 'split' ? job.settings.outputDir : undefined;
}

/** A job's `output`, or its `outputDir`. */
export function outputOf(job: FlowJob): string | undefined {
  return job.class === 'sleep' || job.class === 'module'
    ? undefined
    : (job.settings.output ?? outputDirOf(job));
}
