import { MiB } from '../../model/limits.js';
import type { LastingEffect, Verdict } from '../../model/verdict.js';
import type { Evidence } from '../../trial/trial.js';

/** A larger sample is left out of the journal, and a resumed run is then not checked against it. */
const EVIDENCE_BYTES_MAX = MiB;

/** What one job knows from a trial. With no verdict, the job was split on its user's word. */
export interface TrialResult {
  readonly verdict?: Verdict;
  readonly lastingEffect?: LastingEffect;
  readonly evidence?: Evidence;
  /** Whether the sample is from this job's input, and not from another's of the same format. */
  readonly isOwnSample?: boolean;
}

/** A result as a journal keeps it, with its bytes in base64. */
export interface TrialNote {
  readonly verdict?: Verdict;
  readonly lastingEffect?: LastingEffect;
  readonly evidence?: Record<'input' | 'output' | 'headerOutput', string> & Pick<Evidence, 'answers'>;
}

/** Another job's sample is not kept, since a run of many jobs would keep it for each. */
export function noteOf({ verdict, lastingEffect, evidence, isOwnSample }: TrialResult): TrialNote {
  if (!evidence || !isOwnSample || evidence.input.length + evidence.output.length > EVIDENCE_BYTES_MAX)
    return { verdict, lastingEffect };
  const { input, output, headerOutput, answers } = evidence;
  const encoded = (bytes: Buffer): string => bytes.toString('base64');
  return {
    verdict,
    lastingEffect,
    evidence: {
      input: encoded(input),
      output: encoded(output),
      headerOutput: encoded(headerOutput),
      answers,
    },
  };
}

export function resultOf({ verdict, lastingEffect, evidence }: TrialNote): TrialResult {
  if (!evidence) return { verdict, lastingEffect };
  const { input, output, headerOutput, answers } = evidence;
  const decoded = (text: string): Buffer => Buffer.from(text, 'base64');
  return {
    verdict,
    lastingEffect,
    isOwnSample: true,
    evidence: {
      input: decoded(input),
      output: decoded(output),
      headerOutput: decoded(headerOutput),
      answers,
    },
  };
}
