// What a trial is given, and what it gives back.
import type { Footprint } from '../model/footprint.js';
import type { Holding, LastingEffect, Pace, Verdict } from '../model/verdict.js';
import type { StagedInput } from '../model/worker.js';
import type { HeaderChoice } from './header-rules.js';
import type { RunSample, SampleMerger, Sampler } from './ports.js';

export interface TrialOptions {
  readonly sampler: Sampler;
  readonly runSample: RunSample;
  /** Set where the outputs are to be merged, so that the command need not treat each record by itself. */
  readonly merger?: SampleMerger;
  readonly headerChoice: HeaderChoice;
  /** Set where a sample can be shown under the input's name: what the first runs' stdin is to have. */
  readonly stagedStdin?: StagedInput['stdin'];
  /** --output-header. */
  readonly outputHeader: number | undefined;
  /** An analysis of each stage has found no state, so an output that stays empty is no reason for doubt. */
  readonly isAnalysed: boolean;
  /** The command is told its first line's number, so each part can stand in only one place. */
  readonly numbersLines: boolean;
  /** How many records the first part is meant to hold, and how long they may take beyond the start-up. */
  readonly size: { readonly records: number; readonly recordsMs: number };
}

/**
 * The first part of a trial's sample, and the command's outputs for it, by name.
 */
export interface Baseline {
  readonly input: Buffer;
  readonly outputs: ReadonlyMap<string, Buffer>;
}

export interface Finding {
  readonly verdict: Verdict;
  /** Set where the verdict lets the job be split. */
  readonly baseline?: Baseline;
  /** Set there too, and where the command prints nothing. */
  readonly holding?: Holding;
  /** The command has taken records that were repeated and out of order. */
  readonly takesAnyOrder?: boolean;
  /** The sample has been repeated to its input's length, as far as time allowed. */
  readonly isRepeated?: boolean;
  /** The --merge under which the outputs agree, where one was given or found. */
  readonly merge?: string;
  /** The first that any run has shown, whatever the verdict. */
  readonly lastingEffect?: LastingEffect;
  /** The records in the last sample's first part. */
  readonly records: number;
  readonly runs: number;
  /** The most that the command has got through in one of those. */
  readonly longestInputBytes: number;
  readonly pace?: Pace;
  /** Of all its runs together, where they were watched. */
  readonly footprint?: Pick<Footprint, 'reads' | 'written'>;
  /** The end of the stderr of the last run that failed. */
  readonly stderr?: string;
}
