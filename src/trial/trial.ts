import { NO_FILES, type FileRules } from '../model/held-files.js';
import { yieldsToWorkers, type Holding, type Verdict } from '../model/verdict.js';
import { fileRulesOf } from './file-rules.js';
import type { Baseline, Finding, TrialOptions } from './finding.js';
import { headerRulesOf } from './header-rules.js';
import type { Agreed } from './judge.js';
import { linesOf, shownLine } from './lines.js';
import { MergeJudge } from './merge-judge.js';
import { Parts, WORTHWHILE_RECORDS, type FirstPart } from './parts.js';
import type { SampledRecord, SampleResult } from './ports.js';
import { SampleKinds } from './sample-kinds.js';
import {
  SampleRuns,
  Settled,
  allOutputOf,
  judgeAndStop,
  noVerdict,
  outputsOf,
  requireTriable,
  sharedFileOf,
  succeeded,
} from './sample-runs.js';

export type { Baseline, Finding, TrialOptions } from './finding.js';

/** For the first part of a sample, while the command has printed too little to judge by. */
const GROWN_RECORDS = [2003, 20_011];
/** Takes the place of `recordsMs` where slow records have given no output to judge by. */
const SEARCH_MS = 750;
/** A part may take this many times as long as two records do, and `recordsMs` more. */
const START_UP_MARGIN = 1.2;
/** An analysed command that takes longer over a first part is timed as any other. */
const ANALYSED_MS_MAX = 500;
/** How much slower a command may start once each of its looks at a file waits for the manager. */
const SEEING_SLOWDOWN = 3;
const PRINTS_NOTHING: Verdict = { kind: 'none', why: { kind: 'printsNothing' } };
const COUNTS_NOTHING: Verdict = { kind: 'none', why: { kind: 'countsNothing' } };
/** So many files show something by their names, even if they are empty. */
const TELLING_FILES = 3;

/**
 * Finds out whether a command treats each record by itself, or whether a merge makes up for it, by running
 * it on samples, whole and in parts. This class chooses how large a sample can be, and when enough has
 * been seen.
 */
export class Trial {
  readonly #options: TrialOptions;
  readonly #runs: SampleRuns;
  readonly #parts: Parts;
  readonly #samples: SampleKinds;
  /** In the first part that was last judged by. */
  #records = 0;
  /** How long the command takes over two records. Unset where that run was not waited for. */
  #pairMs: number | undefined;
  /** A file that two runs have written over, as works that are not held would. */
  #sharedFile: string | undefined;

