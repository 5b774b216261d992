import { PiecedSource } from '../input/sources/pieced-source.js';
import { commandSpecOf, summaryAsOutputOf } from '../manager/command/command-spec.js';
import { firstFailure, type Job } from '../manager/job.js';
import type { JobHost } from '../manager/job-host.js';
import { listInputs } from '../manager/listing.js';
import type { JobOptions } from '../manager/options.js';
import {
  inOrderTo,
  pathInputsOf,
  pathsReadBy,
  shardOutput,
  type PathInput,
  type Task,
  type TaskOutput,
} from '../manager/task.js';
import { commandsOf } from '../mapreduce/commands.js';
import { runMapReduce } from '../mapreduce/run.js';
import { usageError } from '../model/errors.js';
import type { Worker } from '../model/worker.js';
import type { Destination } from '../output/destination.js';
import { OutputDirectory } from '../output/directory/output-directory.js';
import { pathsOf, type FlowJob, type SettingsOf } from './classes.js';
import { heldFor } from './held-output.js';

export interface FlowContext {
  readonly host: JobHost;
  /** Takes the output of a job that names no file. */
  readonly stdout: Destination;
  readonly messagesPath: string;
  /** An earlier run began this very job, so its partial output is worth having. */
  readonly resume: boolean;
  readonly onMessage: (name: string) => void;
  /** Set where the flow has a journal. */
  readonly newReadsListener?: () => Task['onReads'];
}

export function splitOptions({ command, ...settings }: SettingsOf<'split'>): JobOptions {
  return { ...settings, ...(typeof command === 'string' ? { script: command } : { command }) };
}

/** Runs one line of a flow as the manager's jobs, and gives them once they have ended. */
export async function runJob(job: FlowJob, context: FlowContext): Promise<Job[]> {
  if (job.class !== 'split' && job.class !== 'mapreduce') {
    const only = submitWhole(job, context);
    await only.summary;
    return [only];
  }
  const { host, stdout, resume } = context;
  const { files, folders } = await listInputs(pathsOf(job.settings), job.settings);
  if (job.class === 'split' && job.settings.outputDir !== undefined) {
    if (job.settings.output !== undefined) throw usageError('give only one of "output" and "outputDir"');
    if (job.settings.asOne)
      throw usageError('"asOne" makes one output; give "output" in place of "outputDir"');
    const jobs = pathInputsOf(files, { paired: job.settings.paired }).map(pathsReadBy);
    const directory = new OutputDirectory(job.settings.outputDir, { resume }, { jobs, folders });
    const outputFor = (input: PathInput): TaskOutput => shardOutput(directory, input, resume);
    return runSplit(job, files, context, outputFor).finally(() => directory.close());
  }
  const own =
    job.settings.output === undefined
      ? heldFor(stdout, host.store)
      : host.openOutput(job.settings.output, resume);
  try {
    if (job.class === 'split') return await runSplit(job, files, context, () => inOrderTo(own));
    const { id, settings: options } = job;
    const commands = await commandsOf(options);
    return await runMapReduce(host, {
      id,
      inputs: files,
      commands,
      reducers: options.reducers,
      options,
      destination: own,
      newReadsListener: context.newReadsListener,
    });
  } catch (error) {
    own.markIncomplete();
    throw error;
  } finally {
    await own.close(true);
  }
}

function submitWhole(
  job: Exclude<FlowJob, { class: 'split' | 'mapreduce' }>,
  { host, stdout, messagesPath, onMessage }: FlowContext,
): Job {
  const { retries = 0, retryDelay, timeout, local } = job.settings;
  const output = job.class === 'exec' ? job.settings.output : undefined;
  const spec = { worker: workerOf(job, messagesPath), header: 'first', identity: {} } as const;
  return host.submit({
    input: { kind: 'generated', name: job.id, open: () => new PiecedSource([]), version: job.json },
    id: job.id,
    options: { retries, retryDelay, timeout, local },
    spec: () => Promise.resolve(spec),
    output:
      output === undefined
        ? { kind: 'shared', destination: stdout, order: 'done' }
        : { kind: 'file', path: output, resume: false, keepsPartial: false },
    onMessage,
  });
}

function workerOf(job: Exclude<FlowJob, { class: 'split' | 'mapreduce' }>, messages: string): Worker {
  if (job.class === 'sleep') return { kind: 'sleep', ms: job.settings.seconds * 1000, argv: [] };
  if (job.class === 'module')
    return {
      kind: 'filter',
      shipped: { name: 'flow-module' },
      argv: [job.id, job.json],
      module: job.modulePath,
      okExit: [],
      messages,
    };
  const { command } = job.settings;
  return {
    kind: 'filter',
    argv: typeof command === 'string' ? ['bash', '-c', command] : command,
    okExit: [],
    messages,
  };
}

async function runSplit(
  { id, settings }: { readonly id: string; readonly settings: SettingsOf<'split'> },
  files: readonly string[],
  { host, newReadsListener }: FlowContext,
  outputFor: (input: PathInput) => TaskOutput,
): Promise<Job[]> {
  const options = splitOptions(settings);
  const spec = await commandSpecOf(options);
  const jobs = pathInputsOf(files, options).map((input, index, { length }) =>
    host.submit({
      input,
      output: outputFor(input),
      options,
      id: length > 1 ? `${id}.${index + 1}` : id,
      summaryAsOutput: summaryAsOutputOf(options),
      onReads: newReadsListener?.(),
      spec: () => Promise.resolve(spec),
    }),
  );
  await firstFailure(jobs);
  return jobs;
}
