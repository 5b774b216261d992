import type { Identity, InputVersion } from '../model/identity.js';
import type { JournalEntry } from '../protocol/journal-entries.js';

/** An identity in version 1. */
export interface OldIdentity extends Omit<InputVersion, 'name'> {
  readonly input: string;
  readonly recipe: Readonly<Record<string, string>>;
  /** Unset where release 0.1.0 wrote it. */
  readonly files?: Identity['files'];
}

/** A line of an output's journal in version 1. */
export type OldEntry =
  | Exclude<JournalEntry, { kind: 'job' | 'identity' }>
  | ({ kind: 'job' | 'identity'; job: number } & OldIdentity);

/** What release 0.1.0 may have been given, and did not record. */
const UNRECORDED = {
  '--ok-exit': null,
  '--output-header': null,
  'the locale': null,
  'the digest of what it read from pipes': null,
};

export function upgradeIdentity({ input, version, state, recipe, files }: OldIdentity): Identity {
  // Release 0.2.0 told its map and reduce jobs from those of 0.1.0 by these two marks.
  const { 'the way the mapper runs': _mark, ...terms } = recipe;
  return {
    inputs: [{ name: input, version: version?.replace(/^sorted lines /, ''), state }],
    recipe: files ? terms : { ...terms, ...UNRECORDED },
    files: files ?? {},
  };
}
