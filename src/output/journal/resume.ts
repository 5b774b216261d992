import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { versionAt } from '../../input/changes/fingerprint.js';
import { Refusal } from '../../model/errors.js';
import { replay, type JournalEntry, type JournalState } from '../../protocol/journal-entries.js';
import { JOURNAL_VERSION, readJournal } from '../../protocol/journal-lines.js';
import { fileStartsWith } from './partial-file.js';

/** Where a run carries on from. */
export interface ResumePoint {
  readonly state: JournalState;
  /** The length of the journal without a torn or damaged end. */
  readonly journalBytes: number;
}

export interface ResumedOutput {
  /** The output's path as the user gave it, for messages. */
  readonly name: string;
  readonly partialPath: string;
  /** A changed input means a fresh start, and not a refusal. */
  readonly restartsIfChanged?: boolean;
}

/** Reads a journal, and throws a `Refusal` unless it is ours. Returns nothing where no run is left. */
export function readResumePoint(journal: Buffer, output: ResumedOutput): ResumePoint | undefined {
  const read = readJournal<JournalEntry>('gangsaw-journal', journal);
  if (read.kind === 'foreign') throw new Refusal(output.name, 'its journal was not written by gangsaw');
  if (read.kind === 'unknownVersion') {
    const why = `its journal has version ${read.version}, and this gangsaw reads version ${JOURNAL_VERSION}`;
    throw new Refusal(output.name, why);
  }
  if (read.kind !== 'read') return undefined;
  const state = replay(read.entries);
  return canResume(state, output) ? { state, journalBytes: read.bytes } : undefined;
}

/** Throws a `Refusal` unless the journal still describes the inputs and the partial file. */
export function canResume(state: JournalState, output: ResumedOutput): boolean {
  const refusal = (reason: string): Refusal => new Refusal(output.name, reason);
  for (const { name, version } of [...state.jobs.values()].flatMap(({ identity }) => identity.inputs)) {
    if (version === undefined)
      throw refusal(
        `the input ${name} was a pipe, and nothing can show that a pipe brings the same bytes again`,
      );
    if (!isAbsolute(name) || versionAt(name) === version) continue;
    if (output.restartsIfChanged) return false;
    throw refusal(`the input ${name} has changed`);
  }
  if (!existsSync(output.partialPath)) return false;
  if (!fileStartsWith(output.partialPath, state.written))
    throw refusal('the partial output is not the one that the journal describes');
  return true;
}
