import { describeReason } from '../commands/reasons.js';
import { Input } from '../input/input.js';
import { describeSource, openSource } from '../input/open-source.js';
import { lengthOf } from '../model/range.js';
import type { Runner } from '../model/ports.js';
import { JobOutput } from '../output/job-output.js';
import type { Destination } from '../output/destination.js';
import { HeaderStripper } from '../output/header.js';
import type { JobJournal } from '../output/journal/job-journal.js';
import type { Committed, JobShape } from '../plan/facts.js';
import { terminatorOf } from '../records/formats.js';
import { withChecks } from '../workers/checked-program.js';
import { CommandVersion } from './command-version.js';
import type { Context } from './context.js';
import { formatFor } from './format-for.js';
import { identityOf } from './job-identity.js';
import { withPipesCopied } from './piped-arguments.js';
import type { CommandSpec } from './command-spec.js';
import { repeatsHeader, shapeOf, splitPlanOf } from './shape.js';
import { inputNameOf, type Task } from './task.js';

export interface OpenJob {
  readonly recipe: CommandSpec;
  readonly commandVersion: CommandVersion;
  readonly runner: Runner;
  readonly input: Input;
  readonly output: JobOutput;
  readonly journal: JobJournal | undefined;
  readonly shape: JobShape;
  readonly restored: readonly Committed[];
  /** Why it runs as one work, where the user might expect several. */
  readonly whole: string | undefined;
  /** A guess at the size of an input that has not all arrived, or Infinity. */
  readonly estimateSize: () => number;
}

export interface Opening {
  readonly task: Task;
  readonly destination: Destination;
  /** The job's index among those that write to `destination`. */
  readonly jobIndex: number;
  /** Called with the source as soon as there is one, so that a cancel can close it. May throw to give up. */
  onSource(source: Input['source']): void;
}

/** Opens a job's output and input, and settles how it is to be cut and put together. */
export async function openJob(context: Context, opening: Opening): Promise<OpenJob> {
  const { task, destination, jobIndex } = opening;
  const { options } = task;
  const path = inputNameOf(task);
  const made = task.input.kind === 'generated' ? task.input : undefined;
  const given = await task.recipe();
  const runner = await context.runner;
  const commandVersion = await CommandVersion.for(destination, given);
  const pinned = commandVersion.pin(given.worker);
  // A flow's command that runs once may stream from a FIFO which another of its jobs fills.
  const runsOnce = pinned.kind === 'sleep' || (pinned.messages !== undefined && options.retries === 0);
  const worker = runsOnce ? pinned : await withPipesCopied(pinned, context.pipeCopies);
  const recipe = { ...given, worker: await runner.prepare(worker) };
  const sink = await destination.sink;
  const sinkJournal = sink.journal?.();
  const resources = { guard: context.guard, spill: context.store.spill };
  const opened = made ? made.open() : openSource(describeSource(path, options), resources);
  const state = opened.identity.fileState;
  opening.onSource(opened);
  if (state) sink.noteInput?.(state);
  const source = (await task.adaptSource?.(opened)) ?? opened;
  if (source !== opened) opening.onSource(source);
  const input = made
    ? new Input(source)
    : await Input.read(
        source,
        await formatFor(path, source, options, recipe),
        options,
        recipe.outputHeader === undefined,
      );
  const reason = made ? undefined : splitPlanOf(recipe, input, opened.isCompressedFile).oneWork;
  const whole = reason && describeReason(reason);
  const shape = shapeOf(
    recipe,
    input,
    made ? made.lines !== undefined : whole === undefined,
    runner.isRemote,
  );

  const journal = sinkJournal?.openJob(
    jobIndex,
    identityOf({
      task,
      recipe: { ...recipe, identity: { ...recipe.identity, ...task.termsOf?.(input, shape) } },
      commandVersion,
      unordered: context.unordered,
      version: made ? made.version : opened.identity.version(),
      state,
    }),
    context.rejects !== undefined,
  );
  const strips = shape.divisible && repeatsHeader(recipe, input) && recipe.header === 'stripped';
  const printsPairs = recipe.worker.kind === 'filter' && recipe.worker.streaming !== undefined;
  const output = new JobOutput({
    destination,
    journal,
    store: context.store,
    rejects: context.rejects,
    terminator: Buffer.from(terminatorOf(input.format), 'latin1'),
    merge: recipe.merge?.({
      guard: context.guard,
      store: context.store,
      prepare: async (program) => withChecks(await withPipesCopied(program, context.pipeCopies)),
      onStderr: (lines) => context.stderr(lines),
    }),
    verifyMerge: () => commandVersion.verify(),
    stripper: strips
      ? new HeaderStripper({
          inputHeader: input.header,
          outputHeaderLines: recipe.outputHeader,
          firstLine: journal?.restored.firstLine,
          printsPairs,
        })
      : undefined,
  });
  const restored = output.restore();
  const doneBytes = restored.reduce((bytes, work) => bytes + lengthOf(work), 0);
  // An archive that is all done need not be unpacked again to learn its size.
  const allDone = restored.length > 0 && (!shape.divisible || doneBytes === journal?.restored.size);
  if (!allDone) for (const work of restored) source.drop(work);
  return {
    recipe,
    commandVersion,
    runner,
    input,
    output,
    journal,
    restored,
    whole,
    estimateSize: () => opened.estimateSize(),
    shape: { ...shape, size: allDone ? doneBytes : source.size },
  };
}
