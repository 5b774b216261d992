import type { Input } from '../../input/input.js';
import type { Runner } from '../../model/ports.js';
import type { LastingEffect } from '../../model/verdict.js';
import { ColumnNamesStripper } from '../../output/column-names.js';
import { HeaderStripper, type Stripper } from '../../output/header.js';
import type { JobOutput } from '../../output/job-output.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import type { OutputCheck } from '../../output/output-check.js';
import type { Tally } from '../../plan/effects.js';
import type { Committed, JobShape } from '../../plan/facts.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { CommandVersion } from '../command/command-version.js';
import { furtherStrippersFor } from './further-files.js';
import { repeatsHeader, shapeOf } from './shape.js';

/** All that a job's attempts need, once its input and output are open. */
export interface JobSetup {
  /** Its worker is as the runner has prepared it. */
  readonly spec: CommandSpec;
  readonly commandVersion: CommandVersion;
  readonly runner: Runner;
  readonly input: Input;
  readonly output: JobOutput;
  readonly journal: JobJournal | undefined;
  readonly shape: JobShape;
  /** The works that earlier runs have done. */
  readonly restored: readonly Committed[];
  /** An earlier run has finished the job's output, which this one leaves alone. */
  readonly isSkipped?: boolean;
  /** Why the job runs as one work, in words, where the user might expect several. */
  readonly oneWorkReason: string | undefined;
  /** A guess at the size of an input that has not all arrived, or Infinity. */
  readonly estimateSize: () => number;
  /** Gives the setup to carry on with, for a job whose shape says that it may be cut later. */
  readonly cutLater?: () => Promise<JobSetup>;
  /** What a trial has seen the command do that a repeated work would do again. */
  readonly lastingEffect?: LastingEffect;
}

/** Makes a job that was set up as one work divisible, under the header rule of its split plan. */
export function splitSetup(
  setup: JobSetup,
  rule: Pick<CommandSpec, 'header' | 'outputHeader' | 'furtherHeaders'>,
  check?: OutputCheck,
): JobSetup {
  const { input, runner, journal, output } = setup;
  const { header, outputHeader, furtherHeaders } = rule;
  const spec = { ...setup.spec, header, outputHeader, furtherHeaders };
  output.further?.useStrippers(furtherStrippersFor(spec, input));
  output.useSplitRule(stripperFor(spec, input, true, journal), check);
  return {
    ...setup,
    spec,
    shape: { ...shapeOf(spec, input, true, runner.traits), size: setup.shape.size },
  };
}

export function stripperFor(
  spec: CommandSpec,
  input: Input,
  divisible: boolean,
  journal: JobJournal | undefined,
): Stripper | undefined {
  if (spec.announcesColumns) return new ColumnNamesStripper(journal?.restored.firstLine);
  const printsHeader = spec.header === 'stripped' && repeatsHeader(spec, input);
  // A command may print a banner for an input that has no header.
  if (!divisible || !(printsHeader || spec.outputHeader)) return undefined;
  return new HeaderStripper({
    inputHeader: input.header,
    outputHeaderLines: spec.outputHeader,
    firstLine: journal?.restored.firstLine,
    answersEachBatch: spec.answersEachBatch,
    printsPairs: spec.worker.kind === 'filter' && spec.worker.streaming !== undefined,
  });
}

/** The job's status for "no result". As in a shell, that of a pipeline's last stage counts. */
export function noResultOf(tally: Tally, setup: JobSetup | undefined): number | undefined {
  const worksGiveStatus = setup?.spec.division?.worksGiveStatus ?? true;
  return setup?.output.noResult ?? (worksGiveStatus ? tally.noResult : undefined);
}