  constructor(options: TrialOptions) {
    const { sampler, runSample } = options;
    this.#options = options;
    this.#runs = new SampleRuns((request) =>
      runSample({ ...request, input: sampler.closeFrame?.(request.input) ?? request.input }),
    );
    this.#runs.stagedStdin = options.stagedStdin;
    this.#parts = new Parts(sampler, this.#runs, !options.isAnalysed);
    this.#samples = new SampleKinds(options, this.#runs, this.#parts);
  }

  run(): Promise<Finding> {
    const judge = async (): Promise<Finding> => {
      const agreed = await this.#findAgreement();
      const rules = await this.#rulesFor(agreed);
      const verdict = this.#verdictOn(agreed, rules);
      const splits = verdict.kind === 'splits';
      const isHeld = splits || (verdict === PRINTS_NOTHING && this.#sharedFile === undefined);
      return {
        ...this.#findingOf(isHeld ? verdict : this.#forUnheldWorks(verdict)),
        merge: agreed.merge,
        baseline: splits ? this.#baselineOf(agreed) : undefined,
        holding: isHeld ? this.#holdingUnder(rules) : undefined,
        takesAnyOrder: agreed.isMirrored,
        isRepeated: agreed.isMirrored && !this.#options.isAnalysed,
      };
    };
    return judgeAndStop([this.#runs], judge, (verdict) => this.#findingOf(this.#forUnheldWorks(verdict)));
  }

  /** Throws `Settled` where the outputs disagree, or prove nothing. */
  async #findAgreement(): Promise<Agreed> {
    const { sampler, size } = this.#options;
    if (sampler.leading.length === 0) throw noVerdict({ kind: 'recordsTooLarge' });
    const body = await this.#parts.draw(size.records);
    this.#records = sampler.leading.length + body.length;
    if (this.#options.isAnalysed) {
      const alone = this.#parts.startFirst(body, { limitMs: ANALYSED_MS_MAX });
      const result = await alone.run.result;
      if (isClean(result) && !this.#settleInput(result))
        return this.#judge(await this.#parts.succeeding(alone));
    }
    const part = await this.#runBesidePair(body);
    const { effects } = await part.run.result;
    if (effects.exceeded === 'time') return this.#judgeSlowRecords(body);
    return this.#judgeAndGrow(await this.#parts.succeeding(part));
  }

  /**
   * A pair of records and a whole first part start side by side. If the part keeps up with the pair, records
   * are cheap, and even a slow start is paid only twice. If not, the part is stopped.
   */
  async #runBesidePair(body: readonly SampledRecord[]): Promise<FirstPart> {
    const { sampler, headerChoice } = this.#options;
    const [likeliest] = headerRulesOf(sampler, headerChoice, 0);
    const pairRun = this.#parts.pairRun(body, likeliest);
    const part = this.#parts.startFirst(body);
    pairRun.result.then(
      ({ ms }) => part.run.limitTo(this.#limitAfter(ms)),
      // The error is met below.
      () => {},
    );
    const first = await part.run.result;
    if (isClean(first)) pairRun.limitTo(this.#limitAfter(2 * first.ms));
    const pair = await pairRun.result;
    if (pair.effects.exceeded === undefined) this.#pairMs = pair.ms;
    if (this.#settleInput(first, pair)) return this.#runBesidePair(body);
    const temporary = sharedFileOf(first.effects.temporaries, pair.effects.temporaries);
    if (temporary !== undefined) throw new Settled({ kind: 'overwrites', path: temporary });
    this.#sharedFile = sharedFileOf(first.effects.overwritten, pair.effects.overwritten);
    if (!isClean(first)) requireTriable(pair);
    if (!mayMissOwnChanges(first, pair)) return part;
    this.#runs.seesOwnChanges = true;
    return this.#parts.startFirst(body, { limitMs: this.#limitAfter(SEEING_SLOWDOWN * pair.ms) });
  }

  /**
   * Sees from the first runs where the command takes its records from. Returns true where it needs the real
   * input beside them, so that those runs count for nothing.
   */
  #settleInput(...results: readonly SampleResult[]): boolean {
    const runs = this.#runs;
    const effects = results.map((result) => result.effects);
    const unwanted = runs.stagedStdin === 'nothing' ? ['changesInput', 'usesIndex'] : ['readsInputTwice'];
    const isUnwanted =
      runs.stagedStdin !== undefined &&
      effects.some(({ obstacle }) => unwanted.includes(obstacle?.kind ?? ''));
    if (isUnwanted) {
      runs.stagedStdin = undefined;
      runs.viewChanges++;
    } else if (runs.stagedStdin === 'work') {
      // A run that has failed may not have come to its input.
      if (effects.some(({ opensInput }) => opensInput)) runs.stagedStdin = 'decoy';
      else if (results.some(succeeded)) runs.stagedStdin = undefined;
    }
    return isUnwanted;
  }

  /** Judges by the smallest sample, and then by as large a one as the command's pace allows. */
  async #judgeSlowRecords(body: readonly SampledRecord[]): Promise<Agreed> {
    const { sampler, size, merger } = this.#options;
    const smallest = sampler.isGrouped || merger ? undefined : await this.#judgeSmallest(body);
    if (!smallest) {
      const few = this.#parts.startFirst(await this.#parts.draw(2));
      return this.#judgeAndGrow(await this.#parts.succeeding(few));
    }
    // The joined sample has five records, its first part three, and the pair two.
    const { joinedMs, first } = smallest;
    const msPerRecord = Math.min((joinedMs - first.ms) / 2, (joinedMs - (this.#pairMs ?? 0)) / 3);
    // A filter may have dropped both records. The job would then be one work, so more are worth their time.
    const hasShownNothing = recordLinesOf(smallest).length === 0 && smallest.files.size < TELLING_FILES;
    const recordsMs = hasShownNothing ? Math.max(size.recordsMs, SEARCH_MS) : size.recordsMs;
    // A slow start makes that figure uncertain, so the records may take as long as the start does.
    const startUpMs = Math.max(0, joinedMs - 5 * msPerRecord);
    const affordable = Math.min(size.records, (2 * recordsMs + startUpMs) / Math.max(msPerRecord, 1));
    if (affordable < WORTHWHILE_RECORDS) return smallest;
    const part = { ...smallest.part, leading: sampler.leading.length };
    const limitMs = START_UP_MARGIN * 2 * joinedMs + 3 * recordsMs;
    const larger = await this.#parts.larger(part, affordable, limitMs);
    return larger ? this.#judgeAndGrow(larger) : smallest;
  }

  #judgeSmallest(body: readonly SampledRecord[]): Promise<Agreed | undefined> {
    this.#records = this.#options.sampler.comments + 3;
    return this.#samples.judgeSmallest(body);
  }

  /**
   * Judges by this part, and by larger ones for as long as the command prints too little and they are cheap.
   */
  async #judgeAndGrow(smallest: FirstPart): Promise<Agreed> {
    let part = smallest;
    for (const records of this.#options.isAnalysed ? [] : GROWN_RECORDS) {
      const first = await part.run.result;
      const hasShownNothing = allOutputOf(first).length === 0 && first.files.size < TELLING_FILES;
      const agreed = hasShownNothing ? undefined : await this.#judge(part);
      if (agreed && isTelling(agreed)) return agreed;
      const larger = await this.#parts.larger(part, records, this.#limitAfter(first.ms));
      if (!larger) return agreed ?? this.#judge(part);
      part = larger;
    }
    return this.#judge(part);
  }

  async #judge(part: FirstPart): Promise<Agreed> {
    const first = await part.run.result;
    const { ending, ms } = first;
    this.#settleInput(first);
    const { merger } = this.#options;
    this.#records = part.leading + part.body.length;
    // Under a merge, a command may stop reading when it has enough.
    if (merger) return new MergeJudge(this.#options, merger, this.#runs, this.#parts).judge(part);
    if (ending.kind === 'succeeded' && ending.leftInputUnread) throw new Settled({ kind: 'ignoresInput' });
    if (this.#options.sampler.isGrouped) return this.#samples.judgeGroups(part);
    return this.#samples.judgeMirrored(part, ms - (this.#pairMs ?? ms));
  }

  async #rulesFor({ files, first, part, rule }: Agreed): Promise<FileRules> {
    const hasOwnFiles = [...files.values()].some(({ isDeclared }) => !isDeclared);
    if (!hasOwnFiles) return { ...NO_FILES, removed: first.removed };
    const pair = await this.#parts.pairRun(part.body, rule).result;
    const ofPair = new Set((succeeded(pair) ? pair.files : files).keys());
    return fileRulesOf(files, { records: part.body.length, removed: first.removed, ofPair });
  }

  /** Outputs that agree prove nothing if the second part has added nothing to them. */
  #verdictOn(agreed: Agreed, { families }: FileRules): Verdict {
    const { verdict, lines, headerOutput, first } = agreed;
    if (agreed.merge === 'sum' && !isTelling(agreed)) return COUNTS_NOTHING;
    if (lines.length > 0) return verdict;
    const showsInFiles =
      recordLinesOf(agreed).length > 0 || families.some(({ rule }) => rule.kind === 'same');
    if (showsInFiles && this.#options.merger) return verdict;
    if (showsInFiles && verdict.judgedBy === 'bytes' && !first.isCompressed)
      return {
        ...verdict,
        outputHeaderLines: 0,
        trailer: first.output.toString('latin1'),
        printsOnlyTrailer: true,
      };
    const printsHeader = headerOutput.length > 0;
    if (this.#options.isAnalysed && agreed.files.size === 0)
      return printsHeader ? verdict : { ...verdict, outputHeaderLines: undefined };
    if (first.output.length > 0)
      return { kind: 'printsOneAnswer', answer: shownLine(linesOf(first.output)[0]) ?? '' };
    return PRINTS_NOTHING;
  }

  /** A job with no verdict may be split on its user's word, and its works are not held then. */
  #forUnheldWorks(verdict: Verdict): Verdict {
    if (verdict.kind !== 'none' || !yieldsToWorkers(verdict)) return verdict;
    if (this.#sharedFile !== undefined) return { kind: 'overwrites', path: this.#sharedFile };
    return this.#runs.stagedStdin === 'decoy' ? { ...verdict, opensInput: true } : verdict;
  }

  #holdingUnder(rules: FileRules): Holding {
    const { seesOwnChanges, changesFiles, stagedStdin, writesContainer } = this.#runs;
    const opensInput = stagedStdin !== undefined;
    return {
      seesOwnChanges: seesOwnChanges || changesFiles || opensInput,
      opensInput,
      rules,
      ...(writesContainer && { writesContainer }),
    };
  }

  #baselineOf({ part, first }: Agreed): Baseline {
    return { input: this.#options.sampler.closeFrame?.(part.input) ?? part.input, outputs: outputsOf(first) };
  }

  #findingOf(verdict: Verdict): Finding {
    const { count, longestInputBytes, pace, lastStderr, lastingEffect } = this.#runs;
    return {
      verdict,
      lastingEffect,
      records: this.#records,
      runs: count,
      longestInputBytes,
      pace,
      stderr: lastStderr,
    };
  }

  #limitAfter(startUpMs: number): number {
    return START_UP_MARGIN * startUpMs + this.#options.size.recordsMs;
  }
}

function isClean(result: SampleResult): boolean {
  return (
    succeeded(result) &&
    result.effects.overwritten.length + result.files.size === 0 &&
    !result.effects.obstacle
  );
}

/**
 * Whether the command may look for a file that it seems to have written. SQLite does, and fails before it has
 * changed anything if its database is not the file that it has opened.
 */
function mayMissOwnChanges(first: SampleResult, pair: SampleResult): boolean {
  const mayLook = ({ effects, files }: SampleResult): boolean =>
    effects.overwritten.length > 0 || [...files.values()].some(({ kind }) => kind !== 'declared');
  if (mayLook(first) || mayLook(pair)) return true;
  return !succeeded(first) && first.effects.exceeded === undefined && !succeeded(pair);
}

/** One line, or one line again and again for a few records, could not show that the command sorts. */
function isTelling(agreed: Agreed): boolean {
  const { files, part } = agreed;
  const lines = recordLinesOf(agreed);
  const hasFileForEach = files.size >= Math.max(TELLING_FILES, part.body.length / 16);
  return (
    agreed.isTelling ?? (new Set(lines).size > 1 || lines.length >= part.body.length / 2 || hasFileForEach)
  );
}

/** What the second part's records have added, to any output. */
function recordLinesOf({ lines, files }: Agreed): string[] {
  return [lines, ...[...files.values()].map((file) => file.lines)].flat();
}
