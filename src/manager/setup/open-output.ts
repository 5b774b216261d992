import { holdingOf } from '../../commands/job-plan.js';
import type { FileState } from '../../model/file-state.js';
import { NO_FILES, hasFiles, type FileRules } from '../../model/held-files.js';
import { okExitOf } from '../../model/worker.js';
import { ContainerJoin } from '../../output/container-join.js';
import type { Destination } from '../../output/destination.js';
import { FailedRecords } from '../../output/failed-records.js';
import { FurtherOutputs } from '../../output/further-outputs.js';
import { JobOutput, type JobOutputOptions } from '../../output/job-output.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import type { Merge, MergeContext } from '../../output/merges/merge.js';
import { startMerge } from '../../output/merges/start-merge.js';
import type { OwnFiles } from '../../output/own-files/own-files.js';
import { PrintedMatch } from '../../output/printed.js';
import { withChecks } from '../../workers/checked-program.js';
import type { CommandSpec } from '../command/command-spec.js';
import { withPipesCopied } from '../command/piped-arguments.js';
import type { Context, SerialRequest } from '../engine/context.js';
import { rejectTerminatorOf } from '../engine/framing.js';
import { noteUnjoinedFiles } from '../messages/plan-notices.js';
import type { JobSetup } from './job-setup.js';
import { canBeOpenedAgain } from './open-input.js';
import { furtherStripperFor, stripperFor } from './strippers.js';

export interface OutputRequest
  extends
    Pick<JobSetup, 'plan' | 'spec' | 'input' | 'journal' | 'commandVersion' | 'runner' | 'earlyLines'>,
    Pick<JobOutputOptions, 'destination' | 'onAccount'>,
    Pick<MergeContext, 'stopWorks'>,
    Pick<SerialRequest, 'owner'> {
  /** The destination of each `{out:FILE}`, by its FILE. */
  readonly further: ReadonlyMap<string, Destination>;
  /** For a job that may fall back, or has done so: the main destination's, and then each further one's. */
  readonly written: JobSetup['written'];
}

/** Opens what a job's plan says of its output: the header's stripper, the merge and the serial stages. */
export async function openOutput(context: Context, job: OutputRequest): Promise<JobOutput> {
  const { destination, journal, input, written, onAccount, commandVersion } = job;
  const { trailer, printsOnlyTrailer = false, furtherTrailers } = job.plan.header;
  const further = [...job.further].map(([file, its], index) => ({
    file,
    destination: its,
    trailer: Buffer.from(furtherTrailers?.[file] ?? '', 'latin1'),
    written: written?.[index + 1],
    stripper: furtherStripperFor(job, file),
    containers: job.plan.isSplit ? new ContainerJoin(file) : undefined,
  }));
  const rules = holdingOf(job.plan)?.rules ?? NO_FILES;
  return new JobOutput({
    destination,
    further: further.length > 0 ? new FurtherOutputs(further, context.store) : undefined,
    ownFiles: hasFiles(rules) ? await openOwnFiles(context, rules, journal) : undefined,
    trailer:
      trailer === undefined ? undefined : { bytes: Buffer.from(trailer, 'latin1'), isAll: printsOnlyTrailer },
    journal,
    store: context.store,
    rejects: context.rejects,
    failed: job.spec.each && new FailedRecords(okExitOf(job.spec.worker)),
    terminator: rejectTerminatorOf(input.format),
    stripper: stripperFor(job, journal?.restored.firstLine),
    joinsContainers:
      job.plan.isSplit && job.plan.merge.kind === 'concat' && !job.spec.worker.shipped && !job.spec.each,
    isUnordered: context.unordered,
    onContainer: destination.hasSeveralJobs
      ? (name) => noteUnjoinedFiles(context, destination, name)
      : undefined,
    written: written?.[0],
    earlyLines: job.earlyLines && new PrintedMatch(job.earlyLines),
    merge: await mergeOf(context, job),
    verifyMerge: () => commandVersion.verify(),
    onAccount,
  });
}

/** Opens the FILE of each `{out:FILE}`, beside `main`. `inputs` are the files that the job reads. */
export async function openFurtherFiles(
  context: Context,
  { worker }: CommandSpec,
  main: Destination,
  inputs: readonly FileState[],
): Promise<Map<string, Destination>> {
  // A trial's run writes no file. Its outputs stay together, for the trial to take apart.
  const files = worker.kind === 'filter' && !worker.confined ? (worker.files?.further ?? []) : [];
  const destinations = new Map(files.map((file) => [file, context.openFurther(main, file)]));
  for (const destination of destinations.values()) {
    const sink = await destination.sink;
    destination.addJob();
    for (const input of inputs) sink.noteInput?.(input);
  }
  return destinations;
}

export async function openOwnFiles(
  { guard, packers, hasSeveralJobs }: Context,
  rules: FileRules,
  journal?: JobJournal,
): Promise<OwnFiles> {
  const { OwnFiles } = await import('../../output/own-files/own-files.js');
  return new OwnFiles({ rules, journal, guard, packers: await packers(), hasCompany: hasSeveralJobs });
}

async function mergeOf(context: Context, job: OutputRequest): Promise<Merge | undefined> {
  const { plan, spec, owner, runner, stopWorks } = job;
  const mergeContext: MergeContext = {
    guard: context.guard,
    store: context.store,
    retries: owner.task.options.retries,
    prepare: async (program) => withChecks(await withPipesCopied(program, context.pipeCopies)),
    onStderr: context.stderr,
    stopWorks,
    runSerially: (stages, input, output) =>
      context.runSerially({ owner, stages, input, output, runner: runner.traits }),
  };
  const planned = await startMerge(plan.merge, mergeContext);
  if (!spec.serial) return spec.ownMerge?.(mergeContext, planned) ?? planned;
  const { SerialMerge } = await import('../../output/merges/serial.js');
  const stages = { ...spec.serial, mayRetryWhole: mayRetryWhole(context, job) };
  return new SerialMerge(planned, stages, mergeContext);
}

function mayRetryWhole({ rejects }: Context, { plan, journal, owner }: OutputRequest): boolean {
  // Under a journal the works' outputs are on disk in any case, and a whole run could reject no records.
  const isPlainRun = journal === undefined && rejects === undefined;
  const isHarmless =
    plan.isSplit && plan.trial?.lastingEffect === undefined && !hasFiles(holdingOf(plan)?.rules ?? NO_FILES);
  return isPlainRun && isHarmless && canBeOpenedAgain(owner.task.input);
}
