import { StreamSource } from '../../input/sources/stream-source.js';
import { GangsawError } from '../../model/errors.js';
import type { EventBody, JobId } from '../../model/events.js';
import { describeFailure } from '../../model/failure.js';
import { Destination } from '../../output/destination.js';
import type { SerialRun, SerialStages } from '../../output/merges/merge.js';
import type { Spool } from '../../output/spool.js';
import { asOneWork } from '../command/command-spec.js';
import { inputNameOf, type Task, type TaskOutput } from '../task.js';
import type { Context, SerialRequest } from './context.js';
import { JobDriver } from './job-driver.js';
import { SlidingSource } from './sliding-source.js';

type SerialTask = Task & { readonly output: Extract<TaskOutput, { kind: 'shared' }> };

/**
 * Runs the serial stages of pipelines. To the plan, each is a job of one work, whose input is a stream.
 * To the user, it is a part of the pipeline's own job: it has no id, summary or share of the progress.
 */
export class SerialJobs {
  /** By the plan's number for each. These are negative, and so differ from every other job's. */
  readonly drivers = new Map<number, JobDriver>();
  #lastKey = 0;

  start(context: Context, request: SerialRequest): SerialRun {
    const { stages, input, output, owner, runner } = request;
    let driver: JobDriver | undefined;
    const { spill } = context.store;
    const mayGiveUpInput = stages.mayRetryWhole === true || owner.task.options.retries === 0;
    const sliding = mayGiveUpInput
      ? new SlidingSource(input, spill, () => driver?.progress().bytes ?? 0)
      : undefined;
    const source = sliding ?? new StreamSource(input, spill);
    source.startReadAhead();
    let isCancelled = false;
    const run = async (): SerialRun['ended'] => {
      if (runner.needsWholeRange) await source.reach(Infinity);
      if (isCancelled) return { failure: cancelled() };
      const task = taskOf(owner.task, stages, source, destinationIn(output));
      driver = this.#submit(context, owner.id, { ...task, requireInput: () => sliding?.requireKept() });
      await driver.summary;
      if (sliding?.hasRefusedRetry && !isCancelled) {
        const whole = wholeTaskOf(owner.task, stages, driver.progress().retries, destinationIn(output));
        driver = this.#submit(context, owner.id, whole);
      }
      return outcomeOf(driver, stages);
    };
    return {
      ended: run()
        .catch((error: unknown) => ({ failure: error as Error }))
        .finally(() => source.close()),
      cancel: () => {
        isCancelled = true;
        driver?.cancel();
      },
    };
  }

  #submit(context: Context, id: JobId, task: SerialTask): JobDriver {
    const key = --this.#lastKey;
    const { destination } = task.output;
    const asPartOfOwner: Context = {
      ...context,
      rejects: undefined,
      emit: (event) => {
        const renamed = serialEventOf(event);
        if (renamed) context.emit(renamed);
      },
      // The owner reports a failure, as its own.
      notice: (level, text, once) => {
        if (level !== 'error') context.notice(level, text, once);
      },
    };
    const onEnded = (): void => void this.drivers.delete(key);
    const options = { key, id, task, destination, readable: undefined, onEnded };
    const driver = new JobDriver(asPartOfOwner, options);
    this.drivers.set(key, driver);
    context.loop.post({ kind: 'submitted', job: key, rules: { ...driver.rules, isSerialStage: true } });
    return driver;
  }
}

/** The pipeline as it was typed, as one work on the owner's input. It is the last of `spentRetries`. */
function wholeTaskOf(
  owner: Task,
  { text }: SerialStages,
  spentRetries: number,
  destination: Destination,
): SerialTask {
  const { retries } = owner.options;
  return {
    input: owner.input,
    output: { kind: 'shared', destination, order: 'done' },
    options: { ...owner.options, retries: retries && Math.max(0, retries - spentRetries) },
    spec: async () => asOneWork(await owner.spec(), `the retry of ${text}`),
  };
}

function taskOf(
  owner: Task,
  { worker }: SerialStages,
  source: StreamSource,
  destination: Destination,
): SerialTask {
  const { retries, retryDelay, timeout } = owner.options;
  return {
    input: { kind: 'generated', name: inputNameOf(owner), open: () => source, version: undefined },
    output: { kind: 'shared', destination, order: 'done' },
    options: { retries, retryDelay, timeout },
    spec: () => Promise.resolve({ worker, header: 'first', identity: {} }),
  };
}

function destinationIn(spool: Spool): Destination {
  return new Destination(async () => ({
    write: async (buffers) => buffers.forEach((buffer) => spool.append(buffer)),
    close: async () => {},
  }));
}

async function outcomeOf(driver: JobDriver, { text }: SerialStages): SerialRun['ended'] {
  const { status } = await driver.summary;
  const { failure, exitStatus } = driver;
  if (status === 'done') return { noResult: exitStatus || undefined };
  if (!failure) return { failure: cancelled() };
  return { failure: new GangsawError(`${text}: ${describeFailure(failure.cause)}`, exitStatus) };
}

function cancelled(): Error {
  return new GangsawError('the job was cancelled');
}

/** The offsets of a serial attempt are not the input's, so its events have names of their own. */
function serialEventOf(event: EventBody): EventBody | undefined {
  if (event.event !== 'work-started' && event.event !== 'work-done' && event.event !== 'work-failed')
    return undefined;
  const { id, attempt, slot, pid, agent } = event;
  const fields = { id, attempt, slot, pid, agent };
  if (event.event === 'work-failed')
    return { event: 'serial-failed', ...fields, cause: event.cause, next: event.next };
  return { event: event.event === 'work-done' ? 'serial-done' : 'serial-started', ...fields };
}
