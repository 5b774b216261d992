import { mergeTrialOf } from '../commands/split-plan.js';
import { describeReason } from '../commands/wording/reasons.js';
import { InputSampler } from '../input/sampler.js';
import { describeSource, openSource } from '../input/sources/open-source.js';
import { commandSpecOf, type CommandSpec } from '../manager/command/command-spec.js';
import { specsToTry } from '../manager/command/division-specs.js';
import type { JobHost } from '../manager/job-host.js';
import type { JobOptions } from '../manager/options.js';
import { divisibleCommandOf } from '../manager/setup/divided-setup.js';
import { readRecords } from '../manager/setup/format-for.js';
import { openPair } from '../manager/setup/paired.js';
import { splitPlanOf } from '../manager/setup/shape.js';
import type { PathInput } from '../manager/task.js';
import { runTrial, type TrialSubject } from '../manager/trial/job-trial.js';
import { GangsawError, reasonOf, usageError } from '../model/errors.js';
import type { Source } from '../model/source.js';
import { publicPath } from '../model/url.js';
import type { Finding } from '../trial/trial.js';

const CHECK_SAMPLE = { records: 1009, recordsMs: 2000 };

export type CheckResult = CheckFinding & {
  /** The command is a pipeline whose later stages can run once, after the works. */
  readonly hasDivisions?: boolean;
};

type CheckFinding =
  /** The table, or the input, has settled it, and the command was not run. */
  | { readonly kind: 'known' }
  | { readonly kind: 'oneWork'; readonly reason: string }
  /** `mendingMerge` is a --merge under which the outputs agree, where they do not without one. */
  | { readonly kind: 'tried'; readonly finding: Finding; readonly mendingMerge?: string }
  /** The user gave --merge. */
  | { readonly kind: 'merged'; readonly finding: Finding };

/** The command as it was typed, on its input. */
type CheckSubject = Omit<TrialSubject, 'request'>;

/** Tries a command as a job's trial does, on a larger sample. Every run is confined. */
export async function check(host: JobHost, file: PathInput, options: JobOptions): Promise<CheckResult> {
  const spec = await commandSpecOf(options);
  const { worker } = spec;
  if (worker.kind !== 'filter')
    throw usageError('check takes a filter: a module or a persistent worker is always split');
  const { path } = file;
  const name = publicPath(path);
  let source: Source | undefined;
  try {
    const resources = { guard: host.temp, spill: host.store.spill };
    source = await (options.paired
      ? openPair(file, options, spec, resources)
      : openSource(describeSource(path, options), resources));
    const input = await readRecords(path, source, options, spec);
    const { isCompressedFile } = source;
    const divisible = divisibleCommandOf({ input: file, options }, spec);
    const specs = divisible ? await specsToTry(divisible) : [];
    // A job starts with the first of these that the table and the input allow.
    const first = specs.find((one) => !splitPlanOf(one, input, isCompressedFile).oneWork);
    const subject = { path: name, options, spec, worker, input, signal: new AbortController().signal };
    const finding = await checkInput(host, subject, first ?? spec, isCompressedFile);
    if (host.stopped) throw host.stopped.reason;
    return { ...finding, hasDivisions: first !== undefined && specs.some(({ division }) => division) };
  } catch (error) {
    throw host.stopped ? host.stopped.reason : new GangsawError(`${name}: ${reasonOf(error)}`);
  } finally {
    source?.close();
  }
}

async function checkInput(
  host: JobHost,
  subject: CheckSubject,
  spec: CommandSpec,
  isCompressed: boolean,
): Promise<CheckFinding> {
  const { input, options } = subject;
  const plan = splitPlanOf(spec, input, isCompressed);
  if (plan.oneWork) return { kind: 'oneWork', reason: describeReason(plan.oneWork) };
  const sampler = await InputSampler.of(input);
  const tryMerge = (): Promise<Finding> => {
    const request = mergeTrialOf(splitPlanOf(subject.spec, input, isCompressed));
    return runTrial(host, { ...subject, request }, sampler, CHECK_SAMPLE);
  };
  if (options.merge !== undefined) return { kind: 'merged', finding: await tryMerge() };
  if (!plan.trial) return { kind: 'known' };
  const worker = spec.worker.kind === 'filter' ? spec.worker : subject.worker;
  const finding = await runTrial(
    host,
    { ...subject, spec, worker, request: plan.trial },
    sampler,
    CHECK_SAMPLE,
  );
  const { kind } = finding.verdict;
  if (kind !== 'differs' && kind !== 'printsOneAnswer') return { kind: 'tried', finding };
  return { kind: 'tried', finding, mendingMerge: (await tryMerge()).merge };
}
