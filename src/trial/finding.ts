// What a trial is given, and what it gives back.
import type { LastingEffect, Verdict } from '../model/verdict.js';
import type { Answers } from './answers.js';
import type { HeaderChoice } from './header-rules.js';
import type { RunSample, SampleMerger, Sampler } from './ports.js';

export interface TrialOptions {
  readonly sampler: Sampler;
  readonly runSample: RunSample;
  /** Set where the outputs are to be merged, so that the command need not treat each record by itself. */
  readonly merger?: SampleMerger;
  readonly headerChoice: HeaderChoice;
  /** --output-header. */
  readonly outputHeader: number | undefined;
  /** An analysis of each stage has found no state, so an output that stays empty is no reason for doubt. */
  readonly isAnalysed: boolean;
  /** The command is told its first line's number, so each part can stand in only one place. */
  readonly numbersLines: boolean;
  /** How many records the first part is meant to hold, and how long they may take beyond the start-up. */
  readonly size: { readonly records: number; readonly recordsMs: number };
}

/** What the real run is checked against. */
export interface Evidence {
  /** The first part of the sample, and what the command printed for it. */
  readonly input: Buffer;
  readonly output: Buffer;
  /** The lines that later works' outputs are to lose. */
  readonly headerOutput: Buffer;
  readonly answers: Answers;
}

export interface Finding {
  readonly verdict: Verdict;
  readonly evidence?: Evidence;
  /** The --merge under which the outputs agree, where one was given or found. */
  readonly merge?: string;
  /** The first that any run has shown, whatever the verdict. */
  readonly lastingEffect?: LastingEffect;
  /** The records in the last sample's first part. */
  readonly records: number;
  readonly runs: number;
  /** The end of the stderr of the last run that failed. */
  readonly stderr?: string;
}
