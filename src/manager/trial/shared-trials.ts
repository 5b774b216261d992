import { usesOwnFiles } from '../../commands/job-plan.js';
import type { NoVerdict, Objection } from '../../model/verdict.js';
import { REPEATED } from '../../trial/repetition.js';
import type { Finding } from '../../trial/trial.js';

/** A verdict from fewer records holds only for inputs that are not much larger than the one it came from. */
const THOROUGH_RECORDS = 23;
const LARGER_BY = 4;
/** A long run that has passed its own input's length must pass another input's by this much. */
const REACH_MARGIN = 1.2;
/** Other records may give a verdict where these have given none. */
const DEPENDING_ON_RECORDS = new Set<NoVerdict['why']['kind']>([
  'failsAlways',
  'printsNothing',
  'mergePrintsNothing',
  'countsNothing',
]);

/** The input that a trial's samples come from. */
export interface TriedInput {
  readonly bytes: number;
  /** How many comment lines it starts with. */
  readonly comments: number;
  readonly path: string;
}

interface Entry {
  readonly input: TriedInput;
  /** Unset where the job that began the trial has ended before the trial did. */
  readonly finding: Promise<Finding | undefined>;
}

/** A run's trials. A command is tried once for all the jobs of one format. */
export class SharedTrials {
  /** How many trials are under way. */
  running = 0;
  readonly #entries = new Map<string, Entry>();

  /** `runTrial` is called only if no other job's trial can answer for this one. */
  async findingFor(
    key: string,
    input: TriedInput,
    runTrial: () => Promise<Finding>,
  ): Promise<{ finding: Finding; isOwn: boolean }> {
    let seen: Entry | undefined;
    // While this job waits, another may begin the trial anew.
    for (let entry = this.#entries.get(key); entry && entry !== seen; entry = this.#entries.get(key)) {
      seen = entry;
      const finding = await entry.finding;
      if (finding && holdsFor(finding, entry.input, input)) return { finding, isOwn: false };
    }
    this.running++;
    const finding = runTrial().finally(() => this.running--);
    this.#entries.set(key, { input, finding: finding.catch(() => undefined) });
    return { finding: await finding, isOwn: true };
  }

  /** A real cut has shown what the trial had missed, so no further job is split. */
  overrule(key: string, input: TriedInput, verdict: Objection): Finding {
    const finding = { verdict, records: Infinity, runs: 0, longestInputBytes: 0 };
    this.#entries.set(key, { input, finding: Promise.resolve(finding) });
    return finding;
  }
}

/** Whether a finding on one input answers for another. */
export function holdsFor(finding: Finding, tried: TriedInput, other: TriedInput): boolean {
  const { verdict, records, holding, longestInputBytes } = finding;
  // A command may open one input by its path, and name its files after another.
  if ((usesOwnFiles(holding) || verdict.kind === 'ignoresInput') && tried.path !== other.path) return false;
  // The header that the trial has found may be a block of comments, whose length is the file's own.
  if (verdict.kind === 'splits' && verdict.extraHeaderRecords > 0 && tried.comments !== other.comments)
    return false;
  const dependsOnRecords = verdict.kind === 'none' && DEPENDING_ON_RECORDS.has(verdict.why.kind);
  // A sample is repeated only to its own input's length.
  const isFullyRepeated = verdict.kind !== 'splits' || tried.bytes >= REPEATED.bytes;
  const wouldReachFurther =
    !isFullyRepeated && finding.isRepeated === true && longestInputBytes > tried.bytes;
  if (wouldReachFurther) return other.bytes <= Math.max(tried.bytes, longestInputBytes / REACH_MARGIN);
  return (
    (records >= THOROUGH_RECORDS && !dependsOnRecords && isFullyRepeated) ||
    other.bytes <= LARGER_BY * tried.bytes
  );
}
