import { MiB } from '../../model/limits.js';
import type { StoredSample } from '../../protocol/journal-entries.js';
import type { Evidence } from '../../trial/trial.js';

/** A larger sample is left out of the journal, and a resumed run is then not checked against it. */
const STORED_BYTES_MAX = MiB;

export interface TriedSample {
  readonly evidence: Evidence;
  /** Whether the sample is from this job's input. If not, only the header's output can be checked. */
  readonly isOwnSample: boolean;
}

/** Another job's sample is not stored, since a run of many jobs would store it for each. */
export function storedFormOf({ evidence, isOwnSample }: TriedSample): StoredSample | undefined {
  const { input, output, headerOutput, answers } = evidence;
  if (!isOwnSample || input.length + output.length > STORED_BYTES_MAX) return undefined;
  const encoded = (bytes: Buffer): string => bytes.toString('base64');
  return { input: encoded(input), output: encoded(output), headerOutput: encoded(headerOutput), answers };
}

export function sampleFrom({ input, output, headerOutput, answers }: StoredSample): TriedSample {
  const decoded = (text: string): Buffer => Buffer.from(text, 'base64');
  const evidence = {
    input: decoded(input),
    output: decoded(output),
    headerOutput: decoded(headerOutput),
    answers: answers as Evidence['answers'],
  };
  return { evidence, isOwnSample: true };
}
