// A journal keeps one baseline for each command, so that a resumed run can tell a clock from state.
import { MiB } from '../../model/limits.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import type { Baseline } from '../../trial/trial.js';
import type { TrialSubject } from './job-trial.js';

/** A larger one is left out. */
const STORED_BYTES_MAX = MiB;

/** Its bytes are in base64. */
type StoredBaseline = { input: string; outputs: [name: string, bytes: string][] };

/** The oldest one is kept, since it must be older than every work. */
export function storeBaseline({ notes }: JobJournal, subject: TrialSubject, baseline: Baseline): void {
  const { input, outputs } = baseline;
  const bytes = [...outputs.values()].reduce((sum, output) => sum + output.length, input.length);
  if (bytes > STORED_BYTES_MAX || notes.get(keyOf(subject))) return;
  const encoded = (buffer: Buffer): string => buffer.toString('base64');
  const stored: StoredBaseline = {
    input: encoded(input),
    outputs: [...outputs].map(([name, output]) => [name, encoded(output)]),
  };
  notes.set(keyOf(subject), stored);
}

export function storedBaselineIn({ notes }: JobJournal, subject: TrialSubject): Baseline | undefined {
  const stored = notes.get(keyOf(subject)) as StoredBaseline | undefined;
  const decoded = (text: string): Buffer => Buffer.from(text, 'base64');
  return (
    stored && {
      input: decoded(stored.input),
      outputs: new Map(stored.outputs.map(([name, output]) => [name, decoded(output)])),
    }
  );
}

function keyOf({ worker, input }: TrialSubject): string {
  return `baseline of ${JSON.stringify([worker.argv, input.format.kind])}`;
}
