import { statSync } from 'node:fs';
import { MiB } from '../../model/limits.js';
import { inputName, isStdin } from '../../model/stdin.js';
import { isUrl } from '../../model/url.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { DivisibleCommand } from '../command/division-specs.js';
import type { Context } from '../engine/context.js';
import { inputNameOf, pathsReadBy, type Task } from '../task.js';
import type { JobSetup } from './job-setup.js';

/** For an input this small, with no slot to spare, a merge and serial stages would only add processes. */
const UNDIVIDED_BYTES_MAX = 4 * MiB;

export interface DividedJob {
  readonly task: Task;
  readonly whole: CommandSpec;
  readonly journal: JobJournal | undefined;
  readonly inputBytes: number;
  /** The plan has no slot to spare for a second work of this job. */
  readonly mayRunUncut: boolean;
  /** Sets the job up to run one spec, with a trial if that needs one. */
  readonly setUp: (spec: CommandSpec) => Promise<JobSetup>;
}

/** Sets a job up with as many of its command's stages in works as the table, the input and a trial allow. */
export async function setUpDivided(context: Context, job: DividedJob): Promise<JobSetup> {
  const { whole, journal, setUp } = job;
  const command = divisibleCommandOf(job.task, whole);
  if (!command) return setUp(whole);
  const { specsToTry } = await import('../command/division-specs.js');
  const specs = await specsToTry(command);
  if (journal?.restored.works.length) return setUp(resumedSpecOf(journal, whole, specs));
  if (isNotWorthDividing(context, job, specs)) return { ...(await setUp(whole)), oneWorkReason: undefined };

  let oneWorkReason: string | undefined;
  let awaitsWorkerCount = false;
  let leadingCount: number | undefined;
  for (const spec of specs) {
    const setup = await setUpDivision(context, job, spec);
    const { divisible, mayBeCutLater } = setup.shape;
    const isLastResort = spec === whole && spec === specs.at(-1);
    if (divisible || mayBeCutLater === 'whenSlotsAreIdle' || isLastResort) {
      journal?.recordDivision(spec.division?.key);
      if (awaitsWorkerCount && spec.division?.leading.length !== leadingCount)
        noteSerialStages(context, job.task, spec, oneWorkReason);
      return setup;
    }
    await setup.output.close();
    // The next spec may need no trial, and must not be resumed under this one's verdict.
    if (journal?.trialNote !== undefined) journal.recordTrial({});
    oneWorkReason = setup.oneWorkReason ?? oneWorkReason;
    awaitsWorkerCount = mayBeCutLater === 'whenResized';
    leadingCount = spec.division?.leading.length;
  }
  journal?.recordDivision(undefined);
  const setup = await setUp(whole);
  const staysWhole = setup.oneWorkReason !== undefined;
  return staysWhole ? { ...setup, oneWorkReason: oneWorkReason ?? setup.oneWorkReason } : setup;
}

/** Sets the job up for one spec, whose serial stages are told whether the works could be done again. */
async function setUpDivision(context: Context, job: DividedJob, spec: CommandSpec): Promise<JobSetup> {
  const startMerge = spec.merge;
  if (!startMerge || spec.division?.serialScript === undefined) return job.setUp(spec);
  let mayRetryWhole = false;
  const merge: CommandSpec['merge'] = (mergeContext) =>
    startMerge({
      ...mergeContext,
      runSerially: (stages, ...rest) => mergeContext.runSerially({ ...stages, mayRetryWhole }, ...rest),
    });
  const setup = await job.setUp({ ...spec, merge });
  // Under a journal the works' outputs are on disk in any case, and a whole run could reject no records.
  const isPlainRun = job.journal === undefined && context.rejects === undefined;
  const isHarmless = setup.shape.divisible && setup.lastingEffect === undefined;
  mayRetryWhole = isPlainRun && isHarmless && pathsReadBy(job.task.input).every(canBeReadAgain);
  return setup;
}

function canBeReadAgain(path: string): boolean {
  return isUrl(path) || (!isStdin(path) && statSync(path, { throwIfNoEntry: false })?.isFile() === true);
}

/** Unset where the user or a feature has said how the command is to be run, or there is nothing to divide. */
export function divisibleCommandOf(
  task: Pick<Task, 'input' | 'options'>,
  whole: CommandSpec,
): DivisibleCommand | undefined {
  const { options } = task;
  const request = whole.splitRequest;
  const isUsersOwn = task.input.kind === 'path' && (options.command ?? options.script) !== undefined;
  if (!isUsersOwn || request?.command.kind !== 'filter') return undefined;
  // A placeholder stands for a file of one work, which a serial stage does not have.
  if (whole.worker.kind !== 'filter' || whole.worker.files) return undefined;
  const { analysis } = request.command;
  const { pipeline, veto, merge } = analysis;
  if (!pipeline || request.merge !== undefined || request.oneWorkFor !== undefined) return undefined;
  const hasNoBetterWay = pipeline.stages.length === 1 && !veto && merge.kind !== 'sorted';
  return hasNoBetterWay ? undefined : { whole, analysis, pipeline, options };
}

/**
 * The works that are left must print what the earlier ones did. With no note, those ran the whole command.
 */
function resumedSpecOf(journal: JobJournal, whole: CommandSpec, specs: readonly CommandSpec[]): CommandSpec {
  const key = journal.divisionNote;
  const spec = key === undefined ? whole : specs.find(({ division }) => division?.key === key);
  if (!spec) throw journal.refusal('its pipeline was divided in a way that no longer applies');
  return spec;
}

function isNotWorthDividing(context: Context, job: DividedJob, specs: readonly CommandSpec[]): boolean {
  const { rangeSize, batch, timeout } = job.task.options;
  const isCutAnyway = (rangeSize ?? batch ?? timeout ?? context.rejects ?? job.journal) !== undefined;
  // A command that the table does not know may be slow on any input.
  const isFast = specs[0]?.division?.leading.every(({ verdict }) => verdict.kind !== 'unknown') === true;
  return job.mayRunUncut && isFast && !isCutAnyway && job.inputBytes <= UNDIVIDED_BYTES_MAX;
}

/** For stages on which a trial gave no verdict, so that -j would split them. */
function noteSerialStages(
  context: Context,
  task: Task,
  { division }: CommandSpec,
  reason: string = '',
): void {
  const text = `running ${division?.serial[0]?.name ?? 'the last stages'} once, after the works: ${reason}`;
  context.notice('info', `${inputName(inputNameOf(task))}: ${text}`, text);
}
